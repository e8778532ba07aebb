# The unit suite: every tests/unit/*.c in one Criterion program, run on each reclaimer.
#   make unit ARGS="--filter 'delay/*' --verbose" RECLAIMERS=c11

RECLAIMERS ?= $(if $(WITH_CK),ck) c11 urcu
UNIT_SOURCES ?= $(wildcard tests/unit/*.c)
UNIT_PACKAGES := libcriterion-dev g++

# $(call unit_variant,VARIANT) gives the target unit-VARIANT.
define unit_variant
$(BUILD)/$(1)/tests/unit/unit: $(UNIT_SOURCES:%.c=$(BUILD)/$(1)/%.o) $$($(1)_LIBS)
	$$(QUIET)$$($(1)_LINK) -lcriterion
.PHONY: unit-$(1)
unit-$(1): $(BUILD)/$(1)/tests/unit/unit
	@$$(if $$(WITH_CK),,echo 'Skipping ck: Concurrency Kit is not built in on this host.')
	@sh tests/unit/run.sh $$< '$$(RECLAIMERS)' $$(UNIT_ARGS)
endef
$(foreach variant,release asan,$(eval $(call unit_variant,$(variant))))

# Under `make test`, ARGS is not meant for Criterion.
UNIT_ARGS = $(if $(filter unit-%,$(MAKECMDGOALS)),$(ARGS))

.PHONY: unit
unit: ## run the unit tests on each reclaimer, plain and under ASan and UBSan
	@$(NEED) $(PACKAGES) $(UNIT_PACKAGES)
	@$(MAKE) unit-release unit-asan

TEST_TARGETS += unit-release unit-asan
TEST_PACKAGES += $(UNIT_PACKAGES)
