# SPDX-License-Identifier: GPL-2.0
"""Check that the files of the tree in the working directory use one another in one direction.

A file uses what it includes or imports. With --program, it also uses the files whose symbols it
needs, so that a shared header hides no cycle.
"""

import argparse
import graphlib
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from pathlib import Path

HOST = ("src/abi", "src/host")
ENCLAVE = ("src/abi", "src/enclave")
# The parts of the tree, each with all the others that it may use.
MAY_USE = {
    "src/abi": (),
    "src/host": ("src/abi",),
    "src/loader": HOST,
    "src/signer": (*HOST, "src/loader"),
    "tools/setuid-helpers": HOST,
    "tools/relay": HOST,
    "src/enclave": ("src/abi",),
    "dpdk": ENCLAVE,
    "spdk": ENCLAVE,
    "musl": ("src/abi",),
    "lkl": (*ENCLAVE, "dpdk", "spdk"),
    "tools/image-agent": ENCLAVE,
    "tools/integrity": (),
    "tools/symbols": ("src/abi",),
    "tools/rkt_io": (),
    "tests/support": ("tools/rkt_io", "tests/lab"),
}
# Folders whose subfolders are layers, lowest first. None may use a later one.
LAYERS = {
    "lkl/arch/lkl/mm": ("pages", "mappings", "files", "turns", "calls"),
    "src/enclave/init": ("network", "disks", "owner", "program", "door"),
    "src/loader": ("bundle", "sgx", "settings", "debug", "console", "named", "metrics"),
}
# In these and in each folder below, the entries form no cycle. x.c with x.h is one entry.
WITHOUT_CYCLES = ("lkl", "src/enclave/init", "src/host", "src/loader", "tools/setuid-helpers")

C_SUFFIXES = (".c", ".h", ".S", ".def")
# Where an include or an import may lead. Those that lead elsewhere are not of our files.
ROOTS = ("src", ".", "lkl/arch/lkl/include", "tools", "tests")

# A file, and one that it uses.
Use = tuple[Path, Path]


def first_file(folders: Iterable[Path | str], names: Iterable[str]) -> Path | None:
    paths = (Path(os.path.normpath(Path(folder, name))) for name in names for folder in folders)
    return next(filter(Path.is_file, paths), None)


def named_files(file: Path) -> Iterator[Path | None]:
    if file.suffix in C_SUFFIXES:
        for mark, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', file.read_text(), re.M):
            yield first_file((file.parent, *ROOTS) if mark == '"' else ROOTS, [name])
    elif file.suffix == ".py":
        imports = r"^\s*(?:from|import) (\w[\w.]*)(?: import \(?\s*(\w+))?"
        for module, member in re.findall(imports, file.read_text(), re.M):
            stem = module.replace(".", "/")
            yield first_file(ROOTS, [f"{stem}/{member}.py", f"{stem}.py", f"{stem}/__init__.py"])


def linked_files(pairs: list[str]) -> Iterator[Use]:
    sources = {compiled: Path(source) for source, compiled in (pair.split("=") for pair in pairs)}
    listing = subprocess.check_output(["nm", "--extern-only", "-A", "-P", *sources], text=True)
    symbols = re.findall(r"^(.+): (\S+) (\w)", listing, re.M)
    definer = {name: sources[compiled] for compiled, name, kind in symbols if kind != "U"}
    for compiled, name, kind in symbols:
        if kind == "U" and name in definer:
            yield sources[compiled], definer[name]


def is_forbidden(user: Path, used: Path) -> bool:
    for part, others in MAY_USE.items():
        if user.is_relative_to(part) and not any(map(used.is_relative_to, (part, *others))):
            return True
    # What the kernel shares with init is in src/enclave/control.
    if user.is_relative_to("lkl") and used.is_relative_to("src/enclave/init"):
        return True
    for folder, layers in LAYERS.items():
        for lower, higher in combinations(layers, 2):
            if user.is_relative_to(f"{folder}/{lower}") and used.is_relative_to(
                f"{folder}/{higher}"
            ):
                return True
    return used.match("test_*.py")


def entry(file: Path, folder: Path) -> str:
    """The subfolder or the module by which the folder holds the file."""
    first, *rest = file.relative_to(folder).parts
    return f"{first}/" if rest else file.stem


def cycles(uses: Iterable[Use]) -> Iterator[str]:
    """One for each folder that has any."""
    graphs: dict[Path, dict[str, dict[str, Use]]] = defaultdict(lambda: defaultdict(dict))
    for user, used in uses:
        folder = Path(os.path.commonpath((user.parent, used.parent)))
        if any(map(folder.is_relative_to, WITHOUT_CYCLES)):
            start, end = entry(user, folder), entry(used, folder)
            if start != end:
                graphs[folder][start][end] = (user, used)
    for folder, graph in graphs.items():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            ring = error.args[1][::-1]
            steps = (graph[start][end] for start, end in pairwise(ring))
            yield f"{folder} has a cycle: " + "; ".join(f"{a} uses {b}" for a, b in steps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument(
        "--program",
        nargs="+",
        action="append",
        default=[],
        metavar="SOURCE=OBJECT",
        help="the files of one program, each with what it was compiled to",
    )
    arguments = parser.parse_args()
    uses = {(file, used) for file in arguments.files for used in named_files(file) if used}
    uses.update(*map(linked_files, arguments.program))
    problems = [f"{a} may not use {b}" for a, b in sorted(uses) if is_forbidden(a, b)]
    problems += cycles(sorted(uses))
    for problem in problems:
        print(f"{problem}; see tools/layers.py", file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
