# The simulation of cache-line contention. It uses the access hook of tests/lock_freedom.

$(BUILD)/hooked/sharing: $(BUILD)/release/bench/sharing/sharing.o \
    $(BUILD)/hooked/bench/sharing/world.o $(HOOKED_OBJECTS)
	$(QUIET)$(HOOKED_LINK)

.PHONY: sharing run-sharing
sharing: ## simulate cache-line contention for 2 to 64 workers
	@$(NEED) $(PACKAGES)
	@$(MAKE) run-sharing
run-sharing: $(BUILD)/hooked/sharing
	@$<
