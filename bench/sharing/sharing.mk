$(BUILD)/steps/sharing: $(BUILD)/release/bench/sharing/sharing.o $(STEPS_OBJECTS)
	$(QUIET)$(STEPS_LINK)

.PHONY: sharing run-sharing
sharing: ## simulate cache-line contention for 2, 8 and 64 workers
	@$(NEED) $(PACKAGES)
	@$(MAKE) run-sharing
run-sharing: $(BUILD)/steps/sharing
	@$<
