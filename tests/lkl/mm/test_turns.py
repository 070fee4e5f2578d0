# SPDX-License-Identifier: GPL-2.0
"""Processes that take turns never see each other's memory, and hold up nobody else."""

import re

import pytest
from support import program, source
from support.process import run
from support.runtime import run_enclave

OPERATIONS = set(re.findall(r"OPERATION\((\w+), \d+\)", source("family_model").read_text()))
# Pages are protected after one change of turn, and even by the fork.
RESTLESS = ["--sysctl", "dev.rkt_io.turn_patience=1"]
PROTECTING = [*RESTLESS, "--sysctl", "dev.rkt_io.fork_copies=0"]
THRESHOLDS = {"default": [], "restless": RESTLESS, "protecting": PROTECTING}
STEPS = 1000


def operations_done(result):
    return set(result.check().stdout.split()[::2])


def run_model(image, seed, options, *, variant="glibc", steps=STEPS, can_fault=True):
    command = [f"family_model-{variant}", str(seed), str(steps)]
    command += [] if can_fault else ["no-faults"]
    result = run_enclave(image, *command, options=options, timeout=200)
    assert operations_done(result) == OPERATIONS - (set() if can_fault else {"fault"})
    assert result.stderr == ""
    assert result.stats["turns"] > steps / 4


def test_model_is_true_of_linux(tmp_path):
    assert (
        operations_done(run(program("family_model"), "1", str(STEPS), cwd=tmp_path)) == OPERATIONS
    )


@pytest.mark.parametrize("cpus", ["1", "2", "4"])
@pytest.mark.parametrize("thresholds", THRESHOLDS)
def test_family_agrees_with_a_model(image, thresholds, cpus):
    seed = 10 * list(THRESHOLDS).index(thresholds) + int(cpus)
    run_model(image, seed, ["--cpus", cpus, *THRESHOLDS[thresholds]])


@pytest.mark.parametrize("cpus", ["1", "2"])
def test_protecting_waits_for_a_direct_read(image, cpus):
    command = ("protect_pinned-glibc", "direct_read_is_waited_for")
    run_enclave(image, *command, options=["--cpus", cpus]).check()


@pytest.mark.parametrize("outcome", ["becomes_read_only", "cannot_be_closed"])
def test_protecting_a_page_in_a_pipe(image, outcome):
    run_enclave(image, "protect_pinned-glibc", f"page_in_a_pipe_{outcome}").check()


@pytest.mark.parametrize("variant", ["musl", "glibc-nopie"])
def test_other_families_agree_with_a_model(image, variant):
    run_model(image, 5, ["--cpus", "2", *PROTECTING], variant=variant)


@pytest.mark.parametrize("cpus", ["1", "2", "4"])
def test_family_agrees_with_a_model_in_a_storm_of_exits(image, monkeypatch, cpus):
    monkeypatch.setenv("RKT_IO_EMULATOR", "strict,storm")
    run_model(image, 6, ["--sgx", "emulated", "--cpus", cpus, *PROTECTING], steps=300)


def test_family_agrees_with_a_model_on_sgx1(image, monkeypatch):
    monkeypatch.setenv("RKT_IO_EMULATOR", "sgx1,strict")
    options = ["--sgx", "emulated", "--cpus", "2", "--memory", "512M", *PROTECTING]
    run_model(image, 7, options, steps=300, can_fault=False)


@pytest.mark.parametrize("thresholds", ["default", "protecting"])
def test_reading_a_process_changes_no_turn(image, thresholds):
    options = THRESHOLDS[thresholds]
    run_enclave(image, "/bin/relatives-glibc", "readers_change_no_turn", options=options).check()


@pytest.mark.parametrize(("cpus", "thresholds"), [("1", "default"), ("2", "protecting")])
@pytest.mark.parametrize("peer", ["glibc-nopie", "glibc-static"])
def test_programs_at_the_same_address_talk(image, peer, cpus, thresholds):
    options = ["--cpus", cpus, "-e", f"PEER=/bin/relatives-{peer}", *THRESHOLDS[thresholds]]
    result = run_enclave(image, "relatives-glibc-nopie", "two_programs_talk", options=options)
    assert result.check().stdout == "reap(peer) = 0\n"
    assert result.stats["turns"] >= 500


def test_strangers_do_not_wait_for_a_family(image):
    """A lock through each copy gives about 10%. So may a busy host, but not in every run."""
    command = ("/bin/relatives-glibc", "strangers_do_not_wait")
    runs = (run_enclave(image, *command, options=["--cpus", "2"]) for _ in range(5))
    assert any(int(result.check().stdout) > 33 for result in runs)
