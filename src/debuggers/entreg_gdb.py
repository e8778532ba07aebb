"""Shows entreg's handles in gdb. Load it with `source entreg_gdb.py`.

It only reads memory and calls nothing in the program, so it works on a core file too.
"""

from typing import NamedTuple, Optional

import gdb  # type: ignore

NO_HANDLE_BIT = 1 << 63
# These follow include/entreg/layout.h and src/slots/word.h.
WORDS_OFFSET = 3072
WORD_BYTES = 4
GENERATION_BITS = 27
STATES = ("alive", "dying", "dead", "dead", "dead", "dead", "reserved", "reserved")


class Fields(NamedTuple):
    """The three fields of a handle."""

    tag: int
    slot: int
    generation: int

    def __str__(self) -> str:
        return f"tag {self.tag}, slot {self.slot}, generation {self.generation}"


def fields_of(bits: int) -> Fields:
    return Fields(bits & 0x3FF, bits >> 10 & 0x3FFFFFF, bits >> 36 & 0x7FFFFFF)


# ---- The pretty-printer ----


class HandlePrinter:
    def __init__(self, bits: int) -> None:
        self.bits = bits

    def to_string(self) -> str:
        if self.bits == 0:
            return "<null handle>"
        if self.bits & NO_HANDLE_BIT:
            return f"<not a handle: {self.bits:#x}>"
        return f"<{fields_of(self.bits)}>"


def is_handle(kind: gdb.Type) -> bool:
    """Whether a type is entreg_handle, or a user's typedef of it."""
    while kind.code == gdb.TYPE_CODE_TYPEDEF:
        if kind.name == "entreg_handle":
            return True
        kind = kind.target()
    return False


def find_printer(value: gdb.Value) -> Optional[HandlePrinter]:
    if is_handle(value.type) and not value.is_optimized_out:
        return HandlePrinter(int(value))
    return None


# ---- The command ----


def is_registry(kind: gdb.Type) -> bool:
    kind = kind.strip_typedefs()
    return bool(kind.code == gdb.TYPE_CODE_PTR and
                kind.target().strip_typedefs().tag == "entreg_registry")


def is_integer(kind: gdb.Type) -> bool:
    return bool(kind.strip_typedefs().code == gdb.TYPE_CODE_INT)


def first_member(value: gdb.Value) -> gdb.Value:
    """Looks inside a link or a C++ wrapper, whose first member is the C value."""
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return first_member(value.referenced_value())
    if kind.code == gdb.TYPE_CODE_STRUCT:
        for field in kind.fields():
            if hasattr(field, "bitpos"):  # A static member has none.
                return first_member(value[field])
    return value


def read_struct(name: str, address: int) -> gdb.Value:
    """One of the library's private structs, as its debug information describes it."""
    try:
        kind = gdb.lookup_type(f"struct {name}")
        if kind.fields():
            return gdb.Value(address).cast(kind.pointer()).dereference()
    except gdb.error:
        pass
    raise gdb.GdbError("entreg-explain needs a library that was built with -g.")


def read_name(pool: gdb.Value) -> str:
    """The pool's name, escaped so that it cannot pass for other output or steer the terminal."""
    array = pool["name"]
    raw = bytes(gdb.selected_inferior().read_memory(array.address, array.type.sizeof))
    raw = raw.split(b"\0")[0].replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return "".join(
        letter if letter.isprintable() else "".join(f"\\x{byte:02x}" for byte in letter.encode())
        for letter in raw.decode(errors="backslashreplace"))


def state_in(pool: gdb.Value, bits: int) -> str:
    """The answer that entreg_state_of would give."""
    handle = fields_of(bits)
    table = pool["slots"]["table"]
    if bits & NO_HANDLE_BIT or handle.slot >= int(table["shared"]["capacity"]):
        return "foreign"
    address = gdb.Value(int(pool.address) + WORDS_OFFSET + WORD_BYTES * handle.slot)
    word = int(address.cast(gdb.lookup_type("unsigned int").pointer()).dereference())
    state_and_flags, generation = divmod(word, 1 << GENERATION_BITS)
    if not int(table["generation_floor"]) < handle.generation <= generation:
        return "foreign"
    return "recycled" if handle.generation < generation else STATES[state_and_flags % len(STATES)]


def explain(registry_address: int, bits: int) -> str:
    if bits == 0:
        return "The handle is null."
    handle = fields_of(bits)
    directory = read_struct("entreg_registry", registry_address)["directory"]
    pool_address = int(directory["tables"][handle.tag])  # A pool starts with its table.
    name, state = "", "foreign"
    if pool_address != 0:
        pool = read_struct("entreg_pool", pool_address)
        name, state = read_name(pool), state_in(pool, bits)
    named = f'pool "{name}", ' if name else ""
    return f"Handle {bits:#018x} ({named}{handle}) is {state}."


class ExplainCommand(gdb.Command):  # type: ignore
    """Show a handle's pool, slot, generation and state.
Usage: entreg-explain REGISTRY HANDLE
Both are expressions, of the C or the C++ types. Quote one that has spaces in it."""

    def __init__(self) -> None:
        super().__init__("entreg-explain", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = gdb.string_to_argv(argument)
        if len(words) != 2:
            raise gdb.GdbError("Usage: entreg-explain REGISTRY HANDLE")
        try:
            registry, handle = (first_member(gdb.parse_and_eval(word)) for word in words)
            if not is_registry(registry.type) or int(registry) == 0:
                raise gdb.GdbError(f"{words[0]} is not a registry.")
            if not is_integer(handle.type):
                raise gdb.GdbError(f"{words[1]} is not a handle.")
            gdb.write(explain(int(registry), int(handle) % 2**64) + "\n")
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None


gdb.pretty_printers.append(find_printer)
ExplainCommand()
