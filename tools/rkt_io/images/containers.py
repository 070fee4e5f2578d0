# SPDX-License-Identifier: GPL-2.0
"""Opening what --oci names: a folder or an archive, or else what skopeo fetches into a folder."""

import contextlib
import os
import posixpath
import sys
import tarfile
from pathlib import Path
from typing import IO

from ..host import Error, run_tool
from .archives import Blob, Unpacked, decompressor, members, reading, whole
from .files import CHUNK_SIZE, memory_file, scratch_folder
from .progress import Progress

OWN_TRANSPORTS = ("oci:", "oci-archive:", "docker-archive:")
SKOPEO_TRANSPORTS = ("docker://", "docker-daemon:", "containers-storage:", "dir:")


class Container:
    """The files of an OCI layout or of what `docker save` wrote. `stack` closes them."""

    def __init__(self, reference: str, stack: contextlib.ExitStack, progress: Progress) -> None:
        self._stack = stack
        self._archive: IO[bytes] | None = None
        self._members: dict[str, tarfile.TarInfo] = {}
        if reference.startswith(SKOPEO_TRANSPORTS) and not os.path.exists(reference):
            self.name, self.tag = reference, ""
            self._folder = self._fetch(reference, progress)
            return
        self.name, self.tag = _split_reference(reference)
        self._folder = Path(self.name)
        if self.name == "-" or not self._folder.is_dir():
            with progress.step(f"reading {self.name}"):
                self._open_archive()

    def _fetch(self, reference: str, progress: Progress) -> Path:
        scratch = self._stack.enter_context(scratch_folder())
        with progress.step(f"fetching {reference}"):
            run_tool(
                *("skopeo", "--override-os=linux", "--override-arch=amd64", "--tmpdir", scratch),
                *("copy", "--quiet", "--remove-signatures", reference, f"oci:{scratch}/layout:x"),
            )
        return scratch / "layout"

    def _open_archive(self) -> None:
        file: IO[bytes] = sys.stdin.buffer
        if self.name != "-":
            file = self._stack.enter_context(self._folder.open("rb"))
        if not file.seekable():
            file = self._in_memory(file)
        if decompressor(blob := whole(file, self.name)):
            with reading(self.name), contextlib.closing(Unpacked(blob)) as unpacked:
                file = self._in_memory(unpacked)
        file.seek(0)
        self._archive = file
        try:
            with reading(self.name):
                for member in members(file):
                    self._members[posixpath.normpath(member.name)] = member
        except Error:
            if self._members:
                raise
            raise Error(f"{self.name} is not a tar archive") from None

    def _in_memory(self, source: IO[bytes] | Unpacked) -> IO[bytes]:
        copy = self._stack.enter_context(memory_file())
        while data := source.read(CHUNK_SIZE):
            copy.write(data)
        copy.flush()
        return copy

    def find(self, path: str) -> Blob | None:
        path = posixpath.normpath(path)
        name = f"{self.name}: {path}"
        if path.startswith(("/", "../")) or "\0" in path:
            raise Error(f"{name} is not inside it")
        if not self._archive:
            if not (self._folder / path).is_file():
                return None
            return whole(self._stack.enter_context((self._folder / path).open("rb")), name)
        member = self._members.get(path)
        # Docker stores a layer that it needs twice as a link.
        if member and (member.issym() or member.islnk()):
            start = posixpath.dirname(path) if member.issym() else ""
            member = self._members.get(posixpath.normpath(posixpath.join(start, member.linkname)))
        if not member or not member.isreg():
            return None
        return Blob(self._archive, member.offset_data, member.size, name)

    def open(self, path: str) -> Blob:
        if blob := self.find(path):
            return blob
        raise Error(f"{self.name} is incomplete: it lacks {path}")


def _split_reference(reference: str) -> tuple[str, str]:
    """A path and a tag, either of which may have colons. The longest path that exists counts."""
    texts = [reference]
    if reference.startswith(OWN_TRANSPORTS):
        texts.insert(os.path.exists(reference), reference.partition(":")[2])
    for text in texts:
        path = text
        while path and path != "-" and not os.path.exists(path):
            path = path.rpartition(":")[0]
        if path:
            return path, text[len(path) + 1 :]
    raise Error(
        f"--oci {reference}: no such file or folder; "
        "for an image from elsewhere write docker://NAME or docker-daemon:NAME:TAG"
    )
