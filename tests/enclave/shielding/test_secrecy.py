# SPDX-License-Identifier: GPL-2.0
"""A marker goes in over the network, to the disk and back, and out. Where can the host see it?"""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from rkt_io.images.protection import integrity
from support import ENCLAVE_IP, ENCLAVE_IP6, TAP_OPTIONS
from support.host_memory import ENCLAVE_END, resident_memory
from support.image import MIB, copy_image, create_image
from support.launching import children, wait_until
from support.luks import encrypt_image, make_fresh_image
from support.netpeer import PORT, TIMEOUT, read_all
from support.runtime import Enclave
from support.tunnel import ENCLAVE_INNER, ENCLAVE_PORT, Wire, far_end, option

MARKER = random.Random(6).randbytes(16)
# So little that the capture has room for it.
PAYLOAD = MARKER * 2048
# One large write, which TCP would put straight into host memory if it might.
SEND = f"dd if=/file bs={len(PAYLOAD)} status=none"
SERVE = f"head -c {len(PAYLOAD)} >/file; sync; echo 3 >/proc/sys/vm/drop_caches; {SEND}"
ONE_COPY = ("--sysctl", "dev.rkt_io.one_copy_tcp=1", "--sysctl", "dev.rkt_io.one_copy_disk=1")
SCRIPT = f"echo ready; nc -l -p {PORT} -e sh -c '{SERVE}'; read _"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return create_image(
        tmp_path_factory.mktemp("secrecy") / "plain.img", ["busybox"], free_size=MIB
    )


def make_image(plain, image, protection, key_file):
    if protection == "none":
        copy_image(plain, image)
        return []
    if protection == "fresh":
        make_fresh_image(plain, image, key_file)
    elif protection == "xts":
        encrypt_image(plain, image, key_file)
    else:
        with image.open("wb") as file:
            file.truncate(integrity.image_size(plain.stat().st_size))
        integrity.encrypt(plain, image, key_file.read_bytes())
    return ["--key-file", key_file]


def exchange(tap, ip):
    with tap.socket() as connection:
        connection.settimeout(TIMEOUT)
        wait_until(lambda: connection.connect_ex((ip, PORT)) == 0)
        connection.sendall(PAYLOAD)
        return read_all(connection)


def is_in_host_memory(enclave):
    """All that the enclave shares, and all of the device process.

    The loader's private memory is left out: the emulator keeps the enclave's registers there.
    """
    (devices,) = children(enclave.pid)
    runs = [*resident_memory(devices), *resident_memory(enclave.pid, shared_above=ENCLAVE_END)]
    return any(MARKER in run for run in runs)


@pytest.mark.parametrize(
    ("protection", "tunnel", "expected"),
    [
        ("fresh", True, set()),
        ("xts", True, set()),
        ("integrity", True, set()),
        # The controls.
        ("none", True, {"memory", "image"}),
        ("xts", False, {"memory", "wire"}),
    ],
)
def test_where_the_marker_shows(plain, tap, tmp_path, key_file, protection, tunnel, expected):
    image, seen = tmp_path / "disk.img", set()
    options = ["--sgx", "emulated", *TAP_OPTIONS, *make_image(plain, image, protection, key_file)]
    options += [*ONE_COPY, *(option(tmp_path) if tunnel else [])]
    with (
        far_end(tap, f"Endpoint = {ENCLAVE_IP}:{ENCLAVE_PORT}")
        if tunnel
        else contextlib.nullcontext(),
        Wire(tap, both_ways=True) as wire,
        Enclave(image, "sh", "-c", SCRIPT, options=options, namespace=tap) as enclave,
        ThreadPoolExecutor(1) as client,
    ):
        enclave.wait_for("ready")
        answer = client.submit(exchange, tap, ENCLAVE_INNER if tunnel else ENCLAVE_IP)
        # Buffers are reused but never wiped, so a look afterwards finds much of what these miss.
        done = False
        while not done:
            done = answer.done()
            seen |= {"memory"} if is_in_host_memory(enclave) else set()
        assert answer.result() == PAYLOAD
        enclave.wait(stdin=b"\n").check()
        frames = wire.frames()
    assert sum(map(len, frames)) > 2 * len(PAYLOAD)
    seen |= {"wire"} if any(MARKER in frame for frame in frames) else set()
    seen |= {"image"} if MARKER in image.read_bytes() else set()
    assert seen == expected


@pytest.mark.parametrize("ip", ["127.0.0.1", "::1", ENCLAVE_IP, ENCLAVE_IP6])
def test_what_the_program_sends_to_itself_stays_inside(tap, tmp_path, key_file, ip):
    plain = create_image(tmp_path / "plain.img", ["busybox"], {"/file": PAYLOAD}, free_size=MIB)
    image = encrypt_image(plain, tmp_path / "disk.img", key_file)
    script = f"""nc -l -p {PORT} -e {SEND} &
        until nc {ip} {PORT} -e cmp /file -; do sleep 0.1; done; echo arrived; read _"""
    options = ["--sgx", "emulated", *TAP_OPTIONS, *ONE_COPY, "--key-file", key_file]
    with Enclave(image, "sh", "-c", script, options=options, namespace=tap) as enclave:
        enclave.wait_for("arrived")
        assert not is_in_host_memory(enclave)
