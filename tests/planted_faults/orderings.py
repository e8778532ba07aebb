"""Finds each memory ordering in the library, and makes a mutant that has a weaker one."""

import re
from collections.abc import Iterator

from fault import ROOT, Broken, Mutant, comment_above, splice
from verify_faults import verify

# Comments, definitions, and fences that bind only the compiler.
IGNORED = re.compile(r"/\*.*?\*/|^#define[^\n]*|atomic_signal_fence\(\w+", re.DOTALL | re.MULTILINE)

# Each is one step weaker. Whatever catches it would catch a weaker one too.
WEAKER = {"ACQUIRE": ["RELAXED"], "RELEASE": ["RELAXED"], "ACQ_REL": ["ACQUIRE", "RELEASE"]}
WEAKER_THAN_SEQ_CST = {"sync_load": "ACQUIRE", "bitmap_next": "ACQUIRE", "sync_store": "RELEASE"}

# The inline calls use these, which have their order built in. Each use gets a macro of its own.
LOAD = "(word) __atomic_load_n(word, __ATOMIC_{})"
STORE = "(word, value) __atomic_store_n(word, value, __ATOMIC_{})"
CAS = ("(word, old, value) __extension__({{ uint32_t expected = old; __atomic_compare_exchange_n("
       "word, &expected, value, false, __ATOMIC_{}, __ATOMIC_RELAXED); }})")
INLINE = {
    "ENTREG_LOAD_": ("ACQUIRE", LOAD),
    "ENTREG_LOAD32_": ("ACQUIRE", LOAD),
    "ENTREG_STORE_": ("RELEASE", STORE),
    "ENTREG_STORE32_": ("RELEASE", STORE),
    "entreg_replace32_": ("ACQ_REL", CAS),
}
DEFINES_INLINE = "include/entreg/compiler.h"

ORDERING = re.compile(rf"\b(ACQUIRE|RELEASE|ACQ_REL|SEQ_CST)\b|\b({'|'.join(INLINE)})(?=\()")


def enclosing_call(code: str, offset: int) -> str:
    depth = 1
    while depth != 0:
        offset -= 1
        depth += {")": 1, "(": -1}.get(code[offset], 0)
    return re.split(r"\W", code[:offset])[-1]


def weakenings(path: str) -> Iterator[Mutant]:
    source = (ROOT / path).read_text()
    code = IGNORED.sub(lambda match: " " * len(match[0]), source)
    for match in ORDERING.finditer(code):
        labels = re.findall(r"\[([a-z-]+)\]", comment_above(source, match.start()))
        check = verify(*dict.fromkeys(labels))
        if match[1]:
            call = enclosing_call(code, match.start())
            for order in WEAKER.get(match[1]) or [WEAKER_THAN_SEQ_CST.get(call, "ACQ_REL")]:
                yield splice(check, f"{call} {match[1]} -> {order}", path, match.span(), order)
        else:
            old, macro = INLINE[match[2]]
            for order in WEAKER[old]:
                mutant = splice(check, f"{match[2]} {old} -> {order}", path, match.span(), "WEAK_")
                yield mutant._replace(text=f"#define WEAK_{macro.format(order)}\n{mutant.text}")


def weakened_orderings() -> list[Mutant]:
    mutants = []
    for pattern in ("include/entreg/*.h", "src/**/*.[ch]"):
        paths = (str(file.relative_to(ROOT)) for file in sorted(ROOT.glob(pattern)))
        found = [mutant for path in paths if path != DEFINES_INLINE
                 for mutant in weakenings(path)]
        if not found:
            raise Broken(f"{pattern} holds no memory ordering")
        mutants += found
    return mutants
