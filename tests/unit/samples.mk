# Writes the samples that tests/unit/data lacks; see its README. No test depends on this.

SAMPLES_SOURCES := $(addprefix tests/unit/,data/write.c sample_worlds.c snapshot_helpers.c game.c features.c harness.c)

$(BUILD)/release/tests/unit/data/write: $(SAMPLES_SOURCES:%.c=$(BUILD)/release/%.o) $(release_LIBS)
	$(QUIET)$(release_LINK) -lcriterion

.PHONY: samples run-samples
samples: ## write the sample snapshots that tests/unit/data lacks, and change no others
	@$(NEED) $(PACKAGES) $(UNIT_PACKAGES)
	@$(MAKE) run-samples
run-samples: $(BUILD)/release/tests/unit/data/write
	@sh tests/unit/run.sh $< c11 --filter 'write/*'
