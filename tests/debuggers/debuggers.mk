# The files in src/debuggers, tried by gdb on a core file. The library needs -g, as CFLAGS has by
# default.

DEBUGGER_SUBJECT := $(BUILD)/release/tests/debuggers/subject

$(DEBUGGER_SUBJECT): $(DEBUGGER_SUBJECT).o $(release_LIBS)
	$(QUIET)$(release_LINK_CXX)
$(DEBUGGER_SUBJECT).o: OBJECT_FLAGS = $(PROGRAM_FLAGS) -O0 -g

.PHONY: test-debuggers
test-debuggers: $(DEBUGGER_SUBJECT)
	@python3 tests/debuggers/check.py $<

MORE_TEST_TARGETS += test-debuggers
TEST_PACKAGES += g++ gdb python3
