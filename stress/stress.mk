# Plain programs that race the library against an oracle.

# These need only C11 and pthreads. Each is stress/NAME.c and STRESS_SOURCES.
CORE_STRESS := life grace links holds zones lanes together
FEATURE_STRESS := log passes activity journal parents trim pool_holds imports mirrors clones copies
STRESS_PROGRAMS := $(CORE_STRESS) $(FEATURE_STRESS)
STRESS_SOURCES := $(patsubst %,stress/%.c,harness ticks ledger mix bursts planner replica family \
    prefab scribbler)

# $(call stress_build,FOLDER,VARIANT OF THE PROGRAMS,VARIANT OF THE LIBRARY)
define stress_build
$(BUILD)/stress/$(1)/%: $(BUILD)/$(2)/stress/%.o $(STRESS_SOURCES:%.c=$(BUILD)/$(2)/%.o) \
    $($(3)_LIBS)
	@mkdir -p $$(@D)
	$$(QUIET)$$($(2)_LINK)
endef
$(foreach variant,release tsan asan,$(eval $(call stress_build,$(variant),$(variant),$(variant))))
# As a user has it: a sanitized program, and the library as it is installed.
$(eval $(call stress_build,tsan-on-release,tsan,release))
$(eval $(call stress_build,asan-on-release,asan,release))

STRESS_BUILDS := tsan asan tsan-on-release
LATE_USE_FILES := $(patsubst %,$(BUILD)/stress/%/late_use,$(STRESS_BUILDS) asan-on-release)
STRESS_FILES := $(foreach build,$(STRESS_BUILDS),$(STRESS_PROGRAMS:%=$(BUILD)/stress/$(build)/%)) \
    $(LATE_USE_FILES)
STRESS_RUN = sh stress/run.sh $(BUILD)/stress "$(STRESS_BUILDS)"
LATE_USE_RUN = sh stress/late_use.sh $(BUILD)/stress "$(RECLAIMERS)"

.PHONY: stress build-stress build-late-use test-stress soak run-soak
stress: ## race every protocol under TSan and ASan, on every reclaimer (ARGS=--help)
	@$(NEED) $(PACKAGES)
	@$(MAKE) $(PARALLEL) build-stress
	@$(STRESS_RUN) "$(RECLAIMERS)" "$(STRESS_PROGRAMS)" $(ARGS)
	@$(if $(filter --help,$(ARGS)),,$(LATE_USE_RUN) && echo "stress: all passed")
build-stress: $(STRESS_FILES)
	@:
build-late-use: $(LATE_USE_FILES)
	@:

# `make test` runs each program once under each sanitizer, with only enough rounds for its goals.
# `make test-more` adds the ordinary library, and gives the core's programs every reclaimer.
QUICK_STRESS := test-stress-tsan test-stress-asan
MORE_STRESS := $(STRESS_BUILDS:%=test-stress-core-%)
stress_files = $(addprefix $(BUILD)/stress/%/,$(1))
stress_test = timeout 1200 sh stress/run.sh $(BUILD)/stress $*

.PHONY: $(STRESS_BUILDS:%=test-stress-%) $(MORE_STRESS) test-late-use
test-stress: $(QUICK_STRESS)
$(STRESS_BUILDS:%=test-stress-%): test-stress-%: $(call stress_files,$(STRESS_PROGRAMS))
	@$(stress_test) $(firstword $(RECLAIMERS)) "$(STRESS_PROGRAMS)" --seconds 0
$(MORE_STRESS): test-stress-core-%: $(call stress_files,$(CORE_STRESS))
	@$(stress_test) "$(RECLAIMERS)" "$(CORE_STRESS)" --seconds 1
test-late-use: $(LATE_USE_FILES)
	@timeout 1200 $(LATE_USE_RUN)

soak: ## run a billion mixed operations, and check the counts and the memory (ARGS=--help)
	@$(NEED) $(PACKAGES)
	@$(MAKE) run-soak
run-soak: $(BUILD)/stress/release/soak
	@$< $(ARGS)

# The program causes reports on purpose, so its output is shown only if it fails.
.PHONY: test-leaks
test-leaks: $(BUILD)/stress/asan/leaks $(BUILD)/stress/asan-on-release/leaks
	@for program in $^; do \
	    output=$$(ASAN_OPTIONS= LSAN_OPTIONS= timeout 600 $$program 2>&1) || \
	        { printf '%s\n%s failed\n' "$$output" $$program; exit 1; }; \
	done
	@echo "LeakSanitizer reports what the dead leaked, and nothing that the living own"

TEST_TARGETS += test-stress
MORE_TEST_TARGETS += $(MORE_STRESS) test-stress-tsan-on-release test-late-use test-leaks
