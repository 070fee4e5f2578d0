# SPDX-License-Identifier: GPL-2.0
"""Debian's own programs that fork, or share mappings of files, with their default settings."""

import json
import textwrap

import pytest
from support.image import check_image, copy_image, create_image
from support.runtime import run_enclave

PROGRAMS = ["bash", "busybox", "fio", "redis-server", "redis-cli"]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    path = tmp_path_factory.mktemp("software") / "base.img"
    return create_image(path, PROGRAMS, free_size=128 << 20)


@pytest.fixture
def disk(base, tmp_path):
    return copy_image(base, tmp_path / "disk.img")


def shell(disk, script):
    arguments = ("bash", "-ec", textwrap.dedent(script))
    result = run_enclave(disk, *arguments, options=["--cpus", "2"], timeout=120).check()
    check_image(disk)
    return result.stdout


@pytest.mark.parametrize("engine", ["psync", "libaio", "io_uring", "mmap"])
def test_fio_in_processes(disk, engine):
    options = "--numjobs=2 --size=8m --bs=16k --rw=randwrite --verify=crc32c --output-format=json"
    direct = "" if engine == "mmap" else "--direct=1"
    jobs = json.loads(shell(disk, f"fio --name=j --ioengine={engine} {direct} {options}"))["jobs"]
    assert [(job["error"], job["read"]["io_bytes"]) for job in jobs] == [(0, 8 << 20)] * 2


def test_redis_saves_a_snapshot_in_the_background(disk):
    script = """
        start() { redis-server --daemonize yes --save '' --enable-debug-command yes > /dev/null
                  until redis-cli dbsize 2>&1 | grep -q '^[0-9]'; do sleep 0.05; done; }
        start
        redis-cli debug populate 50000 > /dev/null
        printf 'set n 0\\nbgsave\\n' | redis-cli > /dev/null
        redis-cli -r 200 incr n | tail -n 1
        until redis-cli info persistence | grep -q 'rdb_bgsave_in_progress:0'; do sleep 0.05; done
        redis-cli shutdown nosave
        start
        redis-cli dbsize
        redis-cli get n
    """
    assert shell(disk, script).split() == ["200", "50001", "0"]
