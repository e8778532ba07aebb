# The library with a hook at every memory access (access_hook.h), and the lock-freedom check on it.

$(eval $(call variant,hooked,$$(CC),$$(CXX),$$(CK_FLAGS) -O1 -g1 -U_FORTIFY_SOURCE -fsanitize=thread))

# Programs are built without the sanitizer, and linked from these in place of its runtime.
HOOKED_OBJECTS = $(BUILD)/release/tests/lock_freedom/access_hook.o $(hooked_LIBS)
HOOKED_LINK = $(release_LINK) -Wl,--wrap=memcpy,--wrap=memset

$(BUILD)/hooked/lock_free: \
    $(addprefix $(BUILD)/release/tests/lock_freedom/,lock_free.o calls.o world.o stealing.o) \
    $(BUILD)/hooked/tests/lock_freedom/inline_calls.o $(HOOKED_OBJECTS)
	$(QUIET)$(HOOKED_LINK)

.PHONY: lock-free test-lock-free
lock-free: ## stop a worker at every step of every call, and see the others finish
	@$(NEED) $(PACKAGES)
	@$(MAKE) test-lock-free
test-lock-free: $(BUILD)/hooked/lock_free
	@$<

MORE_TEST_TARGETS += test-lock-free
