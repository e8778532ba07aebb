"""The format of a planted fault, and how a fault becomes a changed source file."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Broken(Exception):
    """The run cannot judge anything. That is never counted as a catch."""


class Check(NamedTuple):
    """Shell commands that pass on the true source. The first to fail catches the fault.

    They run in a copy of the tree, after `make TARGET` with BUILD=build. A command that times out
    catches nothing, and is reported apart.
    """

    target: str
    commands: tuple[str, ...]
    timeout_s: int
    labels: tuple[str, ...] = ()  # shown in the title of each fault


class Fault(NamedTuple):
    """A mistake that `check` must catch: the file at `path` gets `new` in place of `old`.

    `old` must occur once in the file. White space in it matches any white space. Each `...` in it
    matches as little as it can, and stands for the same text in `new`.
    """

    check: Check
    name: str
    path: str
    old: str
    new: str


class Mutant(NamedTuple):
    """A source file with one fault in it."""

    check: Check
    title: str
    path: str
    text: str
    comment: str  # the comment just above the changed line


def comment_above(source: str, offset: int) -> str:
    """The comment that ends just above the statement at `offset`, or nothing."""
    lines = source[:offset].split("\n")[:-1]
    while lines and not re.search(r"(^\s*|[;{}]|\*/)$", lines[-1]):
        lines.pop()
    above = "\n".join(lines)
    return above[above.rfind("/*"):] if above.endswith("*/") else ""


def splice(check: Check, name: str, path: str, span: tuple[int, int], new: str) -> Mutant:
    """The mutant that has `new` in place of a span of the file."""
    source = (ROOT / path).read_text()
    start, end = span
    line = source.count("\n", 0, start) + 1
    title = " ".join([f"{path}:{line}", *(f"[{label}]" for label in check.labels), name])
    text = source[:start] + new + source[end:]
    return Mutant(check, title, path, text, comment_above(source, start))


def mutate(fault: Fault) -> Mutant:
    check, name, path, old, new = fault
    if not (ROOT / path).is_file():
        raise Broken(f"'{name}' needs {path}, which does not exist")
    parts = (r"\s+".join(map(re.escape, part.split())) for part in old.split("..."))
    matches = list(re.finditer("(.*?)".join(parts), (ROOT / path).read_text(), re.DOTALL))
    if len(matches) != 1:
        raise Broken(f"'{name}' needs one `{old}` in {path}, which has {len(matches)}")
    for skipped in matches[0].groups():
        new = new.replace("...", skipped, 1)
    # A comment can excuse a weaker ordering, but never a mistake of logic.
    return splice(check, name, path, matches[0].span(), new)._replace(comment="")


def mutate_all(faults: list[Fault]) -> list[Mutant]:
    """Reports together all the faults that no longer fit the source."""
    mutants, misfits = [], []
    for fault in faults:
        try:
            mutants.append(mutate(fault))
        except Broken as misfit:
            misfits.append(str(misfit))
    if misfits:
        raise Broken("\n".join(misfits))
    return mutants
