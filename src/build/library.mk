# The library, and the variants in which it and the programs on top of it are built.

VERSION := $(shell sed -n 's/.*define ENTREG_VERSION "\(.*\)"/\1/p' include/entreg/base.h)
URCU_SOURCES := src/reclaimer_urcu.c
SOURCES := $(filter-out $(URCU_SOURCES),$(wildcard src/*.c))

# $(NEED) PACKAGE... installs the Debian packages that are missing. A target that calls it goes
# on in a second make, which sees them.
NEED := sh src/build/need-packages.sh
PACKAGES := gcc libc6-dev pkg-config libck-dev liburcu-dev

has_header = $(shell $(CC) $(CPPFLAGS) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo 1)
WITH_CK ?= $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),$(call has_header,ck_epoch.h))
WITH_URCU ?= $(call has_header,urcu/urcu-memb.h)
WITH_CK := $(filter 1,$(WITH_CK))
WITH_URCU := $(filter 1,$(WITH_URCU))

CK_FLAGS := $(if $(WITH_CK),-DENTREG_WITH_CK)
CK_LIBS := $(if $(WITH_CK),-lck)
URCU_LIBS := -lurcu-memb -lurcu-common
LIBS := $(CK_LIBS) $(URCU_LIBS) -pthread
# The programs on top of the library may use POSIX, and tests/common.
PROGRAM_FLAGS := -D_GNU_SOURCE -Itests -pthread
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow

# $(call variant,NAME,C COMPILER,C++ COMPILER,FLAGS) builds under $(BUILD)/NAME:
#   X.o          from any X.c or X.cpp in the tree, again whenever the flags change
#   $(NAME_LIBS) the two static libraries, in link order
# and gives $(NAME_LINK) and $(NAME_LINK_CXX), the commands that link a program from $^.
define variant
$(1)_COMPILE = $(2) -std=c11 $$(WARNINGS) -Iinclude $$(CPPFLAGS) $(4)
$(1)_COMPILE_CXX = $(3) -std=c++17 $$(WARNINGS) -Iinclude $$(CPPFLAGS) $(4)
$(1)_LINK = $(2) $(4) $$(LDFLAGS) -o $$@ $$^ $$(LIBS)
$(1)_LINK_CXX = $(3) $(4) $$(LDFLAGS) -o $$@ $$^ $$(LIBS)
$(1)_LIBS := $(BUILD)/$(1)/libentreg-urcu.a $(BUILD)/$(1)/libentreg.a

$(BUILD)/$(1)/flags: FORCE
	@mkdir -p $$(@D)
	@echo '$$(subst ',,$$($(1)_COMPILE) $(3) $$(LDFLAGS))' | cmp -s - $$@ || \
	    echo '$$(subst ',,$$($(1)_COMPILE) $(3) $$(LDFLAGS))' > $$@
$(BUILD)/$(1)/%.o: %.c $(BUILD)/$(1)/flags
	@mkdir -p $$(@D)
	$$(QUIET)$$($(1)_COMPILE) $$(OBJECT_FLAGS) -MMD -MP -c $$< -o $$@
$(BUILD)/$(1)/%.o: %.cpp $(BUILD)/$(1)/flags
	@mkdir -p $$(@D)
	$$(QUIET)$$($(1)_COMPILE_CXX) $$(OBJECT_FLAGS) -MMD -MP -c $$< -o $$@
$(BUILD)/$(1)/%.o: OBJECT_FLAGS = $$(PROGRAM_FLAGS)
$(BUILD)/$(1)/src/%.o: OBJECT_FLAGS = -fPIC -fvisibility=hidden -fno-semantic-interposition
$(BUILD)/$(1)/libentreg.a: $(SOURCES:%.c=$(BUILD)/$(1)/%.o)
$(BUILD)/$(1)/libentreg-urcu.a: $(URCU_SOURCES:%.c=$(BUILD)/$(1)/%.o)
endef

# V=1 shows the commands.
QUIET := $(if $(V),,@)

$(BUILD)/%.a:
	$(QUIET)rm -f $@ && $(AR) rcs $@ $^

.PHONY: FORCE
FORCE:

CHECKED_FLAGS := $(if $(filter 1,$(CHECKED)),-DENTREG_CHECKED)
ASAN_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
TSAN_FLAGS := -O1 -g -fsanitize=thread

$(eval $(call variant,release,$$(CC),$$(CXX),$$(CK_FLAGS) $$(CHECKED_FLAGS) $$(CFLAGS)))
$(eval $(call variant,asan,$$(CC),$$(CXX),$$(CK_FLAGS) -DENTREG_CHECKED $$(ASAN_FLAGS)))
$(eval $(call variant,tsan,$$(CC),$$(CXX),$$(CK_FLAGS) $$(TSAN_FLAGS)))
