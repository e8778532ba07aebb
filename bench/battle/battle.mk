# The battle: `make run`, and its checks in `make test-more`.

BATTLE_SOURCES := $(wildcard bench/battle/*.c)
DESYNC_SOURCES := $(filter-out %/world.c,$(BATTLE_SOURCES)) bench/battle/planted/desync.c

define battle_in
$(BUILD)/$(1)/battle: $(BATTLE_SOURCES:%.c=$(BUILD)/$(1)/%.o) $$($(1)_LIBS)
	$$(QUIET)$$($(1)_LINK)

# The battle with a planted desync, which --rollback must find.
$(BUILD)/$(1)/bench/battle/planted/world.o: bench/battle/world.c $(BUILD)/$(1)/bench/battle/world.o
	@mkdir -p $$(@D)
	$$(QUIET)$$($(1)_COMPILE) $$(PROGRAM_FLAGS) -Dships_move=ships_move_with_desync -c $$< -o $$@
$(BUILD)/$(1)/battle-desync: $(DESYNC_SOURCES:%.c=$(BUILD)/$(1)/%.o) \
    $(BUILD)/$(1)/bench/battle/planted/world.o $$($(1)_LIBS)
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
test-battle-release: BATTLE_PARTS := audit extremes hashes resuming rollback
test-battle-asan: BATTLE_PARTS := sanitized files flags desync
test-battle-asan: $(BUILD)/asan/battle-desync
test-battle-tsan: BATTLE_PARTS := sanitized
$(BATTLE_CHECKS): test-battle-%: $(BUILD)/%/battle
	@sh bench/battle/check.sh $(BUILD)/$*/battle "$(RECLAIMERS)" $(BATTLE_PARTS)
