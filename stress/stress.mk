# Plain programs that race the library against an oracle.

# These need only C11 and pthreads. Each is stress/NAME.c and STRESS_SOURCES.
STRESS_PROGRAMS := life
STRESS_SOURCES := stress/harness.c stress/ledger.c stress/mix.c

# $(call stress_build,FOLDER,VARIANT OF THE PROGRAMS,VARIANT OF THE LIBRARY)
define stress_build
$(BUILD)/stress/$(1)/%: $(BUILD)/$(2)/stress/%.o $(STRESS_SOURCES:%.c=$(BUILD)/$(2)/%.o) $($(3)_LIBS)
	@mkdir -p $$(@D)
	$$(QUIET)$$($(2)_LINK)
endef
$(eval $(call stress_build,release,release,release))
$(eval $(call stress_build,tsan,tsan,tsan))
$(eval $(call stress_build,asan,asan,asan))
$(eval $(call stress_build,tsan-on-release,tsan,release))
