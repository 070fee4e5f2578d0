# SPDX-License-Identifier: GPL-2.0
"""Writes an image as an OCI archive. Nothing in it depends on the time, the user or the umask."""

import contextlib
import gzip
import hashlib
import io
import json
import posixpath
import re
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ..values import BadValue

MEDIA_TYPE = "application/vnd.oci.image."
COMPRESSION = 6
PIECE_SIZE = 1 << 20
# The grammar of the distribution project's references, without digests.
PATH_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
REFERENCE = re.compile(
    rf"(?:(localhost(?::\d+)?|[a-zA-Z0-9-]+(?:(?:\.[a-zA-Z0-9-]+)+(?::\d+)?|:\d+))/)?"
    rf"({PATH_PART}(?:/{PATH_PART})*)(?::(\w[\w.-]{{0,127}}))?",
    re.ASCII,
)
MAX_REFERENCE_SIZE = 255


def parse_reference(text: str) -> str:
    """In full. Without a registry it is localhost's, as Podman has it."""
    found = len(text) <= MAX_REFERENCE_SIZE and REFERENCE.fullmatch(text.strip())
    if not found:
        raise BadValue(f"{text!r} is not [REGISTRY/]NAME[:TAG], with NAME in lower case")
    return f"{found[1] or 'localhost'}/{found[2]}:{found[3] or 'latest'}"


@dataclass(frozen=True)
class File:
    source: Path
    mode: int = 0o444
    xattrs: Mapping[str, bytes] = field(default_factory=dict)


# By their absolute paths in the image.
Layer = Mapping[str, File]


class Hashing(io.RawIOBase):
    def __init__(self, sink: Callable[[bytes], object]) -> None:
        self._sink, self._hash = sink, hashlib.sha256()

    def write(self, data: Any) -> int:
        self._hash.update(data)
        self._sink(data)
        return len(data)

    @property
    def digest(self) -> str:
        return f"sha256:{self._hash.hexdigest()}"


def add_entry(tar: tarfile.TarFile, name: str, file: IO[bytes] | None, mode: int = 0o444) -> None:
    tar.addfile(entry_for(name, file, mode), file)


def entry_for(name: str, file: IO[bytes] | None, mode: int) -> tarfile.TarInfo:
    """A folder's, without a file."""
    entry = tarfile.TarInfo(name.lstrip("/"))
    entry.mode, entry.type = mode, tarfile.REGTYPE if file else tarfile.DIRTYPE
    if file:
        entry.size = file.seek(0, io.SEEK_END)
        file.seek(0)
    return entry


def open_tar(sink: Any) -> tarfile.TarFile:
    tar = tarfile.open(fileobj=sink, mode="w|", format=tarfile.PAX_FORMAT, bufsize=PIECE_SIZE)  # noqa: SIM115
    tar.copybufsize = PIECE_SIZE  # type: ignore[attr-defined]
    return tar


def pack_layer(layer: Layer, sink: IO[bytes], advance: Callable[[int], None]) -> tuple[str, str]:
    """Returns the digests of what it wrote, and of the tar inside that."""
    outer = Hashing(sink.write)
    with gzip.GzipFile("", "wb", COMPRESSION, outer, mtime=0) as packer:
        inner = Hashing(lambda data: advance(packer.write(data)))
        with open_tar(inner) as tar:
            folders = {str(each) for path in layer for each in Path(path).parents} - {"/"}
            for folder in sorted(folders):
                add_entry(tar, folder, None, 0o755)
            for path, file in sorted(layer.items()):
                with file.source.open("rb") as source:
                    entry = entry_for(path, source, file.mode)
                    entry.pax_headers = {
                        f"SCHILY.xattr.{name}": value.decode(errors="surrogateescape")
                        for name, value in file.xattrs.items()
                    }
                    tar.addfile(entry, source)
    return outer.digest, inner.digest


def as_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), sort_keys=True).encode()


def blob_path(digest: str) -> str:
    return posixpath.join("blobs", *digest.split(":"))


class Archive:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        for folder in ("blobs", "blobs/sha256"):
            add_entry(tar, folder, None, 0o755)

    def add_file(self, name: str, value: object) -> None:
        add_entry(self._tar, name, io.BytesIO(as_json(value)))

    def add_blob(self, kind: str, digest: str, file: IO[bytes]) -> dict[str, Any]:
        """Returns its descriptor."""
        add_entry(self._tar, blob_path(digest), file)
        return {"mediaType": MEDIA_TYPE + kind, "digest": digest, "size": file.tell()}

    def add_document(self, kind: str, value: object) -> dict[str, Any]:
        data = as_json(value)
        return self.add_blob(kind, f"sha256:{hashlib.sha256(data).hexdigest()}", io.BytesIO(data))


def write_image(
    sink: IO[bytes],
    reference: str,
    layers: Sequence[Layer],
    settings: Mapping[str, Any],
    scratch: Path,
    advance: Callable[[int], None],
) -> str:
    """Returns the manifest's digest. A layer waits in the folder `scratch` for its own."""
    with contextlib.closing(open_tar(sink)) as tar:
        archive, blobs, contents = Archive(tar), [], []
        for layer in layers:
            with tempfile.TemporaryFile(dir=scratch) as packed:
                digest, content = pack_layer(layer, packed, advance)
                blobs.append(archive.add_blob("layer.v1.tar+gzip", digest, packed))
                contents.append(content)
        platform = {"architecture": "amd64", "os": "linux"}
        config = archive.add_document(
            "config.v1+json",
            platform | {"config": settings, "rootfs": {"type": "layers", "diff_ids": contents}},
        )
        start = {"schemaVersion": 2, "mediaType": f"{MEDIA_TYPE}manifest.v1+json"}
        manifest = archive.add_document(
            "manifest.v1+json", start | {"config": config, "layers": blobs}
        )
        names = ("org.opencontainers.image.ref.name", "io.containerd.image.name")
        manifest |= {"platform": platform, "annotations": dict.fromkeys(names, reference)}
        archive.add_file("oci-layout", {"imageLayoutVersion": "1.0.0"})
        archive.add_file("index.json", {"schemaVersion": 2, "manifests": [manifest]})
        # For `docker load`.
        paths = [blob_path(each["digest"]) for each in (config, *blobs)]
        archive.add_file(
            "manifest.json", [{"Config": paths[0], "RepoTags": [reference], "Layers": paths[1:]}]
        )
    return str(manifest["digest"])
