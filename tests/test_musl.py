# SPDX-License-Identifier: GPL-2.0
"""Our musl has no way into the kernel but the function call."""

import re

import pytest
from rkt_io.host import run_tool
from support import built


@pytest.mark.parametrize("library", ["libc.so", "libc.a"])
def test_no_system_call_instruction_is_left(library):
    code = run_tool("objdump", "-d", "--no-show-raw-insn", built(f"musl/lib/{library}"))
    assert not re.findall(r":\t(syscall|sysenter|int +\$0x80)", code)
    assert code.count("*%gs:") > 400


def test_exports_all_that_stock_musl_does():
    def exported(library):
        return set(run_tool("nm", "-D", "--defined-only", "--just-symbols", library).split())

    stock = exported("/lib/ld-musl-x86_64.so.1")
    assert "pthread_create" in stock
    ours = exported(built("musl/lib/libc.so"))
    # The dynamic linker resolves open64 and its kin to the plain names. fts is Debian's addition.
    missing = {name for name in stock - ours if name.replace("64", "") not in ours}
    assert {name for name in missing if not name.startswith("fts_")} == set()
