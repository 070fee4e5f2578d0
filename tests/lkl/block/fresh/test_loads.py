# SPDX-License-Identifier: GPL-2.0
"""Honest hosts: the data comes back, and nonces, memory and the host's file stay within bounds."""

import os
import signal

import pytest
from support.fresh_disks import DEVICE, RawDisk, Session, get, put
from support.fresh_format import BLOCK, ROOT_LEVEL
from support.image import MIB
from support.runtime import run_enclave

GIB = 1 << 30
# `make check-kills` raises it.
STARTS = int(os.environ.get("RKT_IO_KILLS", 8))
FIO = f"""fio --name=job --thread --filename={DEVICE} --direct=1 --ioengine=libaio --iodepth=16 \
    --verify=crc32c --verify_state_save=0 --clocksource=clock_gettime --output=/dev/null"""
CACHE_BYTES = "dmsetup status --noflush | cut -d' ' -f11"
PANIC_ON_WARN = "--sysctl=kernel.panic_on_warn=1"


@pytest.mark.parametrize(
    ("driver", "options"),
    [
        ("", ()),
        ("", ("--host-cache=off", "--sysctl=dev.rkt_io.one_copy_disk=0")),
        ("uring:", ()),
        ("", ("--io=exits",)),
    ],
    ids=["spdk", "spdk with copies", "uring", "host calls"],
)
def test_fio_verifies_and_so_does_the_next_run(root, disk, driver, options):
    job = f"{FIO} --numjobs=2 --size=24M --offset=40M --offset_increment=24M --rw=randwrite"
    job += " --bsrange=4k-1M --fsync=20"
    options = [*disk.options(driver), "--cpus=2", PANIC_ON_WARN, *options]
    script = f"{job} --bsrange=4k-16k --randseed=1 && {job}"
    result = run_enclave(root, "sh", "-c", script, options=options).check()
    assert result.stats["disks"][1]["cipher_driver"].startswith("generic-gcm-")
    run_enclave(root, "sh", "-c", f"{job} --verify_only", options=options).check()
    state = disk.state()
    assert sum(any(state.read(block)) for block in state.present_blocks()) > 40 * MIB // BLOCK


def test_the_cache_keeps_to_a_sixteenth_of_memory(root, key_file, tmp_path):
    """Each write has a leaf of its own, and together they would take 40 MiB."""
    disk = RawDisk.create(tmp_path / "large.img", key_file, 100 * GIB)
    job = f"{FIO} --rw=randwrite --bs=4k --io_size=40M --number_ios=10000 --randrepeat=1"
    watch = f"while sleep 0.02; do {CACHE_BYTES}; done & {job} || echo failed; kill $!"
    with Session(root, disk, "--memory=256M", "--cpus=2", PANIC_ON_WARN) as run:
        sizes = list(map(int, run.do(watch, 300).split()))
        assert 256 * MIB / 64 < max(sizes) <= 256 * MIB / 16
        run.do(put(0, "last"))
        run.send_signal(signal.SIGKILL)
        run.wait()
    with Session(root, disk, "--memory=256M") as run:
        assert run.do(f"{job} --verify_only || echo failed; {get(0)}", 300) == "last\n"


def test_a_journal_from_a_larger_enclave_is_replayed(root, key_file, tmp_path):
    disk = RawDisk.create(tmp_path / "large.img", key_file, 100 * GIB)
    job = f"{FIO} --rw=randwrite --bs=4k --number_ios=3000 --randrepeat=1"
    with Session(root, disk, "--memory=1G") as run:
        assert run.do(f"{job} --fsync=100 --do_verify=0 || echo failed; {put(0, 'last')}") == ""
        run.send_signal(signal.SIGKILL)
        run.wait()
    assert disk.state().record_count >= 30
    with Session(root, disk, "--memory=256M") as run:
        assert run.do(f"{put(1, 'more')} {job} --verify_only || echo failed; {get(0)}") == "last\n"


def test_large_reads_make_a_busy_disk_tidy(root, disk):
    fio = f"fio --name=job --thread --filename={DEVICE} --direct=1 --size=4M --output=/dev/null"
    digest = f"dd if={DEVICE} bs=128k count=32 iflag=direct status=none | sha1sum"

    def stretches():
        state = disk.state()
        return len({(each // 128, state.entry(0, each).side) for each in state.present_blocks()})

    with Session(root, disk, PANIC_ON_WARN) as run:
        run.do(f"{fio} --rw=write --end_fsync=1")
        expected = run.do(f"{fio} --rw=randwrite --norandommap --fsync=32 --end_fsync=1; {digest}")
        assert stretches() == 16
        # Far fewer than it takes for a leaf to grow cold.
        for _ in range(50):
            assert run.do(f"{digest}; sleep 0.1") == expected
            if stretches() == 8:
                break
        assert stretches() == 8 and run.do(digest) == expected


def test_what_is_discarded_reads_as_zeroes_and_goes_back_to_the_host(root, disk, driver):
    before = disk.allocated
    fill = f"dd if=/dev/urandom of={DEVICE} bs=1M count=16 oflag=direct conv=fsync status=none"
    run_enclave(root, "sh", "-ec", f"{fill}; {fill}", options=disk.options(driver)).check()
    assert disk.allocated >= before + 32 * MIB
    script = f"blkdiscard -o {BLOCK} {DEVICE}; {put(2, 'kept')}{get(1, 2, 3)}"
    result = run_enclave(root, "sh", "-ec", script, options=disk.options(driver)).check()
    assert result.stdout == "\nkept\n\n"
    assert list(disk.state().present_blocks()) == [0, 2]
    assert disk.allocated < before + MIB


def test_no_nonce_repeats_however_often_one_copy_is_started(root, empty, tmp_path):
    """Each run does the very same, to the very same bytes."""
    script = put(0, "text") + put(1, "text")
    nonces, salts = [], set()
    for _ in range(STARTS):
        disk = empty.copy(tmp_path / "disk.img")
        run_enclave(root, "sh", "-ec", script, options=[*disk.options(), "--cpus=2"]).check()
        state = disk.state()
        entries = [state.entry(0, 1), *(state.entry(level, 0) for level in range(ROOT_LEVEL + 1))]
        entries += state.seals
        assert salts.isdisjoint(each.salt for each in entries)
        salts.update(each.salt for each in entries)
        nonces += [(each.salt, each.counter) for each in entries]
    assert len(set(nonces)) == len(nonces) == 8 * STARTS
