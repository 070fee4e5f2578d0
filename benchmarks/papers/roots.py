# SPDX-License-Identifier: GPL-2.0
"""Builds the root file systems that all systems run in, so that they run the same programs.

Each is a folder of Debian's packages for native runs, and an image of that folder for enclaves.
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from rkt_io.host import Error
from support.image import MIB, Tree
from support.runtime import BUILD

FOLDER = BUILD / "papers"


@dataclass(frozen=True)
class Root:
    name: str

    @property
    def folder(self) -> Path:
        return FOLDER / self.name

    @property
    def image(self) -> Path:
        return FOLDER / f"{self.name}.img"


MAIN, YCSB, QUIC, THESIS = Root("main"), Root("ycsb"), Root("quic"), Root("thesis")


def build(root: Root, extras: list[Path]) -> None:
    shutil.rmtree(root.folder, ignore_errors=True)
    FOLDER.mkdir(exist_ok=True)
    tree = Tree.of_packages(BUILD / f"debian/papers-{root.name}", root.folder)
    (root.folder / "data").mkdir()
    tree.place("/usr/bin/awk").symlink_to("mawk")
    if not (run := tree.place("/var/run")).is_symlink():
        shutil.rmtree(run, ignore_errors=True)
        run.symlink_to("../run")
    for path in extras:
        tree.add(f"/opt/{path.name}", path)
    tree.pack(root.image, MIB)


if __name__ == "__main__":
    try:
        build(Root(sys.argv[1]), list(map(Path, sys.argv[2:])))
    except (Error, OSError) as error:
        sys.exit(f"cannot make the root {sys.argv[1]}: {error}")
