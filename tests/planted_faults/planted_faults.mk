# Tests the checks themselves: plant.py puts one fault at a time into a copy of the library, and
# expects a check to fail.

PLANT := python3 -B tests/planted_faults/plant.py
PLANT_FOR_VERIFY := $(PLANT) --suite verify --folder $(BUILD)/mutants
PLANT_FOR_STRESS := $(PLANT) --suite stress --folder $(BUILD)/stress-faults

.PHONY: mutants stress-faults test-faults-fit
mutants: ## weaken each ordering and plant faults, and see make verify catch them
	@$(NEED) $(PACKAGES) $(VERIFY_PACKAGES) python3
	@$(PLANT_FOR_VERIFY) $(ARGS)

stress-faults: ## plant faults in the adapters and protocols, and see the stress catch them
	@$(NEED) $(PACKAGES) python3
	@$(PLANT_FOR_STRESS) $(ARGS)

# Planting is too slow for CI, which only checks that every fault still fits the source.
test-faults-fit:
	@$(PLANT_FOR_VERIFY) --list >/dev/null
	@$(PLANT_FOR_STRESS) --list >/dev/null

MORE_TEST_TARGETS += test-faults-fit
TEST_PACKAGES += python3
