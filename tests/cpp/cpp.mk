# The C++ header: under ASan with exceptions, and optimised without them.

$(BUILD)/asan/tests/cpp/header: $(BUILD)/asan/tests/cpp/header.o $(asan_LIBS)
	$(QUIET)$(asan_LINK_CXX)

$(BUILD)/release/tests/cpp/header.o: OBJECT_FLAGS = -fno-exceptions -fno-rtti
$(BUILD)/release/tests/cpp/header: $(BUILD)/release/tests/cpp/header.o $(release_LIBS)
	$(QUIET)$(release_LINK_CXX)

.PHONY: test-cpp
test-cpp: $(BUILD)/asan/tests/cpp/header $(BUILD)/release/tests/cpp/header
	@$(foreach program,$^,$(program) &&) true

TEST_TARGETS += test-cpp
TEST_PACKAGES += g++
