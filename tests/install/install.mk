# Every way of getting entreg, starting from the tarball, in empty folders outside the checkout.

.PHONY: installcheck abicheck
installcheck: ## take every route to the library, and run a threaded program through each
	@$(NEED) $(PACKAGES) g++ clang cmake git
	@$(MAKE) dist
	@bash tests/install/check.sh $(TARBALL) $(VERSION) $(JOBS) $(ARGS)
abicheck: ## check the exported names, and that headers of another release fail to link
	@$(MAKE) installcheck ARGS="symbols other_release version_1"
