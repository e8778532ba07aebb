# Every example is built and run, the README's too. Each exits non-zero if it goes wrong.

EXAMPLE_SOURCES := $(wildcard docs/examples/*.c docs/examples/*.cpp docs/examples/copies/*.c \
    docs/examples/recipes/*.c)
EXAMPLE_NAMES := $(basename $(EXAMPLE_SOURCES:docs/examples/%=%))
# Those that start threads also run under TSan. It cannot see the synchronisation inside OpenMP and
# oneTBB, so their examples do not.
THREADED_EXAMPLES := $(addprefix $(BUILD)/tsan/, \
    $(basename $(shell grep -lE 'pthread_create|run_jobs|std::(thread|async)' $(EXAMPLE_SOURCES))))
# Each line of C or C++ in these pages must be a line of an example.
QUOTING_PAGES := docs/guide.md docs/features.md docs/memory.md docs/rollback.md docs/cpp.md \
    docs/recipes.md docs/networking.md docs/scripting.md
EXAMPLE_PACKAGES := g++ liblua5.4-dev libtbb-dev python3
EXAMPLE_PROGRAMS := $(EXAMPLE_NAMES:%=$(BUILD)/release/docs/examples/%) \
    $(THREADED_EXAMPLES) $(BUILD)/lto/docs/examples/fibers $(BUILD)/readme/readme

# Link-time optimisation could cache a thread's state across a fiber's yield, if there were any.
$(eval $(call variant,lto,$$(CC),$$(CXX),$$(CK_FLAGS) -O2 -flto=auto))

$(BUILD)/release/docs/examples/openmp.o: OBJECT_FLAGS = -fopenmp
$(BUILD)/release/docs/examples/openmp: LIBS += -fopenmp
# The shell asks for Lua's flags, so that a make that does not build this example needs no Lua.
LUA_FLAGS = $$(pkg-config --cflags lua5.4 | sed 's/-I/-isystem /g')
$(BUILD)/release/docs/examples/lua.o: OBJECT_FLAGS = $(PROGRAM_FLAGS) $(LUA_FLAGS)
$(BUILD)/release/docs/examples/lua: LIBS += $$(pkg-config --libs lua5.4)
$(BUILD)/release/docs/examples/tbb: LIBS += -ltbb
$(EXAMPLE_NAMES:%=$(BUILD)/release/docs/examples/%): %: %.o $(release_LIBS)
	$(QUIET)$(release_LINK_CXX)
$(THREADED_EXAMPLES): %: %.o $(tsan_LIBS)
	$(QUIET)$(tsan_LINK_CXX)
$(BUILD)/lto/docs/examples/fibers: %: %.o $(SOURCES:%.c=$(BUILD)/lto/%.o)
	$(QUIET)$(lto_LINK)

$(BUILD)/readme/readme.c: README.md
	@mkdir -p $(@D)
	$(QUIET)sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< > $@
$(BUILD)/readme/readme: $(BUILD)/readme/readme.c $(release_LIBS)
	$(QUIET)$(release_COMPILE) -Werror $(LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: examples test-examples test-quotes test-calls
examples: ## build and run the examples
	@$(NEED) $(PACKAGES) $(EXAMPLE_PACKAGES)
	@$(MAKE) test-examples
test-quotes:
	@awk '{ sub(/^ +/, "") } FILENAME !~ /\.md$$/ { known[$$0]; next } \
	    /^```/ { in_c = $$0 ~ /^```c(pp)?$$/; next } \
	    in_c && !($$0 in known) { print FILENAME ":" FNR ": no example has this line"; bad = 1 } \
	    END { exit bad }' $(EXAMPLE_SOURCES) docs/examples/copies/game.h $(QUOTING_PAGES)
# docs/calls.md must name every public C call, and no other. A name that ends in _ is not public.
CALL_NAME := entreg_[a-z0-9_]*[a-z0-9]
test-calls:
	@mkdir -p $(BUILD)/readme
	@grep -ohE '$(CALL_NAME)\(' include/entreg/*.h | tr -d '(' | sort -u > $(BUILD)/readme/calls
	@grep -oE '$(CALL_NAME)' docs/calls.md | sort -u | diff $(BUILD)/readme/calls - || \
	    { echo "docs/calls.md lacks the calls marked <, and the headers those marked >"; exit 1; }
test-examples: test-calls test-quotes $(EXAMPLE_PROGRAMS) $(SHARED_LIBRARY)
	@for program in $(EXAMPLE_PROGRAMS); do \
	    echo "-- $${program#$(BUILD)/}"; timeout 120 $$program || exit; done
	@echo "-- binding.py"; python3 docs/examples/binding.py $(SHARED_LIBRARY)

TEST_TARGETS += test-examples
TEST_PACKAGES += $(EXAMPLE_PACKAGES)
LINT_FLAGS_docs/examples/openmp.c := -fopenmp
LINT_FLAGS_docs/examples/lua.c = $(LUA_FLAGS)
