# SPDX-License-Identifier: GPL-2.0
"""--metrics, as Prometheus's own parser and a kubelet's probes read it."""

import contextlib
import ctypes
import os
import signal
import sys
from pathlib import Path

import pytest
from support import HOST_IP
from support.image import copy_image
from support.launching import assert_refused, wait_until
from support.metrics import get, scrape
from support.process import Process
from support.runtime import Enclave

HERE = ("127.0.0.1", 9464)
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS = 17, 0x4206, 0x4207, 0x40000000


@contextlib.contextmanager
def shell(image, namespace, *options):
    options = ("--metrics", "9464", *options)
    with Enclave(image, "sh", options=options, namespace=namespace) as enclave:
        enclave.write("echo ready\n")
        enclave.wait_for("ready")
        yield enclave


def test_counters_follow_the_work(image, namespace, tmp_path):
    odd = '/a "b"\\ü%'
    disk = f"{copy_image(image, tmp_path / 'second.img')},at={odd}"
    with shell(image, namespace, "--net=user", "--memory=300M", "--disk", disk) as enclave:
        before = scrape(namespace, *HERE)
        enclave.write("echo data > /file; sync; ping -c3 -A 10.0.2.3; echo done\n")
        enclave.wait_for("done\n")
        after = scrape(namespace, *HERE)
    assert (after["alive"], after["memory_limit_bytes"]) == (1, 300 << 20)
    assert [name for name in after if name.startswith("state") and after[name]] == ["state running"]
    for name in ("disk_commands_total / write", "sent_packets_total", "enclave_exits_total"):
        assert after[name] > before[name], name
    assert after["disk_commands_total /a %22b%22%5C%C3%BC%25 read"] > 0


def test_ready_once_the_program_listens_and_until_it_is_stopped(image, namespace):
    with shell(image, namespace, "--expose=7") as enclave:
        assert get(namespace, *HERE, "/alive") == (200, "ok\n")
        assert get(namespace, *HERE, "/ready") == (503, "the program does not listen yet\n")
        enclave.write("trap '' TERM; nc -ll -p 7 -e true\n")
        wait_until(lambda: get(namespace, *HERE, "/ready?verbose")[0] == 200)
        enclave.send_signal(signal.SIGTERM)
        wait_until(lambda: get(namespace, *HERE, "/ready") == (503, "stopping\n"))


def test_busy_is_alive_and_stuck_is_not(image, namespace):
    ptrace = ctypes.CDLL(None).ptrace
    with shell(image, namespace, "--cpus=1") as enclave:
        enclave.write("echo busy; while :; do :; done\n")
        enclave.wait_for("busy")
        assert get(namespace, *HERE, "/alive")[0] == 200
        threads = Path(f"/proc/{enclave.pid}/task").iterdir()
        (cpu,) = [int(each.name) for each in threads if "cpu" in (each / "comm").read_text()]
        assert (
            ptrace(PTRACE_SEIZE, cpu, None, None) == ptrace(PTRACE_INTERRUPT, cpu, None, None) == 0
        )
        os.waitpid(cpu, WAIT_FOR_THREADS)
        try:
            assert get(namespace, *HERE, "/alive") == (503, "the enclave does not answer\n")
        finally:
            ptrace(PTRACE_DETACH, cpu, None, None)


def test_idle_and_wrong_clients_keep_no_probe_out(image, namespace):
    with shell(image, namespace), contextlib.ExitStack() as stack:
        flood = """import socket, sys
held = [socket.create_connection(("127.0.0.1", 9464)) for _ in range(300)]
held[-1].sendall(b"GET /" + b"x" * 20000)
held[-2].sendall(b"GET /ali")
held[-3].sendall(b"\\0\\xff\\n\\n")
print("held", flush=True)
sys.stdin.read()"""
        stack.enter_context(Process(namespace.command(sys.executable, "-c", flood))).wait_for(
            "held"
        )
        assert get(namespace, *HERE, "/alive")[0] == 200
        assert get(namespace, *HERE, "/other")[0] == 404


def test_it_is_on_loopback_unless_asked(image, host):
    with shell(image, host):
        assert get(host, HOST_IP, 9464, "/alive")[0] == 0
    with shell(image, host, "--metrics=0.0.0.0:9465"):
        assert get(host, HOST_IP, 9465, "/alive")[0] == 200


@pytest.mark.parametrize(
    ("value", "cause"),
    [("0", "expected a port"), ("host:1", "expected a port"), ("192.0.2.9:1", "cannot listen")],
)
def test_bad_values(image, namespace, value, cause):
    assert_refused(image, "--metrics", cause, options=("--metrics", value), namespace=namespace)
