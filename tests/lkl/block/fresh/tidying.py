# SPDX-License-Identifier: GPL-2.0
"""An idle disk tidies itself. That takes over a minute, so only `make check-kills` runs this."""

import time

from support.fresh_disks import DEVICE, Session
from support.image import MIB

SIZE = 32 * MIB
FIO = f"fio --name=job --thread --filename={DEVICE} --direct=1 --size={SIZE} --end_fsync=1"
DIGEST = f"dd if={DEVICE} bs=1M count={SIZE // MIB} iflag=direct status=none | sha1sum"


def test_an_aged_disk_shrinks_to_its_data(root, disk):
    before = disk.allocated
    with Session(root, disk) as run:
        run.do(f"{FIO} --rw=write --bs=1M; {FIO} --rw=randwrite --bs=4k --norandommap --fsync=64")
        expected = run.do(DIGEST)
        assert disk.allocated > before + 1.5 * SIZE
        deadline = time.monotonic() + 300
        while disk.allocated > before + 1.1 * SIZE:
            assert time.monotonic() < deadline
            time.sleep(1)
        assert run.do(DIGEST) == expected
        run.wait().check()
    state = disk.state()
    assert len({(each // 128, state.entry(0, each).side) for each in state.present_blocks()}) == 64
