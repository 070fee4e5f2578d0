# SPDX-License-Identifier: GPL-2.0
"""Finds the libraries that a program needs, by searching as its dynamic linker would.

ldd would run that linker, which a program can choose. Here nothing is run but ldconfig.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from ...host import Error, run_tool

MAGIC = b"\x7fELF"
# Linux runs no program whose table of segments has entries of another size, or is larger.
SEGMENT_HEADER_SIZE, MAX_SEGMENTS = 56, 65536 // 56

GLIBC_FOLDERS = ("/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64")
MUSL_FOLDERS = ("/lib", "/usr/local/lib", "/usr/lib")
MUSL_SEARCH_PATH = Path("/etc/ld-musl-x86_64.path")
# musl's dynamic linker is all of these itself.
MUSL_NAMES = re.compile(r"lib(c|pthread|rt|m|dl|util|xnet)\.")
# glibc loads these by name: its unwinder, and before release 2.34 the sources of users and hosts.
GLIBC_PLUG_INS = ("libgcc_s.so.1", "libnss_files.so.2", "libnss_dns.so.2")


@dataclass
class Elf:
    """What an ELF file tells the dynamic linker."""

    interpreter: str = ""
    soname: str = ""
    needed: list[str] = field(default_factory=list)
    rpath: list[str] = field(default_factory=list)
    runpath: list[str] = field(default_factory=list)


def _parse(file: IO[bytes]) -> Elf | None:
    from elftools.common.utils import parse_cstring_from_stream
    from elftools.elf.dynamic import Dynamic
    from elftools.elf.elffile import ELFFile

    def text_at(offset: int) -> str:
        """A path need not be UTF-8, as pyelftools' own strings must."""
        return os.fsdecode(parse_cstring_from_stream(file, offset))

    parsed, elf = ELFFile(file), Elf()
    if (parsed.elfclass, parsed.little_endian, parsed["e_machine"]) != (64, True, "EM_X86_64"):
        return None
    count = parsed["e_phnum"]
    if count and (parsed["e_phentsize"] != SEGMENT_HEADER_SIZE or count > MAX_SEGMENTS):
        return None
    # Linux and the dynamic linker ignore the sections, which a packed program may have garbled.
    parsed.header.e_shoff = 0
    tags: list[Any] = []
    for segment in parsed.iter_segments():
        if segment["p_type"] == "PT_INTERP":
            elf.interpreter = text_at(segment["p_offset"])
        elif segment["p_type"] == "PT_DYNAMIC":
            table = segment.get_table_offset("DT_STRTAB")[1]
            strings = SimpleNamespace(get_string=lambda at, table=table: text_at(table + at))
            is_empty = not segment["p_filesz"]
            tags += Dynamic(file, parsed, strings, segment["p_offset"], is_empty).iter_tags()
    for tag in tags:
        match tag["d_tag"]:
            case "DT_NEEDED":
                elf.needed.append(tag.needed)
            case "DT_SONAME":
                elf.soname = tag.soname
            case "DT_RPATH":
                elf.rpath += tag.rpath.split(":")
            case "DT_RUNPATH":
                elf.runpath += tag.runpath.split(":")
    return elf


def read_elf(path: str) -> Elf | None:
    """None unless it is a sound x86-64 ELF file."""
    from elftools.common.exceptions import ELFError

    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        try:
            return _parse(file)
        # pyelftools seeks to whatever offset a file names, and gives None for what is not there.
        except (ELFError, OSError, OverflowError, TypeError, ValueError):
            return None


Reader = Callable[[str], Elf | None]


@functools.cache
def _linker_cache() -> dict[str, str]:
    """The paths of the libraries in the host's ld.so.cache, by name."""
    with contextlib.suppress(Error):
        listing = run_tool("ldconfig", "--print-cache")
        # Those for one kind of processor have "hwcap" in the brackets.
        rows = re.findall(r"^\t(\S+) \(libc6,x86-64(?:, OS ABI[^)]*)?\) => (.+)$", listing, re.M)
        return dict(reversed(rows))
    return {}


def _expand(folders: Iterable[str], origin: str) -> list[str]:
    return [re.sub(r"\$ORIGIN\b|\$\{ORIGIN\}", lambda _: origin, each) for each in folders if each]


class Linker:
    """Follows the search of one program's dynamic linker."""

    def __init__(self, program: str, elf: Elf, read: Reader = read_elf) -> None:
        self.path = elf.interpreter
        self._read = read
        # What load() has passed over: the names, each with a file that needs it.
        self.missing: dict[str, str] = {}
        self.is_musl = "musl" in os.path.basename(self.path)
        # The paths of the libraries found so far, by the names under which they are asked for.
        self.libraries: dict[str, str] = {}
        self._folders: Iterable[str] = MUSL_FOLDERS if self.is_musl else GLIBC_FOLDERS
        if self.is_musl and MUSL_SEARCH_PATH.exists():
            self._folders = MUSL_SEARCH_PATH.read_text().replace(":", "\n").split()
        linker = read(self.path)
        if not linker and not self.is_musl:
            raise Error(f"{program} needs the dynamic linker {self.path}, which this host lacks")
        self._own_name = linker.soname if linker else ""

        self.load(os.path.realpath(program), elf)
        if libc := self.libraries.get("libc.so.6"):
            for name in GLIBC_PLUG_INS:
                if found := self._search(name, [os.path.dirname(libc)]):
                    self.libraries.setdefault(name, found[0])
                    self.load(*found, optional=True)

    def _search(self, name: str, first: Iterable[str]) -> tuple[str, Elf] | None:
        cached = [] if self.is_musl or name not in _linker_cache() else [_linker_cache()[name]]
        places = [*(f"{each}/{name}" for each in first), *cached]
        places += (f"{each}/{name}" for each in (*self._folders, "/usr/lib"))
        for place in [name] if "/" in name else places:
            if elf := self._read(place):
                return os.path.join(os.getcwd(), place), elf
        return None

    def load(
        self,
        path: str,
        elf: Elf,
        *,
        optional: bool = False,
        is_there: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """Add what the file needs, and what that needs, but for the names that are there already.

        With `optional`, skip what is missing.
        """
        from_environment = os.environ.get("LD_LIBRARY_PATH", "").split(":")
        pending: list[tuple[str, Elf, list[str]]] = [(path, elf, [])]
        for path, elf, inherited in pending:
            origin = os.path.dirname(path)
            # What a file's RPATH names also serves its libraries. To musl, so does its RUNPATH.
            handed_on = _expand(elf.rpath + elf.runpath * self.is_musl, origin) + inherited
            first = [] if elf.runpath and not self.is_musl else handed_on
            first = first + _expand(from_environment + elf.runpath, origin)
            for name in elf.needed:
                if name in self.libraries or name == self._own_name or is_there(name):
                    continue
                if self.is_musl and MUSL_NAMES.match(name):
                    continue
                if found := self._search(name, first):
                    self.libraries[name] = found[0]
                    pending.append((*found, handed_on))
                elif optional:
                    self.missing.setdefault(name, path)
                else:
                    raise Error(
                        f"{path} needs {name}, which this host lacks; "
                        "install it, or name its folder in LD_LIBRARY_PATH"
                    )

    def own_files(self) -> list[str]:
        """The host's files that make up the linker itself."""
        return [*filter(os.path.exists, [self.path, *[str(MUSL_SEARCH_PATH)] * self.is_musl])]

    def files(self) -> list[str]:
        """The host's files that the program needs to start: the linker and the libraries."""
        return [*self.own_files(), *self.libraries.values()]
