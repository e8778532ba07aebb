# The library's own C under Relacy (checker.h). The library and the scenarios are compiled as if
# for ThreadSanitizer; the checker is not, and is linked in place of that runtime.

VERIFY_PACKAGES := g++ binutils relacy-dev

# A fortified longjmp refuses to switch between Relacy's fibers.
$(eval $(call variant,checker,$$(CC),$$(CXX),-O2 -U_FORTIFY_SOURCE))
$(eval $(call variant,verify,$$(CC),$$(CXX),\
    -O1 -g1 -U_FORTIFY_SOURCE -fno-builtin -fsanitize=thread))

VERIFY_SOURCES := $(addprefix tests/weak_memory/,world.c callback_reclaimer.c) \
    $(sort $(wildcard tests/weak_memory/scenarios/*.c))

# The checker compares the program's static variables between executions.
$(BUILD)/verify/program.o: $(VERIFY_SOURCES:%.c=$(BUILD)/verify/%.o) $(BUILD)/verify/libentreg.a
	$(QUIET)$(LD) -r -o $@ $^
	$(QUIET)objcopy $(foreach section,.data .data.rel .data.rel.local .bss, \
	    --rename-section $(section)=program_statics,alloc,load,contents,data) $@

$(BUILD)/verify/verify: $(BUILD)/verify/program.o \
    $(addprefix $(BUILD)/checker/tests/weak_memory/,main.o trace.o checker.o)
	$(QUIET)$(CXX) $(LDFLAGS) -no-pie -o $@ $^ \
	    -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=er_page_size

.PHONY: verify run-verify test-verify test-verify-more
verify: ## check the library's orderings under a weak-memory model
	@$(NEED) $(PACKAGES) $(VERIFY_PACKAGES)
	@$(MAKE) run-verify
run-verify: $(BUILD)/verify/verify
	@$< --depth 4 $(ARGS)
test-verify: $(BUILD)/verify/verify
	@$< --depth 2
test-verify-more: $(BUILD)/verify/verify
	@$< --depth 3

TEST_TARGETS += test-verify
# It is the longest job, so it starts first.
MORE_TEST_TARGETS := test-verify-more $(MORE_TEST_TARGETS)
TEST_PACKAGES += $(VERIFY_PACKAGES)
