# SPDX-License-Identifier: GPL-2.0
"""A production enclave lacks what only debugging and the baselines use, and works without it."""

import hmac
import re
import sys

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from rkt_io.host import run_tool
from support import built, program
from support.attesting import sign, signed_command, verity_image
from support.process import run
from support.runtime import BUILD, REPOSITORY

LEFT_OUT = {
    "drivers/debug": {"strace_enter", "debug_record_crash", "debug_find_code", "lkl_backtrace"},
    "folders of the host": {"p9_client_rpc", "v9fs_session_init", "netfs_read_folio"},
    "core dumps": {"do_coredump", "write_core"},
    "host calls": {"io_call_make", "io_card_probe", "io_disks_probe"},
    "AES with tables": {"crypto_ft_tab", "crypto_it_tab", "crypto_aes_sbox", "aes_expandkey"},
}
# The first bytes of AES's S-box, and of the table of a round.
AES_TABLES = (bytes.fromhex("637c777bf26b6fc5"), bytes.fromhex("c66363a5f87c7c84"))


def symbols(image):
    return set(run_tool("nm", "--just-symbols", built(f"lib/rkt-io/{image}.elf")).split())


@pytest.mark.parametrize("part", LEFT_OUT)
def test_only_the_debug_image_has(part):
    assert LEFT_OUT[part] <= symbols("enclave")
    assert not LEFT_OUT[part] & symbols("production")


@pytest.mark.parametrize("table", AES_TABLES, ids=["s-box", "round"])
def test_no_table_of_aes_hides_under_another_name(table):
    assert table in built("lib/rkt-io/enclave.elf").read_bytes()
    assert table not in built("lib/rkt-io/production.elf").read_bytes()


def test_no_stack_protector_reads_the_programs_fs():
    """mov %fs:0x28, as gcc writes it into a function with a target attribute."""
    assert not re.search(
        rb"\x64[\x48\x4c]\x8b.\x25\x28\0\0\0", built("lib/rkt-io/enclave.elf").read_bytes(), re.S
    )


def test_the_image_does_not_depend_on_where_it_was_built():
    assert bytes(REPOSITORY) not in built("lib/rkt-io/production.elf").read_bytes()


def run_signed(folder, programs, name, *arguments):
    image = folder / "root.img"
    text = f"""
        program = "{name}"
        arguments = {list(arguments)}
        memory = "256M"
        console = true
        root.verity = "{verity_image(image, programs)}"
    """
    return run(*signed_command(sign(folder, text), image)).check().stdout


def test_a_signed_enclave_runs_that_image(tmp_path):
    shown = set(run_signed(tmp_path, ["busybox"], "cat", "/proc/kallsyms", "/proc/crypto").split())
    assert {"lkl_call", "aes-aesni"} <= shown
    assert not shown & {"aes-generic", "strace_enter", "io_call_make"}


def test_it_has_the_algorithm_of_disks_with_hmac(tmp_path):
    """Only device-mapper can make such a disk. test_provision.py opens those of other ciphers."""
    key = bytes(range(96))
    encrypted = Cipher(algorithms.AES(key[32:]), modes.XTS(bytes(16))).encryptor().update(bytes(64))
    shown = run_signed(tmp_path, [program("xts_with_hmac")], "/bin/xts_with_hmac-glibc")
    assert bytes.fromhex(shown) == encrypted + hmac.digest(key[:32], encrypted, "sha256")


def test_the_trusted_base_is_smaller():
    table = run_tool(sys.executable, REPOSITORY / "tools/trusted_base.py", BUILD)
    for part in ("Linux", "rkt-io:", "All of these"):
        row = re.search(rf"^\| {part}[^|]*\|(.*)\|$", table, re.M)[1]
        lines, code, debug_lines, debug_code = map(int, row.replace(",", "").split("|"))
        assert 0 < lines < debug_lines and 0 < code < debug_code
