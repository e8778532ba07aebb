# entreg. Plain `make` builds the libraries and installs nothing. `make help` lists the other
# targets, which are the ones with a `##` comment.
#
# Where things are defined:
#   src/build/library.mk  the library, its build variants, and what all makefiles share: NEED,
#                         PACKAGES, RECLAIMERS, PARALLEL, QUIET and the function `variant`
#   src/build/package.mk  install, uninstall, amalgamate, dist
#   src/build/lint.mk     lint
#   tests/unit            unit, coverage, samples      tests/weak_memory     verify
#   tests/reference_model model                        tests/lock_freedom    lock-free
#   tests/fuzz            fuzz                         tests/planted_faults  mutants, stress-faults
#   tests/install         installcheck, abicheck       tests/cpp             (only in the tests)
#   tests/cross_platform  cross                        tests/debuggers       (only in the tests)
#   tests/self_check      (CMake's ctest, and cross)   docs/examples         examples
#   stress                stress, soak                 bench/speed           bench
#   bench/battle          run                          bench/sharing         sharing
# Each of these folders but self_check has a .mk file. It adds the checks of `make test` to
# TEST_TARGETS, those of `make test-more` to MORE_TEST_TARGETS, and the packages that either needs
# to TEST_PACKAGES.
#
# A listed target first installs the packages that are missing. It then starts a second make, which
# can see them, on an inner target. Inner targets are only for the makefiles, and may change. They
# are named VERB-SUBJECT or VERB-SUBJECT-VARIANT, with one of three verbs:
#   build-  builds programs and runs nothing
#   run-    does the work of a listed target
#   test-   runs a check, usually for `make test` or `make test-more`

BUILD ?= build
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include src/build/library.mk
include $(filter-out src/build/library.mk,$(wildcard src/build/*.mk))
include $(filter-out tests/cross_platform/%,$(wildcard tests/*.mk tests/*/*.mk))
include $(wildcard stress/*.mk bench/*.mk bench/*/*.mk docs/examples/*.mk)
include $(wildcard tests/cross_platform/*.mk) # last: it builds the other folders' programs

.PHONY: all test run-test test-more run-test-more help clean
all: $(LIBRARIES) ## build the static and shared libraries
	@echo "Built $(LIBRARY_NAMES) $(VERSION)$(if $(CHECKED_FLAGS), (checked)) in $(BUILD)/release"
ifndef WITH_CK
	@echo "Without Concurrency Kit (libck-dev 0.7, x86-64 only): the default reclaimer is the C11 one"
endif
ifndef WITH_URCU
	@echo "Without liburcu (liburcu-dev): entreg-urcu is left out"
endif

test: ## install what is missing, then run the tests and a short stress
	@$(NEED) $(sort $(PACKAGES) $(TEST_PACKAGES))
	@$(MAKE) $(PARALLEL) run-test
	@echo "All tests passed"
run-test: $(TEST_TARGETS)

test-more: ## run the slower tests that make test leaves out
	@$(NEED) $(sort $(PACKAGES) $(TEST_PACKAGES))
	@$(MAKE) $(PARALLEL) run-test-more
	@echo "All of the slower tests passed"
run-test-more: $(MORE_TEST_TARGETS)

help: ## list these targets
	@sed -n 's/^\([a-z0-9-]*\):.* ## \(.*\)/\1|\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
	    awk -F'|' '{ printf "  %-16s %s\n", $$1, $$2 }' | sort

clean: ## remove all that was built
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name wine -prune -o -name '*.d' -type f -print 2>/dev/null)
