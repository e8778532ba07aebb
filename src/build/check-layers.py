"""Checks that the folders of src are layers. Usage: check-layers.py BUILD_FOLDER...

A file may include and call only its own layer and those below it. A feature may use no other
feature. The calls are read from the objects, which lie at BUILD_FOLDER/src/LAYER/NAME.o.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# The lowest comes first.
LAYERS = ("base", "epoch", "slots", "features", "world", "snapshot", "bindings")
SRC = Path("src")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
FEATURE = re.compile(r"pool_holds(?=[_.]|$)|[^_.]*")


class Use(NamedTuple):
    """`user` includes or calls `used`. Both paths start at src."""

    user: Path
    used: Path
    how: str


def layer_of(file: Path) -> str:
    return file.parts[0]


def feature_of(file: Path) -> str:
    return str(FEATURE.findall(file.parts[1])[0])


def includes(files: list[Path]) -> Iterator[Use]:
    by_location = {(SRC / file).resolve(): file for file in files}
    for file in files:
        for name in INCLUDE.findall((SRC / file).read_text(encoding="utf-8")):
            places = ((SRC / file.parent / name).resolve(), (SRC / name).resolve())
            found = [by_location[place] for place in places if place in by_location]
            if found:
                yield Use(file, found[0], "includes")


def symbols(build: Path, source: Path, which: str) -> list[str]:
    path = build / SRC / source.with_suffix(".o")
    if not path.is_file():
        sys.exit(f"{path} is missing")
    listing = subprocess.check_output(["nm", "-P", "-g", which, path], text=True)
    return [line.split()[0] for line in listing.splitlines()]


def calls(files: list[Path], build: Path) -> Iterator[Use]:
    sources = [file for file in files if file.suffix == ".c"]
    homes = {name: file for file in sources for name in symbols(build, file, "--defined-only")}
    for file in sources:
        for name in symbols(build, file, "--undefined-only"):
            if name in homes:
                yield Use(file, homes[name], f"calls {name} in")


def problem_with(use: Use) -> str:
    """Says what is wrong with the use, or returns an empty string."""
    user, used = layer_of(use.user), layer_of(use.used)
    if LAYERS.index(used) > LAYERS.index(user):
        return "a higher layer"
    if user == used == "features" and feature_of(use.user) != feature_of(use.used):
        return "another feature"
    return ""


def main(builds: list[str]) -> None:
    if not builds:
        sys.exit(__doc__)
    found = sorted(path.relative_to(SRC) for path in SRC.rglob("*.[ch]"))
    files = [file for file in found if layer_of(file) != "build"]
    problems = [f"src/{file} is in no layer" for file in files if layer_of(file) not in LAYERS]
    filled = {layer_of(file) for file in files}
    problems += [f"src/{layer} holds no C files" for layer in LAYERS if layer not in filled]
    if problems:
        sys.exit("\n".join(problems))

    included = set(includes(files))
    called = {use for build in builds for use in calls(files, Path(build))}
    if not included or not called:
        sys.exit(f"Found {len(included)} includes and {len(called)} calls, but expected both")
    for use in sorted(included | called):
        if problem := problem_with(use):
            problems.append(f"src/{use.user} {use.how} src/{use.used}, which is in {problem}")
    if problems:
        sys.exit("\n".join(problems))
    print(f"layers: {len(included)} includes and {len(called)} calls keep to the layers")


if __name__ == "__main__":
    main(sys.argv[1:])
