# The library, and the variants in which it and the programs on top of it are built.

# CMakeLists.txt takes the version and the sources from the same places.
VERSION := $(shell sed -n 's/.*define ENTREG_VERSION "\(.*\)"/\1/p' include/entreg/base.h)
MAJOR := $(firstword $(subst ., ,$(VERSION)))
LIBRARY_FILES := $(sort $(shell find src -path src/build -prune -o -name '*.[ch]' -print))
URCU_SOURCES := $(filter %urcu.c,$(LIBRARY_FILES))
SOURCES := $(filter-out $(URCU_SOURCES),$(filter %.c,$(LIBRARY_FILES)))
$(if $(SOURCES),,$(error src holds no C files))
HEADERS := $(sort $(shell find include -name '*.h' -o -name '*.hpp'))

# $(NEED) PACKAGE... installs the Debian packages that are missing.
NEED := sh src/build/need-packages.sh
PACKAGES := gcc libc6-dev pkg-config libck-dev liburcu-dev

$(foreach flag,CHECKED NO_SIMD WITH_CK WITH_URCU,$(if $(filter-out 0 1,$($(flag))), \
    $(error $(flag) must be 0 or 1, not "$($(flag))")))

# $(call compiles,NAME) is 1 if src/build/probe_NAME.c compiles. CMakeLists.txt uses the same files.
compiles = $(shell $(CC) $(CPPFLAGS) -fsyntax-only src/build/probe_$(1).c >/dev/null 2>&1 && echo 1)
WITH_CK ?= $(call compiles,ck)
WITH_URCU ?= $(call compiles,urcu)
override WITH_CK := $(filter 1,$(WITH_CK))
override WITH_URCU := $(filter 1,$(WITH_URCU))

# The checks run on each of these. tests/common/reclaimers.h has the same list, for C.
RECLAIMERS ?= $(if $(WITH_CK),ck) c11 urcu

CK_FLAGS := $(if $(WITH_CK),-DENTREG_WITH_CK)
CK_LIBS := $(if $(WITH_CK),-lck)
URCU_LIBS := -lurcu-memb -lurcu-common
LIBS := $(CK_LIBS) $(URCU_LIBS) -pthread
libentreg_NEEDS := $(CK_LIBS)
libentreg-urcu_NEEDS := $(URCU_LIBS) -pthread
# The programs on top of the library may use POSIX, and tests/common.
PROGRAM_FLAGS := -D_GNU_SOURCE -Itests -pthread
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow

# $(call remember,TEXT) writes TEXT to the target unless it is there already, so that whatever
# depends on the target is made again exactly when TEXT changes.
quote = '$(subst ','\'',$(1))'
remember = mkdir -p $(@D) && printf '%s\n' $(call quote,$(1)) | cmp -s - $@ || \
    printf '%s\n' $(call quote,$(1)) > $@

# $(MAKE) $(PARALLEL) runs JOBS jobs, and keeps each target's output together. The default is one
# more than there are cores, because some tests mostly sleep.
JOBS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) --output-sync=target

# $(call variant,NAME,C COMPILER,C++ COMPILER,FLAGS) builds under $(BUILD)/NAME:
#   X.o          from any X.c or X.cpp in the tree, again whenever the flags change
#   libentreg.so and libentreg-urcu.so
#   $(NAME_LIBS) the two static libraries, in link order
# and gives $(NAME_LINK) and $(NAME_LINK_CXX), the commands that link a program from $^.
define variant
$(1)_COMPILE = $(2) -std=c11 $$(WARNINGS) -Iinclude -Isrc $$(CPPFLAGS) $(4)
$(1)_COMPILE_CXX = $(3) -std=c++17 $$(WARNINGS) -Iinclude $$(CPPFLAGS) $(4)
$(1)_LINK = $(2) $(4) $$(LDFLAGS) -o $$@ $$^ $$(LIBS)
$(1)_LINK_CXX = $(3) $(4) $$(LDFLAGS) -o $$@ $$^ $$(LIBS)
$(1)_LIBS := $(BUILD)/$(1)/libentreg-urcu.a $(BUILD)/$(1)/libentreg.a

$(BUILD)/$(1)/flags: FORCE
	@$$(call remember,$$($(1)_COMPILE) $(3) $$(LDFLAGS))
.PRECIOUS: $(BUILD)/$(1)/%.o
$(BUILD)/$(1)/%.o: %.c $(BUILD)/$(1)/flags
	@mkdir -p $$(@D)
	$$(QUIET)$$($(1)_COMPILE) $$(OBJECT_FLAGS) -MMD -MP -c $$< -o $$@
$(BUILD)/$(1)/%.o: %.cpp $(BUILD)/$(1)/flags
	@mkdir -p $$(@D)
	$$(QUIET)$$($(1)_COMPILE_CXX) $$(OBJECT_FLAGS) -MMD -MP -c $$< -o $$@
$(BUILD)/$(1)/%.o: OBJECT_FLAGS = $$(PROGRAM_FLAGS)
$(BUILD)/$(1)/src/%.o: OBJECT_FLAGS = -fPIC -fvisibility=hidden -fno-semantic-interposition
$(BUILD)/$(1)/libentreg.a $(BUILD)/$(1)/libentreg.so.$(VERSION): \
    $(SOURCES:%.c=$(BUILD)/$(1)/%.o)
$(BUILD)/$(1)/libentreg-urcu.a $(BUILD)/$(1)/libentreg-urcu.so.$(VERSION): \
    $(URCU_SOURCES:%.c=$(BUILD)/$(1)/%.o)
$(BUILD)/$(1)/%.so.$(VERSION):
	$$(QUIET)$(2) $(4) $$(LDFLAGS) -shared -Wl,-soname,$$*.so.$(MAJOR) -o $$@ $$^ $$($$*_NEEDS)
endef

# V=1 shows the commands.
QUIET := $(if $(V),,@)

# q appends, so objects from different folders may have the same name.
$(BUILD)/%.a:
	$(QUIET)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/%.so: $(BUILD)/%.so.$(VERSION)
	$(QUIET)ln -sf $(<F) $@.$(MAJOR) && ln -sf $(@F).$(MAJOR) $@

.PHONY: FORCE
FORCE:

CHECKED_FLAGS := $(if $(filter 1,$(CHECKED)),-DENTREG_CHECKED)
SIMD_FLAGS := $(if $(filter 1,$(NO_SIMD)),-DENTREG_NO_SIMD)
ASAN_FLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
TSAN_FLAGS := -O1 -g1 -fsanitize=thread

$(eval $(call variant,release,$$(CC),$$(CXX),$$(CK_FLAGS) $$(CHECKED_FLAGS) $$(SIMD_FLAGS) $$(CFLAGS)))
$(eval $(call variant,asan,$$(CC),$$(CXX),$$(CK_FLAGS) -DENTREG_CHECKED $$(ASAN_FLAGS)))
$(eval $(call variant,tsan,$$(CC),$$(CXX),$$(CK_FLAGS) $$(TSAN_FLAGS)))

# What plain `make` builds, and `make install` installs.
SHARED_LIBRARY := $(BUILD)/release/libentreg.so
LIBRARY_NAMES := entreg$(if $(WITH_URCU), entreg-urcu)
LIBRARIES := $(foreach name,$(LIBRARY_NAMES),$(addprefix $(BUILD)/release/lib$(name),.a .so))
