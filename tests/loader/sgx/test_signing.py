# SPDX-License-Identifier: GPL-2.0
"""Building, measuring and signing the enclave, and the debug key."""

import hashlib
import os
import stat
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import built, sgx_vector
from support.process import run
from support.sgx_cases import failure, run_case, start_case, values

KEY = "rkt-io/debug-key.pem"
SIGNATURES = "rkt-io/debug-signatures"
# A slot of that file is a fingerprint and a SIGSTRUCT.
FINGERPRINT_SIZE, SLOT_SIZE = 8, 8 + 1808


def sign(folder, elf, cpus, memory, *pieces):
    sgx_vector.write(folder)
    command = (
        built("tests/loader/sgx/sign"),
        "key.pem",
        sgx_vector.SIGNED_AT,
        elf,
        cpus,
        memory,
        *pieces,
    )
    return run(*map(str, command), cwd=folder).check().stdout_bytes


def first_word(digest):
    return int.from_bytes(digest[:8], "little")


def test_sigstruct_equals_that_of_sgxs_sign(tmp_path):
    recorded = bytes.fromhex(Path(__file__).with_name("sigstruct.hex").read_text())
    ours = sign(tmp_path, "enclave.elf", sgx_vector.CPUS, sgx_vector.MEMORY, "first", "second")
    assert ours[960:992] == hashlib.sha256(sgx_vector.sgxs()).digest()
    assert ours == recorded


def test_report_names_the_enclave_and_its_signer(tmp_path):
    sigstruct = sign(tmp_path, built("tests/loader/sgx/enclave.elf"), 1, 1 << 30)
    (tmp_path / KEY).parent.mkdir()
    (tmp_path / KEY).write_bytes(sgx_vector.key())
    env = {"XDG_DATA_HOME": str(tmp_path), "ADDRESS_BITS": "36"}
    report = values(run_case("report", memory=1 << 30, env=env))
    assert report["mrenclave"] == first_word(sigstruct[960:992])
    assert report["mrsigner"] == first_word(hashlib.sha256(sigstruct[128:512]).digest())
    assert report["xfrm"] in (0x03, 0x07, 0xE7)


def test_first_runs_agree_on_one_private_key(tmp_path):
    env = {"HOME": str(tmp_path), "XDG_DATA_HOME": "not/absolute"}
    with ExitStack() as stack:
        runs = [stack.enter_context(start_case("report", env=env)) for _ in range(3)]
        results = [process.wait() for process in runs]
    results.append(run_case("report", env=env))
    assert [result.stderr for result in results] == [""] * 4
    assert len({values(result)["mrsigner"] for result in results}) == 1
    key = tmp_path / ".local/share" / KEY
    assert set(key.parent.iterdir()) == {key, tmp_path / ".local/share" / SIGNATURES}
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


@pytest.mark.parametrize("home", ["", os.devnull])
def test_runs_without_a_place_for_the_key(home):
    assert run_case("nothing", env={"HOME": home, "XDG_DATA_HOME": ""}).check().stderr == ""


def test_damaged_key_is_named_and_kept(tmp_path):
    key = tmp_path / KEY
    key.parent.mkdir()
    key.write_bytes(sgx_vector.key()[:900])
    assert str(key) in failure(run_case("nothing", env={"XDG_DATA_HOME": str(tmp_path)}))
    assert key.read_bytes() == sgx_vector.key()[:900]


@pytest.fixture
def data(tmp_path):
    """A user's folder of data, which has a key."""
    (tmp_path / KEY).parent.mkdir()
    (tmp_path / KEY).write_bytes(sgx_vector.key())
    return tmp_path


def report_from(data, memory=1 << 30):
    """Without the counts of exits, which depend on the host's scheduler."""
    printed = values(run_case("report", memory=memory, env={"XDG_DATA_HOME": str(data)}))
    return {name: value for name, value in printed.items() if not name.endswith("exits")}


def last_slot(data):
    return (data / SIGNATURES).read_bytes()[-SLOT_SIZE:]


def test_the_second_run_signs_nothing(data):
    first = report_from(data)
    os.utime(data / SIGNATURES, (1, 1))
    assert report_from(data) == first
    assert (data / SIGNATURES).stat().st_mtime == 1
    assert report_from(data, memory=2 << 30)["mrenclave"] != first["mrenclave"]
    assert (data / SIGNATURES).stat().st_mtime != 1


@pytest.mark.parametrize("fault", ["another enclave", "signature", "truncated"])
def test_a_wrong_remembered_signature_is_replaced(data, fault):
    report_from(data, memory=2 << 30)
    other = last_slot(data)
    (data / SIGNATURES).unlink()
    expected = report_from(data)
    right = last_slot(data)
    wrong = {
        "another enclave": right[:FINGERPRINT_SIZE] + other[FINGERPRINT_SIZE:],
        "signature": right[:600] + bytes(8) + right[608:],
        "truncated": right[:-1],
    }[fault]
    (data / SIGNATURES).write_bytes((data / SIGNATURES).read_bytes()[:-SLOT_SIZE] + wrong)
    assert report_from(data) == expected
    assert not (data / SIGNATURES).read_bytes().endswith(wrong)


def test_a_new_key_does_not_use_the_old_ones_signature(data):
    old = report_from(data)
    (data / KEY).unlink()
    new = report_from(data)
    assert new["mrenclave"] == old["mrenclave"] and new["mrsigner"] != old["mrsigner"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_signatures_are_not_written_through_a_link(data, link):
    (data / "other").write_text("precious")
    link(data / "other", data / SIGNATURES)
    assert report_from(data)["mrenclave"]
    assert (data / "other").read_text() == "precious"


@pytest.mark.parametrize(("memory", "size"), [(65 << 20, 64), (16 << 30, 64), (17 << 30, 128)])
def test_layout(tmp_path, memory, size):
    pieces = {tmp_path / "a": b"12345", tmp_path / "b": b"", tmp_path / "c": bytes(range(256)) * 33}
    for path, contents in pieces.items():
        path.write_bytes(contents)
    joined = b"12345\0\0\0" + pieces[tmp_path / "c"]
    digest = 0
    for byte in joined:
        digest = (digest * 31 + byte) % 2**64
    least = {"ADDRESS_BITS": "36"}
    layout = values(run_case("show_layout", memory=memory + 5, pieces=pieces, env=least))
    assert (layout["size"], layout["memory"]) == (size << 30, memory)
    assert (layout["initrd_size"], layout["initrd_hash"]) == (len(joined), digest)


def test_memory_limits():
    assert "--memory 68M" in failure(run_case("nothing", cpus=4, memory=67 << 20))
    assert "--memory 16384G" in failure(run_case("nothing", memory=2**63))
    run_case("accept_pages", memory=16384 << 30).check()


TEXT, DATA = sgx_vector.SEGMENTS
BAD_IMAGES = {
    "no x86-64 ELF": sgx_vector.elf(kind=3),
    "truncated": sgx_vector.elf()[:-1],
    "out of order": sgx_vector.elf([DATA, TEXT]),
    "outside": sgx_vector.elf([(0x400000, *TEXT[1:])]),
    "outside the image": sgx_vector.elf([(*TEXT[:3], 2**64 - 1)]),
    "larger in the file": sgx_vector.elf([(*TEXT[:3], 1)]),
    "too many": sgx_vector.elf([(TEXT[0] + i * 0x2000, *TEXT[1:]) for i in range(17)]),
    "entry point": sgx_vector.elf(entry=DATA[0]),
}


@pytest.mark.parametrize("cause", BAD_IMAGES)
def test_bad_image(tmp_path, cause):
    (tmp_path / "bad.elf").write_bytes(BAD_IMAGES[cause])
    path, rest = failure(run_case("nothing", elf=tmp_path / "bad.elf")).split("bad.elf")
    assert path == f"{tmp_path}/" and cause in rest


def test_bad_initramfs(tmp_path):
    piece = tmp_path / "piece"
    assert f"cannot open {piece}" in failure(run_case("nothing", pieces=[piece]))
    with piece.open("wb") as file:
        file.truncate(112 << 20)
    assert "past its limit" in failure(run_case("nothing", pieces=[piece]))
