# SPDX-License-Identifier: GPL-2.0
"""The same binaries do the same natively and in the enclave. See programs/cases.h."""

import functools
import time

import pytest
from support import LIBCS, program
from support.cases import by_case, cases
from support.image import check_image, copy_image
from support.process import run
from support.runtime import run_enclave

# Each libc on one CPU and on several. More CPUs than cores is slow, but must be correct.
FEW = [("glibc", 1), ("musl", 2)]
MANY = [*FEW, ("musl", 1), ("glibc", 2), ("glibc", 8)]
MACHINES = {
    "addresses": FEW,
    "calls": MANY,
    "churn": [*FEW, ("glibc", 4)],
    "clocks": [*FEW, ("glibc", 8)],
    "failed_copies": [*FEW, ("glibc", 2)],
    "files": [*FEW, ("glibc", 8)],
    "forks": MANY,
    "mapped": FEW,
    "memory": [*FEW, ("glibc", 8)],
    "notices": FEW,
    "offers": FEW,
    "pages": [*FEW, ("glibc", 8)],
    "processes": [*FEW, ("glibc", 8)],
    "proc": FEW,
    "registered": FEW,
    "relatives": FEW,
    "resident": FEW,
    "returns": [("glibc", 1), ("glibc", 2)],
    "reuse": FEW,
    "shared": [*FEW, ("glibc", 8)],
    "signals": MANY,
    "splices": FEW,
    "threads": [*MANY, ("glibc", 64)],
    "tracing": FEW,
    "vectors": FEW,
}


@pytest.fixture(scope="module")
def natively(tmp_path_factory):
    @functools.cache
    def outputs(name, libc):
        folder = tmp_path_factory.mktemp("native")
        return by_case(run(program(name, libc), cwd=folder, timeout=120).check().stdout)

    return outputs


@pytest.fixture(scope="module")
def in_enclave(base_image, tmp_path_factory):
    """One run serves all the cases of a program, and a run that fails is not tried again."""
    image = tmp_path_factory.mktemp("enclave") / "disk.img"

    @functools.cache
    def attempt(name, libc, cpus):
        try:
            options = ["--cpus", str(cpus)]
            copy_image(base_image, image)
            result = run_enclave(image, f"/bin/{name}-{libc}", options=options, timeout=120).check()
            check_image(image)
        except Exception as error:
            return error
        return by_case(result.stdout)

    def outputs(*arguments):
        if isinstance(outcome := attempt(*arguments), Exception):
            pytest.fail(str(outcome), pytrace=False)
        return outcome

    return outputs


@pytest.mark.parametrize(
    ("name", "libc", "cpus", "case"),
    [
        (name, libc, cpus, case)
        for name, machines in MACHINES.items()
        for libc, cpus in machines
        for case in cases(name)
    ],
)
def test_same_as_native(natively, in_enclave, name, libc, cpus, case):
    expected = natively(name, libc)[case]
    assert expected.endswith("ended with 0\n")
    assert in_enclave(name, libc, cpus)[case] == expected


@pytest.mark.parametrize("name", ["calls", "signals"])
def test_same_under_a_storm_of_exits(natively, image, monkeypatch, name):
    monkeypatch.setenv("RKT_IO_EMULATOR", "strict,storm")
    options = ["--sgx", "emulated", "--cpus", "2"]
    result = run_enclave(image, f"/bin/{name}-glibc", options=options, timeout=120).check()
    assert by_case(result.stdout) == natively(name, "glibc")


@pytest.mark.parametrize("cpus", ["1", "2"])
@pytest.mark.parametrize("name", ["forks", "registered", "reuse"])
def test_programs_with_the_same_fixed_address(image, name, cpus):
    """Each case is spawned by, and runs beside, another copy of the program."""
    expected = run(program(name, "glibc-nopie"), cwd=image.parent, timeout=120).check()
    result = run_enclave(image, f"/bin/{name}-glibc-nopie", options=["--cpus", cpus], timeout=120)
    assert result.check().stdout == expected.stdout


def test_no_more_is_mapped_than_a_ring_has(image):
    run_enclave(image, "/bin/registered-glibc", "no_more_is_mapped_than_a_ring_has").check()


def test_exec_over_pages_that_cannot_make_way_fails_and_returns(image):
    run_enclave(image, "/bin/registered-glibc", "rings_at_a_fixed_address").check()


@pytest.mark.parametrize("case", ["program_is_loaded", "exec_starts_afresh"])
@pytest.mark.parametrize(
    "variant", ["glibc-nopie", "glibc-static", "glibc-static-pie", "musl-static"]
)
def test_kinds_of_executable(image, variant, case):
    expected = run(program("processes", variant), case).check()
    assert run_enclave(image, f"/bin/processes-{variant}", case).check().stdout == expected.stdout


def test_reads_of_a_dead_child_land_nowhere(image):
    case = "reads_of_a_dead_child_land_nowhere"
    run_enclave(image, "/bin/forks-glibc", case, options=["--host-cache", "off"]).check()


@pytest.mark.parametrize(
    "case", ["fork_without_room", "chain_of_forks", "relatives_share_equal_pages"]
)
def test_forks_in_little_memory(image, case):
    run_enclave(image, "/bin/forks-glibc", case, options=["--memory", "128M"]).check()


@pytest.mark.parametrize("cpus", ["1", "4"])
@pytest.mark.parametrize("case", cases("greedy"))
def test_one_kill_for_memory_does_not_hold_up_the_next(image, case, cpus):
    options = ["--memory", "128M", "--cpus", cpus]
    result = run_enclave(image, "/bin/greedy-glibc", case, options=options).check()
    assert "--memory" in result.stderr
    check_image(image)


def test_least_signal_stack_is_one_frame(image):
    run_enclave(image, "/bin/signals-glibc", "least_stack_is_one_frame").check()


def test_proc_shows_where_a_task_sleeps(image):
    script = "sleep 60 & until grep nanosleep /proc/$!/stack; do usleep 1000; done"
    assert "hrtimer_nanosleep" in run_enclave(image, "/bin/sh", "-c", script).check().stdout


def test_sockets_cannot_be_mapped(image):
    run_enclave(image, "/bin/pages-glibc", "sockets_cannot_be_mapped").check()


@pytest.mark.parametrize("case", ["sealed_file_maps_read_only", "full_tmpfs"])
def test_files_in_memory(image, case):
    run_enclave(image, "/bin/shared-glibc", case).check()


def test_freed_memory_is_used_again(image):
    run_enclave(image, "/bin/memory-glibc", "recycle", options=["--memory", "128M"]).check()


@pytest.mark.parametrize("libc", LIBCS)
def test_clocks_tell_the_hosts_time_without_system_calls(image, libc):
    before = time.time()
    result = run_enclave(image, f"/bin/clocks-{libc}", "read_clocks").check()
    assert before - 1 < int(result.stdout) / 1e9 < time.time() + 1
    assert result.stats["syscalls"] < 200


@pytest.mark.parametrize("name", ["threads", "files", "processes"])
def test_stock_musl_program_never_traps(image, name):
    stats = run_enclave(image, f"/bin/{name}-musl", options=["--cpus", "2"]).check().stats
    assert stats["syscalls"] > 100
    assert stats["trapped_syscalls"] == 0


@pytest.mark.parametrize("variant", ["glibc", "glibc-static"])
def test_returns_from_handlers_stop_trapping(image, variant):
    stats = run_enclave(image, f"/bin/returns-{variant}", "handlers_return_often").check().stats
    assert stats["syscalls"] > 20000
    assert stats["trapped_syscalls"] < 100


def test_static_program_unwinds_through_handlers(natively, image):
    result = run_enclave(image, "/bin/returns-glibc-static").check()
    assert by_case(result.stdout) == natively("returns", "glibc")


@pytest.mark.parametrize("variant", ["glibc", "glibc-static"])
def test_patched_sites_stop_trapping(image, variant):
    stats = run_enclave(image, f"/bin/calls-{variant}", "branch_straight_to_a_call").check().stats
    assert stats["syscalls"] > 20000
    assert stats["trapped_syscalls"] < 100
