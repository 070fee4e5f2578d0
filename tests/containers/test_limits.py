# SPDX-License-Identifier: GPL-2.0
"""A run fits itself to its cgroups. Files in a mount namespace of the test's own play them."""

import re
import time
from pathlib import Path

import pytest
from support.attesting import sign, signed_command
from support.launching import assert_one_line, command
from support.process import Process, family, run

MIB = 1 << 20
# The loader sees itself in /parent/own, in the version that the first argument names.
IN_CGROUP = """
mount -t tmpfs tmpfs /sys/fs/cgroup
printf "$0" > /sys/fs/cgroup/.self
mount --bind /sys/fs/cgroup/.self /proc/$$/cgroup
while [ "$1" != -- ]; do
    mkdir -p "/sys/fs/cgroup/$(dirname $1)"; echo "$2" > "/sys/fs/cgroup/$1"; shift 2
done
shift; exec "$@"
"""
UNIFIED = "0::/parent/own\\n"
HYBRID = "5:cpu,cpuacct:/parent/own\\n4:memory:/parent/own\\n0::/\\n"


def limited(files, words, version=UNIFIED):
    pairs = [str(each) for pair in files.items() for each in pair]
    return ["unshare", "-Urm", "sh", "-ec", IN_CGROUP, version, *pairs, "--", *words]


def fitted(image, files, *options, version=UNIFIED):
    """Its CPUs and MiB."""
    words = command(image, "true", options=("--verbose", *options))
    found = re.search(r"with (\d+) CPUs and (\d+) MiB", run(*limited(files, words, version)).stderr)
    return int(found[1]), int(found[2])


@pytest.mark.parametrize(
    ("files", "least", "most"),
    [
        ({"parent/own/memory.max": 512 * MIB}, 400, 448),
        ({"parent/own/memory.max": 4096 * MIB}, 3900, 4032),
        ({"parent/own/memory.max": "max", "parent/memory.max": 512 * MIB}, 400, 448),
        ({"parent/own/memory.max": 4096 * MIB, "memory.max": 512 * MIB}, 400, 448),
        # That is for others too.
        ({"parent/own/memory.max": "max", "parent/memory.max": 4096 * MIB}, 2048, 2048),
        # A container that has only its own cgroup mounted.
        ({"memory.max": 4096 * MIB}, 3900, 4032),
    ],
)
def test_memory(image, files, least, most):
    assert least <= fitted(image, files)[1] <= most


def test_version_1(image):
    files = {"memory/parent/own/memory.limit_in_bytes": 512 * MIB}
    assert 400 <= fitted(image, files, version=HYBRID)[1] <= 448
    files = {"memory/parent/own/memory.limit_in_bytes": 2**63 - 4096}
    assert fitted(image, files, version=HYBRID)[1] == 2048


def test_flags_beat_the_limits(image):
    files = {"parent/own/memory.max": 512 * MIB, "parent/own/cpu.max": "50000 100000"}
    assert fitted(image, files, "--cpus=3", "--memory=1G") == (3, 1024)
    assert fitted(image, files)[0] == 1


def test_what_cannot_fit_says_so(site, image, tmp_path):
    files = {"parent/own/memory.max": 100 * MIB}
    assert_one_line(run(*limited(files, command(image, "true"))), "its cgroup allows 100")
    text = f'program = "true"\nmemory = "256M"\nroot.verity = "{site.root_hash}"'
    words = signed_command(sign(tmp_path, text), site.root)
    result = run(*limited({"parent/own/memory.max": 256 * MIB}, words))
    assert_one_line(result, "app.signed needs 328 MiB", "allows 256")
    run(*limited({"parent/own/memory.max": 328 * MIB}, words)).check()


def test_an_idle_run_sleeps(image, namespace):
    """A thread that spun would always be found running."""
    words = command(image, "sh", "-c", "echo ready; read line", options=("--net=user", "--cpus=2"))
    with Process(namespace.command(*words)) as enclave:
        enclave.wait_for("ready")
        running = 0
        for _ in range(100):
            time.sleep(0.01)
            threads = [
                each for pid in family(enclave.pid) for each in Path(f"/proc/{pid}/task").iterdir()
            ]
            running += any(") R " in (each / "stat").read_text() for each in threads)
    assert running < 50
