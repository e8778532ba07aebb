# The benchmark. A peer whose package is missing is left out of the link, and so skipped by name.

SPEED_OUT := $(BUILD)/bench
SPEED_PROGRAM := $(SPEED_OUT)/bench
SPEED_OBJ := $(BUILD)/release/bench/speed

SPEED_CRATES ?= /usr/share/cargo/registry
SPEED_RUSTC ?= rustc
SPEED_SLAB := $(lastword $(wildcard $(SPEED_CRATES)/sharded-slab-0.1.*))
SPEED_LAZY := $(lastword $(wildcard $(SPEED_CRATES)/lazy_static-1.*))
SPEED_WITH_SLAB := $(and $(SPEED_SLAB),$(SPEED_LAZY),$(shell command -v $(SPEED_RUSTC)))
speed_includes = $(wildcard $(addsuffix /$(1),$(2) /usr/local/include /usr/include))
SPEED_WITH_TBB := $(call speed_includes,tbb/concurrent_hash_map.h)
SPEED_WITH_ENTT := $(call speed_includes,entt/entt.hpp,$(SPEED_OUT)/entt/include)

SPEED_SOURCES := $(filter-out $(if $(SPEED_WITH_TBB),,%/tbb.cpp) $(if $(SPEED_WITH_ENTT),,%/entt.cpp), \
    $(wildcard bench/speed/*.cpp bench/speed/peers/*.cpp)) $(if $(WITH_CK),bench/speed/peers/ck_hs.c)
SPEED_OBJECTS := $(patsubst %,$(BUILD)/release/%.o,$(basename $(SPEED_SOURCES)))

# Aligned code keeps the luck of the layout out of the ratios. The harness needs no debug records.
$(SPEED_OBJ)/%.o: OBJECT_FLAGS = $(PROGRAM_FLAGS) -DNDEBUG -g1 -falign-functions=64 \
    -falign-loops=32 -isystem $(SPEED_OUT)/entt/include

# With rustc alone, since cargo would write a lock file beside the source.
SPEED_RUST = $(QUIET)MAKEFLAGS= $(SPEED_RUSTC) -C opt-level=3 -C codegen-units=1 -C panic=abort -L $(@D) \
    --out-dir $(@D)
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

.PHONY: bench bench-run bench-program bench-smoke
bench: ## install what is missing, then race entreg against its peers (ARGS="--help")
	@$(NEED) $(PACKAGES) g++
	@$(NEED) libtbb-dev rustc librust-sharded-slab-dev gnuplot-nox || echo "Going on without them."
	@if [ -z "$(SPEED_WITH_ENTT)" ] && command -v micromamba >/dev/null; then \
	    echo "Installing: EnTT from conda-forge, into $(SPEED_OUT)/entt"; \
	    micromamba create -q -y -p $(abspath $(SPEED_OUT))/entt --override-channels -c conda-forge \
	        --no-deps 'entt=3' >/dev/null || echo "Going on without it."; \
	fi
	@$(MAKE) bench-run

bench-program: $(SPEED_PROGRAM)
bench-run: $(SPEED_PROGRAM)
	@$< --csv $(SPEED_OUT)/results.csv --plots $(SPEED_OUT)/plots $(ARGS)

# Every workload on every installed peer, for the checksums alone.
bench-smoke: $(SPEED_PROGRAM)
	@timeout 600 $< --sizes 1500 --threads 1,2 --rounds 1 --turn-ms 1 >$(SPEED_OUT)/smoke.txt
	@sed -n 's/^ *\([^ ]*\) *SKIPPED.*/bench-smoke: skipped \1, which is not installed/p' \
	    $(SPEED_OUT)/smoke.txt
	@echo "bench-smoke: all checksums agree"

TEST_TARGETS += bench-smoke
TEST_PACKAGES += g++ libtbb-dev
