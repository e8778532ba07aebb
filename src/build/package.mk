# Distributing the library: installing it, amalgamating it into two files, and the tarball.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

INSTALL_SETTINGS = $(foreach name,DESTDIR PREFIX LIBDIR INCLUDEDIR DATADIR VERSION MAJOR \
    LIBRARY_NAMES HEADERS CHECKED_FLAGS CK_LIBS URCU_LIBS,$(name)=$(call quote,$($(name))))

.PHONY: install uninstall amalgamate dist
install: all ## install under PREFIX: headers, libraries, and files for pkg-config, CMake and debuggers
	@$(INSTALL_SETTINGS) sh src/build/install.sh install $(BUILD)/release
uninstall: ## remove what install put under PREFIX
	@$(INSTALL_SETTINGS) sh src/build/install.sh uninstall

AMALGAMATION := $(BUILD)/amalgamation/entreg
AMALGAMATE := awk -v version=$(VERSION) -f src/build/amalgamate.awk

amalgamate: $(addprefix $(AMALGAMATION)/entreg.,c h hpp) ## make entreg.c and entreg.h, to vendor
	@echo "Made entreg.c, entreg.h and entreg.hpp in $(AMALGAMATION)"
$(AMALGAMATION)/entreg.h: $(HEADERS) src/build/amalgamate.awk LICENSE
	@mkdir -p $(@D)
	$(QUIET)$(AMALGAMATE) include/entreg/entreg.h > $@
# platform.c goes last, so that the system's macros meet none of the rest.
$(AMALGAMATION)/entreg.c: $(LIBRARY_FILES) src/build/amalgamate.awk LICENSE
	@mkdir -p $(@D)
	$(QUIET)$(AMALGAMATE) $(filter-out %/platform.c,$(SOURCES)) \
	    $(filter %/platform.c,$(SOURCES)) > $@
$(AMALGAMATION)/entreg.hpp: $(HEADERS) src/build/amalgamate.awk LICENSE
	@mkdir -p $(@D)
	$(QUIET)$(AMALGAMATE) include/entreg/entreg.hpp > $@

# The files that git tracks, as they now stand; in an unpacked tarball, those that it came with.
TARBALL := $(BUILD)/entreg-$(VERSION).tar.gz
dist: ## make the source tarball
	@mkdir -p $(BUILD)
	$(QUIET){ git ls-files 2>/dev/null | grep -vx MANIFEST || cat MANIFEST; } > $(BUILD)/MANIFEST
	$(QUIET)tar -czf $(TARBALL) --transform 's,^,entreg-$(VERSION)/,S' --owner=0 --group=0 \
	    --numeric-owner --files-from $(BUILD)/MANIFEST -C $(BUILD) MANIFEST
	@echo "Made $(TARBALL)"
