# The C++ header, with one program for each topic. Each is built twice: as C++20 under ASan, and by
# clang as C++17, optimised and without exceptions.

CPP_TESTS := $(basename $(wildcard tests/cpp/*.cpp))

# These flags halve the time that the build takes.
$(CPP_TESTS:%=$(BUILD)/asan/%.o): OBJECT_FLAGS = -std=c++20 -O0 -g1
$(CPP_TESTS:%=$(BUILD)/asan/%): %: %.o $(asan_LIBS)
	$(QUIET)$(asan_LINK_CXX)

$(eval $(call variant,cpp-clang,clang,clang++,$$(CHECKED_FLAGS) -O1))
$(CPP_TESTS:%=$(BUILD)/cpp-clang/%.o): OBJECT_FLAGS = -fno-exceptions -fno-rtti
$(CPP_TESTS:%=$(BUILD)/cpp-clang/%): %: %.o $(release_LIBS)
	$(QUIET)$(release_LINK_CXX)

# The tests that need more than one file are built once, as a release.
VTABLES := $(BUILD)/release/tests/cpp/vtables
$(VTABLES)/vtables: %: %.o $(VTABLES)/orc.o $(release_LIBS)
	$(QUIET)$(release_LINK_CXX) -no-pie

# The linker sends the calls of the library through the test, which counts them.
CPP_INLINED := $(BUILD)/release/tests/cpp/inlined/inlined
$(CPP_INLINED): %: %.o $(release_LIBS)
	$(QUIET)$(release_LINK_CXX) \
	    -Wl,--wrap=entreg_spawn,--wrap=entreg_spawn_in_full_,--wrap=entreg_kill_in_full_

CPP_THREADS := $(BUILD)/tsan/tests/cpp/threads/threads
$(CPP_THREADS).o: OBJECT_FLAGS = -O0 -g1
$(CPP_THREADS): %: %.o $(tsan_LIBS)
	$(QUIET)$(tsan_LINK_CXX)

# The host exports the library to its plugins.
RELOAD := $(BUILD)/release/tests/cpp/reload
RELOAD_PLUGINS := $(RELOAD)/c_plugin $(RELOAD)/cpp_plugin
$(RELOAD_PLUGINS:=.o): OBJECT_FLAGS = $(PROGRAM_FLAGS) -fPIC
$(RELOAD_PLUGINS): %: %.o
	$(QUIET)$(release_LINK_CXX) -shared
$(RELOAD)/host: %: %.o $(SOURCES:%.c=$(BUILD)/release/%.o)
	$(QUIET)$(release_LINK) -rdynamic -ldl

.PHONY: test-cpp test-cpp-asan test-cpp-clang test-cpp-vtables test-cpp-reload
.PHONY: test-cpp-threads test-cpp-warnings test-cpp-inlined
test-cpp: test-cpp-asan test-cpp-clang test-cpp-vtables test-cpp-threads test-cpp-warnings \
    test-cpp-inlined
test-cpp-asan: $(CPP_TESTS:%=$(BUILD)/asan/%)
test-cpp-clang: $(CPP_TESTS:%=$(BUILD)/cpp-clang/%)
test-cpp-vtables: $(VTABLES)/vtables
test-cpp-threads: $(CPP_THREADS)
test-cpp-inlined: $(CPP_INLINED)
test-cpp-asan test-cpp-clang test-cpp-vtables test-cpp-threads test-cpp-inlined:
	@$(foreach program,$^,$(program) &&) true
test-cpp-warnings:
	$(QUIET)clang++ -std=c++17 -Iinclude -fsyntax-only -Xclang -verify -x c++ tests/cpp/compiling.verify
	@echo "c++ warnings: as expected"
test-cpp-reload: $(RELOAD)/host $(RELOAD_PLUGINS)
	@$< $(RELOAD)/c_plugin with_finalizer && $< $(RELOAD)/cpp_plugin with_destructor with_hooks

TEST_TARGETS += test-cpp-warnings test-cpp-inlined
MORE_TEST_TARGETS += test-cpp-clang test-cpp-threads test-cpp-asan test-cpp-vtables test-cpp-reload
TEST_PACKAGES += g++ clang
