# libFuzzer on the reference model and on the snapshot loader, with ASan and UBSan.
#
#   make fuzz [FUZZERS=model|snapshot] [ARGS="libFuzzer's flags"]
#
# The corpus grows from run to run in $(BUILD)/fuzz/corpus, and a failing input is left in
# $(BUILD)/fuzz. Run the fuzzer on that file to repeat it, or shrink one of the model's with
# make model ARGS="--input FILE".

FUZZERS ?= model snapshot
FUZZ_CC ?= clang
FUZZ_PACKAGES := clang libclang-rt-dev
FUZZ := $(BUILD)/fuzz
FUZZ_MODEL_OBJECTS = $(patsubst %.c,$(FUZZ)/%.o, \
    $(filter-out %/main.c,$(wildcard tests/reference_model/*.c)))

$(eval $(call variant,fuzz,$$(FUZZ_CC),$$(FUZZ_CC),$$(CK_FLAGS) -DENTREG_CHECKED $$(ASAN_FLAGS) \
    -fsanitize=fuzzer-no-link))
# It is the library's paths that should steer the search, not those of the checks.
$(FUZZ)/tests/%.o: OBJECT_FLAGS = $(PROGRAM_FLAGS) -fno-sanitize=fuzzer-no-link

$(FUZZ)/model: $(FUZZ)/tests/fuzz/model.o $(FUZZ_MODEL_OBJECTS) $(fuzz_LIBS)
	$(QUIET)$(fuzz_LINK) -fsanitize=fuzzer
$(FUZZ)/snapshot: $(patsubst %,$(FUZZ)/tests/fuzz/%.o,snapshot scene mirror consistency) \
    $(fuzz_LIBS)
	$(QUIET)$(fuzz_LINK) -fsanitize=fuzzer
$(FUZZ)/seeds: $(patsubst %,$(FUZZ)/tests/fuzz/%.o,seeds scene mirror) $(FUZZ_MODEL_OBJECTS) \
    $(fuzz_LIBS)
	$(QUIET)$(fuzz_LINK)

FUZZ_SAMPLES_snapshot := $(wildcard tests/unit/data/*.snapshot)
FUZZ_LENGTH_model := 3000
FUZZ_LENGTH_snapshot := 6000

# $(call fuzz_run,FUZZER,CORPUS,FLAGS)
fuzz_run = mkdir -p $(2) && $(FUZZ)/seeds $(1) $(2) $(FUZZ_SAMPLES_$(1)) && \
    $(FUZZ)/$(1) -max_len=$(FUZZ_LENGTH_$(1)) -timeout=60 -artifact_prefix=$(FUZZ)/$(1)- $(3) $(2)

.PHONY: fuzz
fuzz: ## fuzz the reference model and the snapshot loader, for a minute each
	@$(NEED) $(PACKAGES) $(FUZZ_PACKAGES)
	@$(MAKE) $(FUZZERS:%=run-fuzz-%)
run-fuzz-%: $(FUZZ)/% $(FUZZ)/seeds FORCE
	$(call fuzz_run,$*,$(FUZZ)/corpus/$*,-max_total_time=60 $(ARGS))

# The quick form starts from the seeds alone, and shows libFuzzer's log only if it fails.
FUZZ_QUICK_RUNS_model := 1000
FUZZ_QUICK_RUNS_snapshot := 4000
MORE_TEST_TARGETS += test-fuzz-model test-fuzz-snapshot
TEST_PACKAGES += $(FUZZ_PACKAGES)
test-fuzz-%: $(FUZZ)/% $(FUZZ)/seeds FORCE
	@rm -rf $(FUZZ)/quick/$*
	@$(call fuzz_run,$*,$(FUZZ)/quick/$*,-seed=1 -runs=$(FUZZ_QUICK_RUNS_$*)) 2>$(FUZZ)/$*.log || \
	    { tail -n 100 $(FUZZ)/$*.log; exit 1; }
	@echo "fuzz: $* passed $(FUZZ_QUICK_RUNS_$*) inputs"
