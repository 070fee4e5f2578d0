# SPDX-License-Identifier: GPL-2.0
"""A stored disk of the format's first version, from a run that was killed. Never make it anew.

To let it compress, zeroes were put over the key slots that are not in use.
"""

import lzma
from pathlib import Path

from rkt_io.images.protection.encryption import read_volume_key
from support.fresh_disks import RawDisk, Session, get, put

STORED = Path(__file__).with_name("version-1")
# Block 1 was written again and not synced. The journal discards block 2.
CONTENTS = {0: "other-side", 1: "tree", 3: "newest", 128: "second-leaf", 16384: "journal"}
CONTENTS[33279] = "last"


def test_both_readers_open_it_whole(root, tmp_path):
    (image := tmp_path / "disk.img").write_bytes(
        lzma.decompress((STORED / "disk.img.xz").read_bytes())
    )
    disk = RawDisk(image, STORED / "key", read_volume_key(image, (STORED / "key").read_bytes()))

    def contents():
        state = disk.state()
        return {each: state.read(each).rstrip(b"\0").decode() for each in state.present_blocks()}

    assert contents() == CONTENTS and disk.state().record_count == 2
    with Session(root, disk) as run:
        assert run.do(get(2, *CONTENTS)).splitlines() == ["", *CONTENTS.values()]
        run.wait(stdin=put(4, "new").encode()).check()
    assert contents() == CONTENTS | {4: "new"}
