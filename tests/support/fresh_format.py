# SPDX-License-Identifier: GPL-2.0
"""A second reader of fresh disks, which shares no code: it follows the format's specification."""

import hmac
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from rkt_io.images.protection.encryption import HEADER_SIZE, read_volume_key

BLOCK = 4096
SUPERBLOCKS, JOURNAL, RECORDS = (0, 128), 256, 2048
ROOT_LEVEL = 5


@dataclass(frozen=True)
class Entry:
    tag: bytes
    salt: bytes
    counter: int
    side: int
    is_present: bool

    @classmethod
    def at(cls, data: bytes, offset: int) -> "Entry":
        tag, salt, word = struct.unpack_from("<16s12sI", data, offset)
        return cls(tag, salt, word % (1 << 30), word >> 30 & 1, bool(word >> 31))


def place_of(level: int, index: int, side: int) -> int:
    start = 2304 + (index << 7 * level) // 16384 * 33056
    if level == 0:
        return start + 288 + 16384 * side + index % 16384
    return start + (128 * side + index % 128 if level == 1 else 256 + 2 * (level - 2) + side)


def offset_of(place: int) -> int:
    return HEADER_SIZE + place * BLOCK


def flip(image: Path, place: int, offset: int = 100) -> None:
    """Changes one bit, as a host may."""
    with image.open("r+b", buffering=0) as file:
        (byte,) = os.pread(file.fileno(), 1, offset_of(place) + offset)
        os.pwrite(file.fileno(), bytes([byte ^ 1]), offset_of(place) + offset)


class FreshDisk:
    """The state that recovery reaches. What fails its check raises InvalidTag."""

    def __init__(self, image: Path, key_file: Path, volume_key: bytes | None = None) -> None:
        self._image = image
        self.volume_key = volume_key or read_volume_key(image, key_file.read_bytes())
        self._ciphers: dict[bytes, AESGCM] = {}
        self._nodes: dict[tuple[int, int], bytes] = {}
        self._changes: dict[int, Entry] = {}
        # Those of the superblock and the journal.
        self.seals: list[Entry] = []
        self.record_count = 0
        self._read_superblock()
        self._replay()

    def stored(self, place: int) -> bytes:
        with self._image.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), BLOCK, offset_of(place))

    def _open(
        self, entry: Entry, data: bytes, kind: int, level: int, index: int, epoch: bytes = b""
    ) -> bytes:
        if entry.salt not in self._ciphers:
            self._ciphers[entry.salt] = AESGCM(hmac.digest(self.volume_key, entry.salt, "sha256"))
        label = struct.pack("<BB6xQ16s", kind, level, index, epoch)
        nonce = struct.pack("<I8x", entry.counter)
        return self._ciphers[entry.salt].decrypt(nonce, data + entry.tag, label)

    def _read_superblock(self) -> None:
        found = []
        for copy in map(self.stored, SUPERBLOCKS):
            magic, version, blocks = struct.unpack_from("<8sQQ", copy)
            seal = Entry.at(copy, 32)
            try:
                body = self._open(seal, copy[64:144], 2, version, blocks)
            except InvalidTag:
                continue
            if (magic, version) == (b"rktfresh", 1):
                found.append((struct.unpack_from("<QQ16s16s", body), body, blocks, seal))
        if not found:
            raise InvalidTag
        fields, body, self.blocks, seal = max(found, key=lambda each: each[0])
        self.generation, self.commit, self.run, self._epoch = fields
        self._root = Entry.at(body, 48)
        self.seals.append(seal)

    def _replay(self) -> None:
        commits: list[tuple[dict[int, Entry], int]] = []
        changes: dict[int, Entry] = {}
        for position in range(RECORDS):
            record = self.stored(JOURNAL + position)
            try:
                body = self._open(Entry.at(record, 0), record[32:], 1, 0, position, self._epoch)
            except InvalidTag:
                break
            self.seals.append(Entry.at(record, 0))
            commit, count, is_last = struct.unpack_from("<QII", body)
            assert commit == self.commit + len(commits) + 1
            for at in range(16, 16 + 40 * count, 40):
                changes[int.from_bytes(body[at : at + 8], "little")] = Entry.at(body, at + 8)
            if is_last:
                commits.append((changes, position + 1))
                changes = {}
        try:
            for block, entry in commits[-1][0].items() if commits else ():
                self._contents(0, block, entry)
        except InvalidTag:
            commits.pop()
        for changes, self.record_count in commits:
            self._changes |= changes
        self.commit += len(commits)

    def _contents(self, level: int, index: int, entry: Entry) -> bytes:
        if not entry.is_present:
            return bytes(BLOCK)
        return self._open(entry, self.stored(place_of(level, index, entry.side)), 0, level, index)

    def entry(self, level: int, index: int) -> Entry:
        if level == ROOT_LEVEL:
            return self._root
        if level == 0 and index in self._changes:
            return self._changes[index]
        parent = (level + 1, index // 128)
        if parent not in self._nodes:
            self._nodes[parent] = self._contents(*parent, self.entry(*parent))
        return Entry.at(self._nodes[parent], index % 128 * 32)

    def place(self, level: int, index: int) -> int:
        return place_of(level, index, self.entry(level, index).side)

    def read(self, block: int) -> bytes:
        return self._contents(0, block, self.entry(0, block))

    def present_blocks(self) -> Iterator[int]:
        changed = {block // 128 for block in self._changes}
        for leaf in range(-(-self.blocks // 128)):
            if leaf in changed or self.entry(1, leaf).is_present:
                blocks = range(128 * leaf, 128 * leaf + 128)
                yield from (block for block in blocks if self.entry(0, block).is_present)

    def find(self, start: bytes) -> int:
        """The first block that starts like this."""
        return next(each for each in self.present_blocks() if self.read(each).startswith(start))

    def decrypt_to(self, plain: Path) -> Path:
        with plain.open("wb") as file:
            file.truncate(self.blocks * BLOCK)
            for block in self.present_blocks():
                os.pwrite(file.fileno(), self.read(block), block * BLOCK)
        return plain
