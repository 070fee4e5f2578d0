# SPDX-License-Identifier: GPL-2.0
"""lscpu, hwloc and libnuma see the CPUs, their caches and one node."""

import re

from software.driving import shell

TREE = "topology"
MACHINE = ["--cpus", "3", "--memory", "512M"]


def test_lscpu_and_hwloc(disk):
    script = "lscpu; lstopo-no-graphics --of synthetic"
    result = shell(disk, script, options=MACHINE)
    assert not result.stderr
    assert re.search(r"L1d cache: .*\(3 instances\)", result.stdout)
    assert re.search(r"NUMA node0 CPU\(s\): +0-2\n", result.stdout)
    assert re.search(r"NUMANode.* L2Cache:3.* Core:1 PU:1", result.stdout)


def test_numactl(disk):
    script = "numactl --hardware; numactl --interleave=all --cpunodebind=0 numactl --show"
    result = shell(disk, f"{script}; ! numactl --membind=1 true 2>/dev/null", options=MACHINE)
    assert not result.stderr
    for line in ("available: 1 nodes (0)", "node 0 cpus: 0 1 2", "policy: interleave"):
        assert line in result.stdout.splitlines()
    assert 256 < int(re.search(r"node 0 size: (\d+) MB", result.stdout)[1]) <= 512
