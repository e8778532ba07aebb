# Do the checks bite? See mutants.py. $(PLANT) SCRIPT runs any script that is built on planter.py.

PLANT = PYTHONPATH=tests/mutants python3 -B

.PHONY: mutants
mutants: ## weaken each ordering and plant faults, and see make verify catch them
	@$(NEED) $(PACKAGES) $(VERIFY_PACKAGES) python3
	@$(PLANT) tests/mutants/mutants.py --folder $(BUILD)/mutants $(ARGS)
