# make lint: the format, clang-tidy, and both compilers with warnings as errors, over all C and
# C++ in the tree; flake8 over all Python, and mypy over the Python outside tests. Each check of
# each file leaves a stamp, so only what changed is checked again. With any file of src, it also
# checks the layers.
#
# A folder's makefile can add to LINT_PACKAGES, and set LINT_FLAGS_<folder> or LINT_FLAGS_<file>.
# `make lint FILES="stress/life.c tests/unit"` checks only those files and folders.

FILES := include src tests stress bench docs
LINT := $(BUILD)/lint
LINT_PACKAGES += g++ clang clang-format clang-tidy flake8 mypy python3

LINT_FILES = $(sort $(shell find $(FILES) -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.py'))
LINT_STAMPS = $(patsubst %,$(LINT)/%.format,$(filter-out %.py,$(1))) \
    $(patsubst %,$(LINT)/%.python,$(filter %.py,$(1))) \
    $(patsubst %,$(LINT)/%.header,$(filter include/%,$(1))) \
    $(patsubst %,$(LINT)/%.checked,$(filter src/%.c,$(1))) \
    $(patsubst %,$(LINT)/%.source,$(filter %.c %.cpp,$(1)))

lint_flags = $(if $(filter %.c,$<),-std=c11 -Isrc,-std=c++17) -Iinclude \
    $(if $(filter src/%,$<),$(CK_FLAGS),$(PROGRAM_FLAGS)) $(LINT_FLAGS_$(<D)) $(LINT_FLAGS_$<)
STRICT := $(WARNINGS) -Werror
lint_depend = -MMD -MP -MT $@ -MF $@.d
# Some of gcc's warnings come from its optimiser; the library is worth the wait.
lint_gcc = $(if $(filter %.c,$<),gcc,g++) $(STRICT) $(lint_flags) $(lint_depend) \
    $(if $(filter src/%,$<),-O2 -S -o /dev/null,-fsyntax-only)
lint_clang = $(if $(filter %.c,$<),clang,clang++) $(STRICT) $(lint_flags) -fsyntax-only
# The static analyzer is most of the cost. So it runs only on the library, and with a smaller budget
# of paths on the C++ tests, which instantiate the headers' templates.
analyzer_choice = $(if $(filter src/% tests/cpp/%,$<),,'--checks=-clang-analyzer-*')
analyzer_budget = -Xclang -analyzer-config -Xclang max-nodes=$(if $(filter src/%,$<),25000,4000)
# clang-tidy also gives clang's own warnings, so files outside src need no separate run of clang.
# Even with --quiet, it counts aloud the warnings that it hides in system headers.
lint_tidy = clang-tidy --quiet $(analyzer_choice) $< -- $(STRICT) $(lint_flags) \
    $(analyzer_budget) > $@.log 2>&1 || { cat $@.log; false; }

.PHONY: lint run-lint
lint: ## check the format, run clang-tidy, and compile strictly with gcc and clang
	@$(NEED) $(sort $(PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES))
	@$(MAKE) $(PARALLEL) --keep-going run-lint
	@echo "Lint found nothing in $(words $(LINT_FILES)) files"
ifneq ($(filter run-lint,$(MAKECMDGOALS)),)
$(if $(LINT_FILES),,$(error FILES="$(FILES)" holds no C, C++ or Python))
run-lint: $(call LINT_STAMPS,$(LINT_FILES)) $(if $(filter src/%,$(LINT_FILES)),test-layers)
endif

# The folders of src are layers. A checked build makes other calls than a release, so both count.
LAYER_VARIANTS := release asan
.PHONY: test-layers
test-layers: $(foreach name,$(LAYER_VARIANTS),$($(name)_LIBS))
	@python3 src/build/check-layers.py $(LAYER_VARIANTS:%=$(BUILD)/%)

$(LINT)/flags: FORCE
	@$(call remember,$(STRICT) $(CK_FLAGS) \
	    $(foreach v,$(sort $(filter LINT_FLAGS_%,$(.VARIABLES))),$(v)=$($(v))))

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D)
	$(QUIET)clang-format --dry-run -Werror $<
	@touch $@

$(LINT)/%.python: %
	@mkdir -p $(@D) && echo "lint $<"
	$(QUIET)flake8 --max-line-length 100 $<
	$(QUIET)$(if $(filter tests/%,$<),,mypy --strict --no-error-summary --cache-dir $@.cache $<)
	@touch $@

$(LINT)/%.source: % .clang-tidy $(LINT)/flags
	@mkdir -p $(@D) && rm -f $@ && echo "lint $<"
	$(QUIET)$(lint_gcc) $<
	$(QUIET)$(if $(filter src/%,$<),$(lint_clang) $<)
	$(QUIET)$(lint_tidy)
	@touch $@

# The library again, as a checked build. clang-tidy has already seen its code.
$(LINT)/%.checked: % $(LINT)/flags
	@mkdir -p $(@D) && rm -f $@
	$(QUIET)$(lint_gcc) -DENTREG_CHECKED $<
	$(QUIET)$(lint_clang) -DENTREG_CHECKED $<
	@touch $@

$(LINT)/%.header: % $(HEADERS) src/build/check-header.sh $(LINT)/flags | $(release_LIBS)
	@mkdir -p $(@D)
	$(QUIET)sh src/build/check-header.sh $< '$(STRICT)' $(release_LIBS) $(LIBS)
	@touch $@
