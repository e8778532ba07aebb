"""Plants faults in copies of the tree, one at a time, and sees whether a check notices.

The tree is copied and built once. Each fault gets a copy of that copy, so make rebuilds only what
the fault touches, and the real source is never written.
"""

import argparse
import filecmp
import io
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import stress_faults
import verify_faults
from fault import ROOT, Broken, Mutant, mutate_all
from orderings import weakened_orderings

SUITES: dict[str, Callable[[], list[Mutant]]] = {
    "verify": lambda: weakened_orderings() + mutate_all(verify_faults.FAULTS),
    "stress": lambda: mutate_all(stress_faults.FAULTS),
}
COPIED = ("Makefile", "include", "src", "stress", "tests")
EXCUSE = "Unchecked:"
# `run` says this of a command that it stops, and so does a program that gives up waiting.
TIMED_OUT = "timed out"


def run(command: str, tree: Path, timeout_s: int) -> str | None:
    """None if the command passes, else what it said."""
    # An outer make's variables, BUILD above all, must not reach the copy.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    with subprocess.Popen(
        command,
        shell=True,
        cwd=tree,
        env=environment | {"BUILD": "build", "ARGS": ""},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=timeout_s)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return f"{TIMED_OUT} after {timeout_s} s"
    return None if process.returncode == 0 else output.strip() or f"status {process.returncode}"


def build(targets: Sequence[str], tree: Path, what: str) -> None:
    problem = run(f"make -j{os.cpu_count() or 1} " + " ".join(targets), tree, 3600)
    if problem:
        raise Broken(f"{what} does not build:\n{problem}")


def source_files(tree: Path) -> set[Path]:
    paths = (path for name in COPIED for path in (tree / name, *(tree / name).rglob("*")))
    return {path.relative_to(tree) for path in paths if path.is_file()}


def copy_tree(folder: Path) -> Path:
    """Brings the clean copy up to date. Unchanged files are left, so that make keeps its work."""
    clean = folder / "clean"
    wanted = source_files(ROOT)
    for path in source_files(clean) - wanted:
        (clean / path).unlink()
    for path in wanted:
        if not (clean / path).exists() or not filecmp.cmp(ROOT / path, clean / path, shallow=False):
            (clean / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, clean / path)
    return clean


def see_checks_pass(faults: Sequence[Mutant], clean: Path, pool: ThreadPoolExecutor) -> None:
    build(sorted({fault.check.target for fault in faults}), clean, "The tree")
    limits = {command: f.check.timeout_s for f in faults for command in f.check.commands}
    for command, problem in zip(limits, pool.map(lambda c: run(c, clean, limits[c]), limits)):
        if problem:
            raise Broken(f"`{command}` fails with no fault planted:\n{problem}")


def plant(fault: Mutant, clean: Path) -> str | None:
    """What the check said of the fault, or None if it survived. A catch outranks a timeout."""
    with tempfile.TemporaryDirectory(dir=clean.parent) as scratch:
        tree = Path(shutil.copytree(clean, Path(scratch) / "tree"))
        (tree / fault.path).write_text(fault.text)
        build([fault.check.target], tree, fault.title)
        timeout = None
        commands = fault.check.commands
        # An excused fault is expected to pass them all, and the last takes most of the time.
        for command in commands[:-1] if EXCUSE in fault.comment else commands:
            said = run(command, tree, fault.check.timeout_s)
            if said and TIMED_OUT not in said:
                return said
            timeout = timeout or said
        return timeout


def judge(faults: Sequence[Mutant], chosen: Sequence[Mutant], clean: Path, jobs: int) -> bool:
    """Prints each result and the score, and says whether all is well."""
    caught: list[Mutant] = []
    excused = timeouts = 0
    pool = ThreadPoolExecutor(jobs)
    try:
        see_checks_pass(chosen, clean, pool)
        for fault, said in zip(chosen, pool.map(lambda fault: plant(fault, clean), chosen)):
            if said and TIMED_OUT in said:
                timeouts += 1
                print(f"TIMED OUT {fault.title}\n          {said.splitlines()[0][:200]}")
            elif said:
                caught.append(fault)
                print(f"caught    {fault.title}\n          {said.splitlines()[0][:200]}")
            elif EXCUSE in fault.comment:
                excused += 1
                words = fault.comment.partition(EXCUSE)[2].split()
                print(f"unchecked {fault.title}\n         ", *(w for w in words if w[0] != "*"))
            else:
                print(f"SURVIVED  {fault.title}")
    finally:
        pool.shutdown(cancel_futures=True)

    needed = {(fault.path, fault.comment) for fault in faults if fault not in caught}
    needless = [f for f in caught if EXCUSE in f.comment and (f.path, f.comment) not in needed]
    for fault in needless:
        print(f"NEEDLESS  {fault.title} is caught, but its comment says '{EXCUSE}'")
    survivors = len(chosen) - len(caught) - timeouts - excused
    print(
        f"mutants: {len(caught)} of {len(chosen)} caught, {timeouts} only timed out, "
        f"{excused} unchecked with a reason in the source, {survivors} survived with none"
    )
    return survivors == 0 and not needless


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only faults with one of these in their title")
    parser.add_argument("--suite", choices=SUITES, required=True, help="which faults to plant")
    parser.add_argument("--folder", type=Path, required=True, help="where the copies go")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="faults at a time")
    parser.add_argument("--list", action="store_true", help="print the titles and plant nothing")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1, not {options.jobs}")
    if (options.folder / "clean").resolve() in (ROOT, *ROOT.parents):
        parser.error(f"the copies in '{options.folder}' would replace the tree itself")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        faults = SUITES[options.suite]()
        if not faults:
            raise Broken(f"The suite '{options.suite}' has no faults")
        for word in options.words:
            if not any(word in fault.title for fault in faults):
                parser.error(f"no fault has '{word}' in its title")
        chosen = [f for f in faults if any(word in f.title for word in options.words or [""])]
        if options.list:
            print(*(fault.title for fault in chosen), sep="\n")
            return 0
        return 0 if judge(faults, chosen, copy_tree(options.folder), options.jobs) else 1
    except Broken as problem:
        print(problem, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
