# Every way of getting entreg, starting from the tarball, in empty folders outside the checkout.

.PHONY: installcheck
installcheck: ## take every route to the library, and run a threaded program through each
	@$(NEED) $(PACKAGES) g++ clang cmake git
	@$(MAKE) dist
	@bash tests/install/check.sh $(TARBALL) $(VERSION) $(JOBS) $(ARGS)
