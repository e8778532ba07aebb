# The unit suite: every tests/unit/*.c in one Criterion program, run on each reclaimer.
#   make unit ARGS="--filter 'delay/*' --verbose" RECLAIMERS=c11

UNIT_SOURCES ?= $(wildcard tests/unit/*.c)
UNIT_PACKAGES := libcriterion-dev

# $(call unit_variant,VARIANT) gives the targets test-unit-VARIANT and test-unit-VARIANT-RECLAIMER.
define unit_variant
$(BUILD)/$(1)/tests/unit/unit: $(UNIT_SOURCES:%.c=$(BUILD)/$(1)/%.o) $$($(1)_LIBS)
	$$(QUIET)$$($(1)_LINK) -lcriterion -lrt
.PHONY: test-unit-$(1)
test-unit-$(1): $(BUILD)/$(1)/tests/unit/unit
	@$$(if $$(WITH_CK),,echo 'Skipping ck: Concurrency Kit is not built in on this host.')
	@sh tests/unit/run.sh $$< '$$(RECLAIMERS)' $$(UNIT_ARGS)
test-unit-$(1)-%: $(BUILD)/$(1)/tests/unit/unit FORCE
	@$$(if $$(WITH_CK),,echo 'Skipping ck: Concurrency Kit is not built in on this host.')
	@sh tests/unit/run.sh $$< $$* $$(UNIT_ARGS)
endef
$(foreach variant,release asan,$(eval $(call unit_variant,$(variant))))

# Under `make test`, ARGS is not meant for Criterion.
UNIT_ARGS = $(if $(filter test-unit-%,$(MAKECMDGOALS)),$(ARGS))

.PHONY: unit test-symbols
unit: ## run the unit tests on each reclaimer, plain and under ASan and UBSan
	@$(NEED) $(PACKAGES) $(UNIT_PACKAGES)
	@$(MAKE) test-unit-release test-unit-asan test-symbols

test-symbols: $(BUILD)/release/libentreg.a
	@sh tests/unit/symbols.sh $< $(SOURCES)

# `make test` runs each build on one reclaimer, and `make test-more` runs it on the others.
UNIT_RUNS := $(RECLAIMERS:%=test-unit-release-%) $(RECLAIMERS:%=test-unit-asan-%)
QUICK_UNIT_RUNS := test-unit-release-$(firstword $(RECLAIMERS)) \
    test-unit-asan-$(firstword $(filter c11,$(RECLAIMERS)) $(RECLAIMERS))
TEST_TARGETS += $(QUICK_UNIT_RUNS) test-symbols
MORE_TEST_TARGETS += $(filter-out $(QUICK_UNIT_RUNS),$(UNIT_RUNS))
TEST_PACKAGES += $(UNIT_PACKAGES)

# Coverage: the suite on each reclaimer, and once more in a checked build, with gcc to match gcov.
# Nothing is inlined, or each branch would count again at every call, even where a constant
# argument decides it.
COVERAGE_VARIANTS := coverage coverage-checked
COVERAGE_FLAGS = $(CK_FLAGS) -O0 -Dalways_inline= --coverage -fprofile-update=atomic
$(eval $(call variant,coverage,gcc,g++,$$(COVERAGE_FLAGS)))
$(eval $(call variant,coverage-checked,gcc,g++,$$(COVERAGE_FLAGS) -DENTREG_CHECKED))
$(foreach variant,$(COVERAGE_VARIANTS),$(eval $(call unit_variant,$(variant))))

.PHONY: coverage
coverage: ## measure how much of src/ the unit tests reach (ARGS go to gcovr)
	@$(NEED) $(PACKAGES) $(UNIT_PACKAGES) gcovr
	@mkdir -p $(COVERAGE_VARIANTS:%=$(BUILD)/%)
	@find $(COVERAGE_VARIANTS:%=$(BUILD)/%) -name '*.gcda' -delete
	@$(MAKE) test-unit-coverage ARGS=
	@$(MAKE) test-unit-coverage-checked ARGS= RECLAIMERS=c11
	@gcovr --root . --filter src/ --print-summary --fail-under-line 95 --fail-under-branch 90 \
	    $(COVERAGE_VARIANTS:%=$(BUILD)/%/src) $(ARGS)
