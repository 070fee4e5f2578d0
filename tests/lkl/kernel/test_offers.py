# SPDX-License-Identifier: GPL-2.0
"""What programs probe for, where a host cannot stand for Linux. test_linux.py compares the rest."""

import re
from pathlib import Path

import pytest
from support import built
from support.runtime import REPOSITORY, run_enclave

OFFERS = "/bin/offers-glibc"


@pytest.mark.parametrize(
    "case", ["kcmp_tells_files_apart", "key_rings_hold_keys", "leases_break_in_time"]
)
def test_offered(image, case):
    run_enclave(image, OFFERS, case).check()


@pytest.mark.parametrize("root", [[], ["--read-only"], ["--ephemeral"]])
def test_any_user_makes_a_sandbox_on_any_root(image, root):
    options = [*root, "--user", "1000", "--workdir", "/tmp"]
    result = run_enclave(image, OFFERS, "sandbox_in_a_user_namespace", options=options).check()
    assert "process 1 of 7:8" in result.stdout


@pytest.mark.parametrize(
    ("sysctl", "result"), [([], 0), (["--sysctl", "net.ipv4.ip_unprivileged_port_start=1024"], -13)]
)
def test_any_user_binds_low_ports_unless_told_otherwise(image, sysctl, result):
    ran = run_enclave(image, OFFERS, "low_port_and_ping", options=["--user", "1000", *sysctl])
    assert ran.check().stdout.endswith(f" = {result}\n")


def test_the_caches_are_the_hosts(image):
    names = ("level", "type", "size", "coherency_line_size", "ways_of_associativity")
    folders = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
    files = [folder / name for folder in folders for name in names]
    assert files
    assert run_enclave(image, "cat", *files).check().stdout == "".join(map(Path.read_text, files))


def test_the_reference_names_each_call_that_is_left_out(image):
    header = built("linux/out/arch/lkl/include/generated/uapi/asm/unistd_64.h").read_text()
    names = {number: name for name, number in re.findall(r"define __NR_(\w+) (\d+)", header)}
    assert names["463"] == "syscalls", "CALL_COUNT in offers.c is out of date"
    refused = run_enclave(image, OFFERS, "calls_left_out", timeout=120).check().stdout.split()
    page = (REPOSITORY / "docs/reference/compatibility.md").read_text()
    section = page.partition("## System calls that are left out")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \| \w.* \|$", section, re.M)
    listed = re.findall(r"`(\w+)`", " ".join(cells))
    assert sorted(listed) == sorted(names[number] for number in refused if number in names)
