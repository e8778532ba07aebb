# The benchmark. A peer whose package is missing is left out of the link, and so skipped by name.

SPEED_OUT := $(BUILD)/bench
SPEED_OBJ := $(BUILD)/release/bench/speed

SPEED_CRATES ?= /usr/share/cargo/registry
SPEED_RUSTC ?= rustc
SPEED_SLAB := $(lastword $(wildcard $(SPEED_CRATES)/sharded-slab-0.1.*))
SPEED_LAZY := $(lastword $(wildcard $(SPEED_CRATES)/lazy_static-1.*))
SPEED_WITH_SLAB := $(and $(SPEED_SLAB),$(SPEED_LAZY),$(shell command -v $(SPEED_RUSTC)))
speed_includes = $(wildcard $(addsuffix /$(1),$(2) /usr/local/include /usr/include))
SPEED_WITH_TBB := $(call speed_includes,tbb/concurrent_hash_map.h)
SPEED_WITH_ENTT := $(call speed_includes,entt/entt.hpp,$(SPEED_OUT)/entt/include)

SPEED_COMPILERS := $(if $(shell command -v g++),gcc) $(if $(shell command -v clang++),clang)

SPEED_MISSING := $(if $(SPEED_WITH_TBB),,%/tbb.cpp) $(if $(SPEED_WITH_ENTT),,%/entt.cpp) \
    $(if $(WITH_CK),,%/ck_hs.c %/epochs.c %/lockfree.cpp)
SPEED_SOURCES := $(filter-out $(SPEED_MISSING) bench/speed/library/passes_% %/portable.cpp, \
    $(wildcard bench/speed/*.cpp bench/speed/*/*.cpp bench/speed/*/*.c))
# $(call speed_passes,FOLDER) names the objects of the iteration loops, for each compiler.
speed_passes = $(foreach compiler,$(SPEED_COMPILERS), \
    $(1)/$(compiler)/passes_c.o $(1)/$(compiler)/passes_cpp.o)
SPEED_OBJECTS := $(patsubst %,$(BUILD)/release/%.o,$(basename $(SPEED_SOURCES))) \
    $(call speed_passes,$(SPEED_OUT)/passes)

# Aligned code keeps the luck of the layout out of the ratios. The harness needs no debug records.
SPEED_FLAGS := $(PROGRAM_FLAGS) -DNDEBUG -g1 -falign-functions=64 -falign-loops=32
$(SPEED_OBJ)/%.o: OBJECT_FLAGS = $(SPEED_FLAGS) -isystem $(SPEED_OUT)/entt/include

# $(call speed_isolate,PREFIX,OBJECTS) links the objects into the target, and puts the prefix before
# every symbol that they define. So the final link cannot merge their inline functions with others.
speed_isolate = $(LD) -r --force-group-allocation -o $@.all $(2) && \
    nm -g --defined-only $@.all | awk '{ print $$3, "$(1)" $$3 }' > $@.names && \
    objcopy --redefine-syms=$@.names $@.all $@ && rm $@.all $@.names

# $(call speed_pass_rules,FOLDER,HEADERS) builds FOLDER/COMPILER/passes_*.o, always at -O2.
speed_compile_pass = mkdir -p $(@D) && $(1) -O2 $(WARNINGS) -I$(2) $(CPPFLAGS) \
    $(CHECKED_FLAGS) $(SPEED_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.plain && \
    $(call speed_isolate,$*_,$@.plain)
define speed_pass_rules
$(1)/%/passes_c.o: bench/speed/library/passes_c.c $(BUILD)/release/flags | $(2)
	$$(QUIET)$$(call speed_compile_pass,$$* -std=c11,$(2))
$(1)/%/passes_cpp.o: bench/speed/library/passes_cpp.cpp $(BUILD)/release/flags | $(2)
	$$(QUIET)$$(call speed_compile_pass,$$(subst gcc,g,$$*)++ -std=c++17,$(2))
endef
$(eval $(call speed_pass_rules,$(SPEED_OUT)/passes,include))

# With BASE=<commit>, the program also holds that commit's library. Each base has its own folder and
# program, so switching between them rebuilds nothing. library/library.hpp explains the rest.
SPEED_PROGRAM := $(SPEED_OUT)/bench
ifeq ($(origin BASE)$(if $(BASE),, is empty),command line)
SPEED_COMMIT := $(shell git rev-parse --verify --quiet --short=12 --end-of-options \
    $(call quote,$(BASE)^{commit}) 2>/dev/null)
$(if $(SPEED_COMMIT),,$(error BASE="$(BASE)" names no commit. It needs git and a clone of entreg))
# Older commits may lack calls that the benchmark makes. A shallow clone cannot tell, and goes on.
SPEED_OLDEST_BASE := e6c6805
SPEED_ANCESTRY := $(shell git merge-base --is-ancestor $(SPEED_OLDEST_BASE) $(SPEED_COMMIT) \
    2>/dev/null; echo $$?)
$(if $(filter 1,$(SPEED_ANCESTRY)), \
    $(error BASE="$(BASE)" is too old. It must be $(SPEED_OLDEST_BASE) or a later commit))
SPEED_BASE := $(SPEED_OUT)/base/$(SPEED_COMMIT)
SPEED_PROGRAM := $(SPEED_BASE)/bench
SPEED_OBJECTS += $(SPEED_BASE)/base.o $(SPEED_BASE)/base_portable.o $(SPEED_OUT)/portable.o
SPEED_BASE_OBJECTS := $(call speed_passes,$(SPEED_BASE)) $(patsubst bench/speed/library/%.cpp, \
    $(SPEED_BASE)/library/%.o,$(filter bench/speed/library/%,$(SPEED_SOURCES)))
SPEED_BASE_LIBS := $(addprefix $(SPEED_BASE)/tree/build/release/,libentreg-urcu.a libentreg.a)
SPEED_BASE_PORTABLE := $(SPEED_BASE)/tree/build/portable/release/libentreg.a

$(SPEED_BASE)/tree/include:
	@rm -rf $(@D) && mkdir -p $(@D)
	$(QUIET)git archive $(SPEED_COMMIT) | tar -x -C $(@D)

# The commit's own makefile builds its library, with this build's compiler and flags, and again
# without AVX-512. Its dependency files must then go, since this make would read them too.
speed_make_base = $(MAKE) -s -C $(@D)/tree BASE= CFLAGS=$(call quote,$(CFLAGS)) $(1:$(@D)/tree/%=%)
$(SPEED_BASE)/libraries.stamp: $(BUILD)/release/flags | $(SPEED_BASE)/tree/include
	@rm -rf $(@D)/tree/build
	+@$(call speed_make_base,$(SPEED_BASE_LIBS)) BUILD=build && \
	    $(call speed_make_base,$(SPEED_BASE_PORTABLE)) BUILD=build/portable NO_SIMD=1; \
	    status=$$?; find $(@D)/tree -name '*.d' -delete; exit $$status
	@touch $@

$(SPEED_BASE)/library/%.o: bench/speed/library/%.cpp $(BUILD)/release/flags \
    | $(SPEED_BASE)/tree/include
	@mkdir -p $(@D)
	$(QUIET)$(patsubst -Iinclude,-I$(SPEED_BASE)/tree/include,$(release_COMPILE_CXX)) \
	    $(SPEED_FLAGS) $(if $(filter portable,$*),-DENTREG_NO_SIMD) \
	    -DBENCH_COMMIT='"$(SPEED_COMMIT)"' -MMD -MP -c $< -o $@
$(eval $(call speed_pass_rules,$(SPEED_BASE),$(SPEED_BASE)/tree/include))

$(SPEED_BASE)/base.o: $(SPEED_BASE_OBJECTS) $(SPEED_BASE)/libraries.stamp
	$(QUIET)$(call speed_isolate,base_,$(SPEED_BASE_OBJECTS) --whole-archive $(SPEED_BASE_LIBS))
$(SPEED_BASE)/base_portable.o: $(SPEED_BASE)/library/portable.o $(SPEED_BASE)/libraries.stamp
	$(QUIET)$(call speed_isolate,base_portable_,$< --whole-archive $(SPEED_BASE_PORTABLE))

# The working tree's library without AVX-512.
$(eval $(call variant,portable,$$(CC),$$(CXX), \
    $$(CK_FLAGS) $$(CHECKED_FLAGS) -DENTREG_NO_SIMD $$(CFLAGS)))
$(BUILD)/portable/bench/speed/%.o: OBJECT_FLAGS = $(SPEED_FLAGS)
$(SPEED_OUT)/portable.o: $(BUILD)/portable/bench/speed/library/portable.o \
    $(BUILD)/portable/libentreg.a
	@mkdir -p $(@D)
	$(QUIET)$(call speed_isolate,portable_,--whole-archive $^)
endif

# With rustc alone, since cargo would write a lock file beside the source.
SPEED_RUST = $(QUIET)MAKEFLAGS= $(SPEED_RUSTC) -C opt-level=3 -C codegen-units=1 -C panic=abort \
    -L $(@D) --out-dir $(@D)
$(SPEED_OUT)/rust/libslab_peer.a: bench/speed/peers/sharded_slab.rs
	@mkdir -p $(@D)
	$(SPEED_RUST) --cap-lints allow --crate-type rlib \
	    --crate-name lazy_static $(SPEED_LAZY)/src/lib.rs
	$(SPEED_RUST) --cap-lints allow --crate-type rlib \
	    --crate-name sharded_slab --edition 2018 --extern lazy_static $(SPEED_SLAB)/src/lib.rs
	$(SPEED_RUST) -C lto --crate-type staticlib --crate-name slab_peer --edition 2021 \
	    --extern sharded_slab $<

# Like entreg, the peers are linked statically where their packages allow it.
SPEED_LIBS := -Wl,-Bstatic -lurcu-cds $(URCU_LIBS) $(CK_LIBS) -Wl,-Bdynamic \
    $(if $(SPEED_WITH_TBB),-ltbb) $(if $(SPEED_WITH_SLAB),-u sharded_slab_peer -ldl) -pthread
$(SPEED_PROGRAM): private LIBS = $(SPEED_LIBS)
$(SPEED_PROGRAM): $(SPEED_OBJECTS) $(if $(SPEED_WITH_SLAB),$(SPEED_OUT)/rust/libslab_peer.a) \
    $(release_LIBS)
	@mkdir -p $(@D)
	$(QUIET)$(release_LINK_CXX)

.PHONY: bench build-bench run-bench test-bench
bench: ## install what is missing, then race entreg against its peers (BASE=<commit>, ARGS=--help)
	@$(NEED) $(PACKAGES) g++
	@$(NEED) clang libtbb-dev rustc librust-sharded-slab-dev gnuplot-nox || \
	    echo "Going on without them."
	@if [ -z "$(SPEED_WITH_ENTT)" ] && command -v micromamba >/dev/null; then \
	    echo "Installing: EnTT from conda-forge, into $(SPEED_OUT)/entt"; \
	    micromamba create -q -y -p $(abspath $(SPEED_OUT))/entt --override-channels -c conda-forge \
	        --no-deps 'entt=3' >/dev/null || echo "Going on without it."; \
	fi
	@$(MAKE) $(PARALLEL) build-bench
	@$(MAKE) run-bench

build-bench: $(SPEED_PROGRAM)
	@:
run-bench: $(SPEED_PROGRAM)
	@$< --tables $(SPEED_OUT)/tables.txt --markdown $(SPEED_OUT)/results.md \
	    --csv $(SPEED_OUT)/results.csv --plots $(SPEED_OUT)/plots $(ARGS)

# Every workload on every installed peer, for the checksums alone.
test-bench: $(SPEED_PROGRAM)
	@timeout 600 $< --sizes 1500 --threads 1,2 --rounds 1 --turn-ms 1 >$(SPEED_OUT)/smoke.txt
	@sed -n '/^  base\|portable/!s/^ *\([^ ]*\) *SKIPPED, \([^:]*\).*/bench: skipped \1, \2/p' \
	    $(SPEED_OUT)/smoke.txt
	@echo "bench: all checksums agree"

MORE_TEST_TARGETS += test-bench
TEST_PACKAGES += g++ libtbb-dev
