# SPDX-License-Identifier: GPL-2.0
"""-p, with tests/programs/network/netpeer.c at the enclave's end."""

import contextlib
import shutil
import socket
import sys
import time
from pathlib import Path

import pytest
from support import HOST_IP, HOST_IP6
from support.image import MIB, copy_image
from support.launching import assert_one_line, assert_refused
from support.netpeer import PORT, Peer, read_all
from support.ordinary_user import DROP_PRIVILEGES, open_folder
from support.process import Process, stopped
from support.runtime import BUILD, SGX_MODE, Enclave

LOOPBACK, LOOPBACK6 = "127.0.0.1", "::1"
BOTH_PROTOCOLS = ("-p", f"{PORT}:{PORT}", "-p", f"{PORT}:{PORT}/udp")

# All connect before any is served, and then each must get its own answer.
CROWD = """
import socket, sys
crowd = [socket.create_connection((sys.argv[1], 7), 30) for _ in range(300)]
print("connected", flush=True)
for number, each in enumerate(crowd):
    each.sendall(b"echo\\n%d" % number)
print(sum(each.recv(10) == b"%d" % number for number, each in enumerate(crowd)))
"""


def on(*ips):
    return [f"--publish={ip}:{PORT}:{PORT}/{kind}" for ip in ips for kind in ("tcp", "udp")]


@pytest.fixture
def start(base_image, host):
    def started(*options, program=("netpeer-musl",), ready="ready"):
        options = ("--read-only", *options)
        enclave = stack.enter_context(
            Enclave(base_image, *program, options=options, namespace=host)
        )
        enclave.wait_for(ready)
        return Peer(host, enclave)

    with contextlib.ExitStack() as stack:
        yield started


@pytest.mark.parametrize("mtu", [(), ("--mtu", "1500")], ids=["default", "1500"])
def test_tcp_and_udp_carry_data_intact(start, mtu):
    peer = start(*BOTH_PROTOCOLS, *on("[::1]"), *mtu)
    for ip in (LOOPBACK, LOOPBACK6):
        for size in (1, 65537, 8 * MIB):
            peer.echo(ip, size)
        peer.echo_datagrams(ip, [1, 2, 1400])
    peer.echo_datagrams(LOOPBACK, [9000, 65000])


def test_only_the_loopback_unless_an_address_is_given(start, host):
    start(*BOTH_PROTOCOLS)
    for ip in (HOST_IP, LOOPBACK6):
        with pytest.raises(ConnectionRefusedError):
            host.connect(ip, PORT)
    with host.connect(HOST_IP, PORT, socket.SOCK_DGRAM) as udp:
        udp.send(b"?")
        with pytest.raises(ConnectionRefusedError):
            udp.recv(1)


def test_clients_from_the_loopback_and_from_elsewhere_share_a_port(start):
    peer = start(*on("0.0.0.0", "[::]"))
    for ip in (HOST_IP, LOOPBACK, HOST_IP6, LOOPBACK6):
        peer.echo(ip, 1000)
        peer.echo_datagrams(ip, [1, 1000])


def test_range_and_another_port_outside(start, host):
    start("-p", "8000-8009:1-10")
    with host.connect(LOOPBACK, 8000 + PORT - 1) as connection:
        connection.sendall(b"cat /proc/sys/kernel/hostname\n")
        assert read_all(connection) == b"rkt-io\n"


def test_first_client_waits_until_the_program_listens(start):
    script = "echo ready; read go; exec netpeer-musl"
    peer = start(*BOTH_PROTOCOLS, program=("sh", "-c", script))
    with peer.begin("cat /proc/sys/kernel/hostname", LOOPBACK) as early:
        early.settimeout(0.3)
        with pytest.raises(TimeoutError):
            early.recv(1)
        early.settimeout(30)
        peer.enclave.popen.stdin.write(b"\n")
        peer.enclave.popen.stdin.flush()
        assert read_all(early) == b"rkt-io\n"


@pytest.mark.parametrize("ip", [LOOPBACK, LOOPBACK6])
def test_many_clients_at_once(start, host, ip):
    """While the enclave answers nothing, all but one must stay in the host's backlog."""
    peer = start(*on(LOOPBACK, f"[{LOOPBACK6}]"))
    listener = ("ss", "--no-header", "--tcp", "--listening", "src", f"[{ip}]:{PORT}")
    with contextlib.ExitStack() as stack:
        with stopped(peer.enclave.pid):
            clients = stack.enter_context(Process(host.command(sys.executable, "-c", CROWD, ip)))
            clients.wait_for("connected")
            assert int(host.run(*listener).split()[1]) >= 299
        assert clients.wait().check().stdout == "connected\n300\n"


@pytest.mark.parametrize("backlog", [1, 5, 20])
def test_crowd_gets_through_a_small_backlog(start, host, backlog):
    """Linux drops ACKs that find it full, and a client that only listens would never know."""
    peer, port = start(*BOTH_PROTOCOLS, "-p", f"8000:{PORT + 1}"), 8000
    with peer.begin(f"greet with a backlog of {backlog}", LOOPBACK) as connection:
        read_all(connection)
    # These show a backlog with room, so the next ones are let in together.
    for _ in range(20):
        with host.connect(LOOPBACK, port) as client:
            assert read_all(client) == b"hello"
    with contextlib.ExitStack() as stack:
        with stopped(peer.device_process()):
            crowd = [stack.enter_context(host.connect(LOOPBACK, port)) for _ in range(60)]
        assert [read_all(client) for client in crowd] == [b"hello"] * len(crowd)


@pytest.mark.parametrize(("mtu", "size"), [("65520", 2 * MIB), ("1500", 200_000)])
def test_what_the_enclave_drops_is_sent_again(start, mtu, size):
    start(*BOTH_PROTOCOLS, "--mtu", mtu).echo(LOOPBACK, size, command="echo, losing 1 in 12")


def test_clients_with_the_same_port_stay_apart(start, host):
    """The program sees all addresses of the loopback as the gateway's."""
    start(*BOTH_PROTOCOLS)
    with host.socket() as one, host.socket() as other:
        for client, ip in ((one, "127.0.0.2"), (other, "127.0.0.3")):
            client.settimeout(30)
            client.bind((ip, 40000))
            client.connect((LOOPBACK, PORT))
            client.sendall(b"echo\n")
        for client, word in ((one, b"1"), (other, b"2"), (one, b"3")):
            client.sendall(word)
            assert client.recv(1) == word


def test_urgent_data_stays_in_the_stream(start):
    with start(*BOTH_PROTOCOLS).begin("echo", LOOPBACK) as connection:
        connection.sendall(b"ab", socket.MSG_OOB)
        connection.sendall(b"c")
        assert b"".join(connection.recv(1) for _ in range(3)) == b"abc"


def test_idle_network_sleeps(start):
    peer = start(*BOTH_PROTOCOLS)

    def cost():
        """Nanoseconds on a CPU, and the number of turns."""
        tasks = Path(f"/proc/{peer.device_process()}/task").glob("*/schedstat")
        rows = [task.read_text().split() for task in tasks]
        return [sum(int(row[column]) for row in rows) for column in (0, 2)]

    with peer.begin("echo", LOOPBACK) as connection:
        connection.sendall(b"?")
        assert connection.recv(1) == b"?"
        before = cost()
        time.sleep(1)
        after = cost()
    assert after[0] - before[0] < 20e6
    assert after[1] - before[1] < 50


@pytest.mark.parametrize(
    ("suffix", "kind"), [("", socket.SOCK_STREAM), ("/udp", socket.SOCK_DGRAM)]
)
def test_port_in_use(image, host, suffix, kind):
    host.bind(LOOPBACK, 8000, kind)
    options = ["-p", f"8000:80{suffix}"]
    assert_refused(image, f"127.0.0.1:8000{suffix}: ", "in use", options=options, namespace=host)


def test_address_of_another_machine(image, host):
    options = ["-p", "[2001:db8::9]:8000:80"]
    assert_refused(image, "[2001:db8::9]:8000", "no such address", options=options, namespace=host)


def test_port_is_free_again_after_a_kill(start):
    first = start(*BOTH_PROTOCOLS)
    first.echo(LOOPBACK, 1)
    first.enclave.popen.kill()
    first.enclave.wait()
    start(*BOTH_PROTOCOLS).echo(LOOPBACK, 1)


def test_needs_no_privilege(base_image, host):
    with open_folder() as folder:
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, folder / part)
        (image := copy_image(base_image, folder / "disk.img")).chmod(0o644)
        loader = (*DROP_PRIVILEGES, folder / "bin/rkt-io-run", "--sgx", SGX_MODE, "--read-only")

        with Process(host.command(*loader, "-p", "8007:7", image, "netpeer-musl")) as enclave:
            enclave.wait_for("ready")
            with host.connect(LOOPBACK, 8007) as connection:
                connection.sendall(b"cat /proc/sys/kernel/hostname\n")
                assert read_all(connection) == b"rkt-io\n"
        with Process(host.command(*loader, "-p", "80:7", image, "true")) as enclave:
            assert_one_line(enclave.wait(), "127.0.0.1:80", "1024")
