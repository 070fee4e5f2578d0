# SPDX-License-Identifier: GPL-2.0
"""A host that lies in its boot data, in host calls, about faults and about the time.

The lies are in tests/loader/sgx/lying_calls.c, and the programs that would notice them in
tests/programs/sgx/wary.c.
"""

import pytest
from support import built, program
from support.image import create_image
from support.process import run
from support.sgx_cases import failure

UNEXPLAINED = "the instruction does not explain"


@pytest.fixture(scope="module")
def wary_image(tmp_path_factory):
    return create_image(tmp_path_factory.mktemp("wary") / "disk.img", [program("wary", "musl")])


@pytest.fixture
def lie(wary_image, monkeypatch):
    def run_with(layout, name, case):
        monkeypatch.setenv("LIE", name)
        monkeypatch.setenv("RKT_IO_EMULATOR", "strict,sgx1" if layout == "sgx1" else "strict")
        options = ("--sgx", "emulated", "--cpus", "1", "--memory", "160M", "--read-only")
        return run(built("tests/lying-calls-run"), *options, wary_image, "wary-musl", case)

    return run_with


@pytest.mark.parametrize(
    ("layout", "name", "case", "cause"),
    [
        ("sgx2", "cpuid-inside", "sleep_in_full", "CPUID table is out of range"),
        ("sgx2", "cpuid-too-long", "sleep_in_full", "CPUID table is out of range"),
        ("sgx2", "pci-inside", "sleep_in_full", "PCI functions is not in host memory"),
        ("sgx2", "dma-inside", "sleep_in_full", "DMA window is not in host memory"),
        ("sgx2", "bar-inside", "sleep_in_full", "BAR is not in host memory"),
        ("sgx2", "wake-up-flag-inside", "sleep_in_full", "flag is not in host memory"),
        ("sgx2", "console-inside", "sleep_in_full", "console"),
        ("sgx2", "launch-inside", "sleep_in_full", "launch"),
        ("sgx1", "clock-inside", "sleep_in_full", "clock is out of range"),
        ("sgx2", "counter-too-slow", "sleep_in_full", "counter of 0 kHz"),
        ("sgx2", "counter-too-fast", "sleep_in_full", "counter of 4294967296 kHz"),
        ("sgx2", "failed-registers", "sleep_in_full", "cannot start disk 0"),
        ("sgx2", "no-trim", "change_pages", "EACCEPT refused a page"),
        ("sgx2", "no-removal", "change_pages", "EACCEPT refused a page"),
        ("sgx2", "no-restriction", "change_pages", "EACCEPT refused a page"),
        ("sgx2", "fault-in-the-program", "load_and_store", "the CPU did not record"),
        ("sgx1", "fault-in-the-program", "load_and_store", UNEXPLAINED),
        ("sgx1", "hidden-data", "load_and_store", UNEXPLAINED),
        ("sgx1", "hidden-data", "pass_to_the_kernel", UNEXPLAINED),
        ("sgx1", "clock-vanishes", "watch_the_clocks", UNEXPLAINED),
    ],
)
def test_enclave_stops(lie, layout, name, case, cause):
    result = lie(layout, name, case)
    assert cause in failure(result)
    assert result.stdout == "lied\n"


@pytest.mark.parametrize("name", ["input-too-long", "output-tail-ahead", "output-error-unknown"])
def test_console_fails_the_call(lie, name):
    assert lie("sgx2", name, name.replace("-", "_")).check().stdout == "lied\n"


@pytest.mark.parametrize(
    ("layout", "name", "case"),
    [
        ("sgx2", "wild-results", "change_pages"),
        ("sgx2", "wide-registers", "sleep_in_full"),
        ("sgx2", "no-sleep", "sleep_in_full"),
        ("sgx1", "no-sleep", "sleep_in_full"),
        ("sgx2", "exit-returns", "sleep_in_full"),
        ("sgx2", "hidden-data", "load_and_store"),
        ("sgx2", "hidden-data", "pass_to_the_kernel"),
        ("sgx1", "clock-runs-backwards", "watch_the_clocks"),
        ("sgx1", "clock-leaps", "watch_the_vdso"),
        ("sgx2", "brand-with-a-line", "read_cpuinfo"),
    ],
)
def test_program_does_not_notice(lie, layout, name, case):
    assert sorted(lie(layout, name, case).check().stdout.split()) == ["done", "lied"]
