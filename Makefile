# entreg. Plain `make` builds the libraries and installs nothing; `make help` lists the rest.

BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include src/build/library.mk
include $(filter-out src/build/library.mk,$(wildcard src/build/*.mk))
include $(wildcard tests/*.mk tests/*/*.mk stress/*.mk bench/*.mk bench/*/*.mk docs/examples/*.mk)

.PHONY: all test test-parts help clean
all: $(BUILD)/release/libentreg.a ## build the libraries

# Each folder's makefile adds its own checks to TEST_TARGETS, and what they need to TEST_PACKAGES.
test: ## install what is missing, then run the tests and a short stress
	@$(NEED) $(sort $(PACKAGES) $(TEST_PACKAGES))
	@$(MAKE) test-parts
test-parts: $(TEST_TARGETS)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/\1|\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
	    awk -F'|' '{ printf "  %-14s %s\n", $$1, $$2 }'

clean: ## remove all that was built
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
