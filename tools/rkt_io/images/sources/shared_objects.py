# SPDX-License-Identifier: GPL-2.0
"""--copy: adds the host's libraries that the copied shared objects and programs need."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..tree import Tree
from .elf import GLIBC_FOLDERS, MUSL_FOLDERS, Elf, Linker, read_elf
from .programs import Programs

GLIBC_LINKER = "/lib64/ld-linux-x86-64.so.2"
MUSL_LINKER = "/lib/ld-musl-x86_64.so.1"
SHARED_OBJECT = re.compile(r".*\.(so(\.\d+)*|node)")


def _files(source: Path) -> Iterator[str]:
    """A file, or all that are below a folder."""
    top = os.path.realpath(source)
    if not os.path.isdir(top):
        yield top
    for folder, _, names in os.walk(top):
        yield from (os.path.join(folder, name) for name in sorted(names))


def _linker_for(elf: Elf, tree: Tree) -> str | None:
    """The image's dynamic linker that can load the file, if it has one."""
    if elf.interpreter:
        linkers = [elf.interpreter] * (elf.interpreter in (GLIBC_LINKER, MUSL_LINKER))
    elif "libc.so.6" in elf.needed:
        linkers = [GLIBC_LINKER]
    elif any(name == "libc.so" or name.startswith("libc.musl") for name in elf.needed):
        linkers = [MUSL_LINKER]
    else:
        linkers = [GLIBC_LINKER, MUSL_LINKER]
    # The host's glibc is searched by way of its own linker.
    usable = (each for each in linkers if each == MUSL_LINKER or os.path.exists(each))
    return next(filter(tree.find, usable), None)


def add_needed_libraries(tree: Tree, sources: list[Path]) -> dict[str, str]:
    """Call it once the sources are in the tree. Returns what is nowhere, each with who needs it.

    That is no error, since packages bring plug-ins for libraries that few have.
    """
    copied = dict.fromkeys(path for source in sources for path in _files(source))
    read = functools.cache(read_elf)
    wanted: dict[str, dict[str, str]] = {}
    missing: dict[str, str] = {}

    @functools.cache
    def is_in_image(linker: str, name: str) -> bool:
        folders = MUSL_FOLDERS if linker == MUSL_LINKER else (*GLIBC_FOLDERS, *MUSL_FOLDERS)
        return any(tree.find(f"{folder}/{name}") for folder in folders)

    for path in copied:
        may_be_code = SHARED_OBJECT.fullmatch(path) or os.access(path, os.X_OK)
        if not may_be_code or os.path.islink(path) or not (elf := read(path)):
            continue
        if not elf.needed or not (interpreter := _linker_for(elf, tree)):
            continue
        linker = Linker(path, Elf(interpreter), read)
        linker.load(path, elf, optional=True, is_there=functools.partial(is_in_image, interpreter))
        for name, found in linker.libraries.items():
            if os.path.realpath(found) not in copied:
                wanted.setdefault(interpreter, {}).setdefault(name, found)
        missing = linker.missing | missing

    if wanted:
        programs = Programs(tree)
        for interpreter, libraries in wanted.items():
            programs.add_libraries(interpreter, libraries)
        programs.finish()
    # A package may load its own libraries by their paths, before it needs them by their names.
    own_names = set(map(os.path.basename, copied))
    return {name: path for name, path in missing.items() if name not in own_names}
