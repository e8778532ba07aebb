# The battle: `make run`, and its checks in `make test-more`.

BATTLE_SOURCES := $(wildcard bench/battle/*.c)

define battle_in
$(BUILD)/$(1)/battle: $(BATTLE_SOURCES:%.c=$(BUILD)/$(1)/%.o) $$($(1)_LIBS)
	$$(QUIET)$$($(1)_LINK)
endef
$(foreach name,release asan tsan,$(eval $(call battle_in,$(name))))

.PHONY: run run-battle
run: ## install what is missing, then run the battle (ARGS="--help" lists its flags)
	@$(NEED) $(PACKAGES)
	@$(MAKE) run-battle
run-battle: $(BUILD)/release/battle
	@$< $(ARGS)

BATTLE_CHECKS := test-battle-release test-battle-asan test-battle-tsan
MORE_TEST_TARGETS += $(BATTLE_CHECKS)

.PHONY: $(BATTLE_CHECKS)
test-battle-release: BATTLE_PARTS := audit extremes hashes resuming
test-battle-asan: BATTLE_PARTS := sanitized files flags
test-battle-tsan: BATTLE_PARTS := sanitized
$(BATTLE_CHECKS): test-battle-%: $(BUILD)/%/battle
	@sh bench/battle/check.sh $< "$(RECLAIMERS)" $(BATTLE_PARTS)
