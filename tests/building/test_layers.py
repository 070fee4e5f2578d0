# SPDX-License-Identifier: GPL-2.0
"""tools/layers.py fails on each kind of wrong use, in small trees that are made here."""

import sys

import pytest
from support import REPOSITORY
from support.process import run


@pytest.fixture
def lint(tmp_path):
    """Takes the text of each file. C files of the loader are also compiled, as one program."""

    def linted(files):
        program = []
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        for name in files:
            if name.startswith("src/loader/") and name.endswith(".c"):
                run("gcc", "-Isrc", "-c", name, "-o", f"{name}.o", cwd=tmp_path).check()
                program.append(f"{name}={name}.o")
        options = ["--program", *program] if program else []
        return run(sys.executable, REPOSITORY / "tools/layers.py", *files, *options, cwd=tmp_path)

    return linted


@pytest.mark.parametrize(
    ("user", "line", "used"),
    [
        ("src/loader/a.h", '#include "host/b.h"', "src/host/b.h"),
        ("src/signer/a.c", '#include "loader/b.h"', "src/loader/b.h"),
        ("lkl/drivers/a.c", "#include <abi/b.h>", "src/abi/b.h"),
        ("src/loader/sgx/a.h", '#include "loader/bundle/b.h"', "src/loader/bundle/b.h"),
        ("tests/a_test.c", '#include "loader/b.h"', "src/loader/b.h"),
        ("tests/test_a.py", "from support.b import c", "tests/support/b.py"),
    ],
)
def test_use_of_a_lower_part_passes(lint, user, line, used):
    assert lint({user: line, used: ""}).check().stderr == ""


@pytest.mark.parametrize(
    ("user", "line", "used"),
    [
        ("src/abi/a.h", '#include "host/b.h"', "src/host/b.h"),
        ("src/host/a.c", '#include "loader/b.h"', "src/loader/b.h"),
        ("src/host/a.c", '# include "../loader/b.h"', "src/loader/b.h"),
        ("src/loader/a.h", '#include "signer/b.h"', "src/signer/b.h"),
        ("src/loader/a.h", '#include "enclave/b.h"', "src/enclave/b.h"),
        ("src/enclave/a.S", '#include "host/b.h"', "src/host/b.h"),
        ("src/enclave/a.c", "#include <asm/b.h>", "lkl/arch/lkl/include/asm/b.h"),
        ("tools/setuid-helpers/pci/a.c", '#include "loader/b.h"', "src/loader/b.h"),
        ("src/loader/bundle/a.h", '#include "loader/sgx/b.h"', "src/loader/sgx/b.h"),
        ("lkl/drivers/a.c", '#include "check.h"', "tests/check.h"),
        ("lkl/drivers/a.c", '#include "enclave/init/b.h"', "src/enclave/init/b.h"),
        ("tools/rkt_io/a.py", "    import lab.b", "tests/lab/b.py"),
        ("tests/support/a.py", "from tests.loader import b", "tests/loader/b.py"),
        ("tests/test_a.py", "from tests.lkl.test_b import c", "tests/lkl/test_b.py"),
    ],
)
def test_other_use_fails(lint, user, line, used):
    result = lint({user: line, used: ""})
    assert result.status == 1
    assert result.stderr == f"{user} may not use {used}; see tools/layers.py\n"


def assert_cycle(result, folder, *uses):
    assert result.status == 1
    head, _, steps = result.stderr.partition(": ")
    assert head == f"{folder} has a cycle"
    assert sorted(steps.split("; ")[:-1]) == [f"{folder}/{a} uses {folder}/{b}" for a, b in uses]


def test_cycle_of_modules_fails(lint):
    files = {"a.c": '#include "b.h"', "b.c": '#include "c.h"', "c.c": '#include "a.h"'}
    files |= dict.fromkeys(("a.h", "b.h", "c.h"), "")
    result = lint({f"src/host/{name}": text for name, text in files.items()})
    assert_cycle(result, "src/host", ("a.c", "b.h"), ("b.c", "c.h"), ("c.c", "a.h"))


def test_cycle_of_folders_fails(lint):
    files = {
        "x/a.h": '#include "../y/b.h"',
        "y/c.h": '#include "../x/d.h"',
        "y/b.h": "",
        "x/d.h": "",
    }
    result = lint({f"src/loader/devices/{name}": text for name, text in files.items()})
    assert_cycle(result, "src/loader/devices", ("x/a.h", "y/b.h"), ("y/c.h", "x/d.h"))


def test_cycle_behind_a_shared_header_fails(lint):
    files = {
        "src/loader/both.h": "void a(void), b(void);",
        "src/loader/a.c": '#include "both.h"\nvoid a(void) { b(); }',
        "src/loader/b.c": '#include "both.h"\nvoid b(void) { a(); }',
    }
    assert_cycle(lint(files), "src/loader", ("a.c", "b.c"), ("b.c", "a.c"))
    lint(files | {"src/loader/b.c": '#include "both.h"\nvoid b(void) { }'}).check()


def test_a_cycle_in_the_kernel_fails(lint):
    files = {"lkl/arch/lkl/mm/a.h": '#include "../kernel/patch/b.h"'}
    files["lkl/arch/lkl/kernel/patch/b.h"] = '#include "../../mm/a.h"'
    result = lint(files)
    assert result.status == 1 and "lkl/arch/lkl has a cycle" in result.stderr
