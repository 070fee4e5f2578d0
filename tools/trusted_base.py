# SPDX-License-Identifier: GPL-2.0
"""Print the size of the trusted base in a build folder, as a Markdown table.

It has the production image, which `rkt-io sign` uses, beside that of debug enclaves.
Lines are those that are not blank in the C and assembly files that were compiled, without headers.
Code is the size of the executable sections, before the linker drops any.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
OURS = "rkt-io: entry, `arch/lkl`, drivers, `init`"
PARTS = ("Linux", "DPDK", "SPDK", "musl", OURS)
# The folders in which kbuild makes the production image and the debug image.
IMAGES = ("linux/production", "linux/out")

# A part of the trusted base, an object file, and its source.
Unit = tuple[str, Path, Path]
# Lines, if they are known, and bytes of code.
Size = tuple[int | None, int]


def is_ours(source: Path, build: Path) -> bool:
    path = source.resolve()
    return path.is_relative_to(REPOSITORY) and not path.is_relative_to(build)


def kernel_units(build: Path, output: Path) -> Iterator[Unit]:
    members = subprocess.check_output(["ar", "t", "vmlinux.a"], cwd=output, text=True)
    for member in members.split():
        command = output / Path(member).with_name(f".{Path(member).name}.cmd")
        found = command.exists() and re.search(r"^source_\S+ := (\S+)", command.read_text(), re.M)
        if found:
            source = output / found[1]
            yield OURS if is_ours(source, build) else "Linux", output / member, source


def other_units(build: Path) -> Iterator[Unit]:
    parts = [("enclave", OURS), ("init", OURS)]
    if (build / "drivers").read_text().strip() == "all":
        parts += [("spdk", "SPDK"), ("dpdk", "DPDK")]
    for folder, name in parts:
        for rule in (build / folder).rglob("*.d"):
            if rule.is_relative_to(build / "init/door/agent"):
                continue
            words = rule.read_text().replace("\\\n", " ").split()
            if rule.with_suffix(".o").exists() and (source := REPOSITORY / words[1]).exists():
                yield OURS if is_ours(source, build) else name, rule.with_suffix(".o"), source
    musl = build / "musl/tree"
    for compiled in (musl / "obj").rglob("*.lo"):
        stem = musl / compiled.relative_to(musl / "obj")
        for source in filter(Path.exists, map(stem.with_suffix, (".c", ".s", ".S"))):
            yield "musl", compiled, source


def code_size(files: list[Path]) -> int:
    listing = subprocess.check_output(["readelf", "--wide", "--section-headers", *files], text=True)
    sizes = re.findall(r"PROGBITS +\w+ \w+ (\w+) \w+ +\w*X", listing)
    return sum(int(size, 16) for size in sizes)


def count_lines(sources: set[Path]) -> int:
    return sum(bool(line.strip()) for each in sources for line in each.read_bytes().splitlines())


def size_of(units: list[Unit]) -> Size:
    sources = {source for _, _, source in units}
    return count_lines(sources), code_size([compiled for _, compiled, _ in units])


def print_row(part: str, sizes: list[Size]) -> None:
    cells = (f"{'' if lines is None else f'{lines:,}'} | {code >> 10:,}" for lines, code in sizes)
    print(f"| {part} | {' | '.join(cells)} |")


def main(build: Path) -> None:
    common = list(other_units(build))
    images = [[*kernel_units(build, build / output), *common] for output in IMAGES]
    print("| Part | Lines in production | Code, KiB | Lines in a debug enclave | Code, KiB |")
    print("|---|---:|---:|---:|---:|")
    for part in PARTS:
        units = [[unit for unit in image if unit[0] == part] for image in images]
        if any(units):
            print_row(part, [size_of(each) for each in units])
    print_row("All of these", [size_of(image) for image in images])
    for helper, purpose in (("unlock", "encrypted disks"), ("provision", "an owner")):
        folder = build / f"init/{helper}.cpio.zst.tree" / helper
        lines = count_lines(set(REPOSITORY.glob(f"src/enclave/init/*/{helper}/*.c")))
        ours: Size = (lines, code_size([folder / helper]))
        debians: Size = (None, code_size(sorted(folder.glob("*.so*"))))
        print_row(f"With {purpose}: our helper", [ours, ours])
        print_row(f"With {purpose}: Debian's libraries", [debians, debians])
    door = set(REPOSITORY.glob("src/enclave/init/door/*/*.c"))
    size: Size = (count_lines(door), code_size([build / "init/agent", build / "init/doorman"]))
    print_row("With `[attach]`: the agent and the doorman", [size, size])


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
