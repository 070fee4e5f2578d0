# SPDX-License-Identifier: GPL-2.0
"""The experiments that only move packets: sendto, iperf3, and downloads over QUIC."""

from collections.abc import Iterator
from dataclasses import replace

from meter import Cost
from rkt_io.host import MIB, Error

from . import reports
from .experiment import Experiment, Panel, Reading
from .roots import QUIC
from .session import Session
from .systems import DIRECT, EXITS, NATIVE, OLDER_WAYS, ON_NETWORK, ON_RINGS, QUEUE, RINGS, sysctl

SENDTO = Panel(
    *("1a", "sendto of 32 bytes over UDP", "µs", "call"),
    "Native 16.4 µs, direct I/O 17.9, synchronous exits 91.7, asynchronous calls 96.7.",
    lower_is_better=True,
)
THROUGHPUT = Panel(
    *("1c", "iperf3 TCP, plaintext but for the WireGuard series", "Gbit/s", "MiB"),
    "With TLS, up to 9 times SCONE and SGX-LKL. Unencrypted, 25 Gbit/s against 26 native.",
)
ABLATIONS = Panel(
    *("5b", "iperf3 TCP by optimisation, plaintext but for the WireGuard series", "Gbit/s", "MiB"),
    "With TLS, offloads give 3 times the speed, and one-copy raises 11.6 Gbit/s to 15.",
)
EXIT_COUNT = Panel(
    *("r2", "Enclave exits during iperf3 UDP, plaintext", "exits for 1000 packets", "packet"),
    "I/O needs no exit.",
    lower_is_better=True,
    logarithmic=True,
)
DATAGRAMS = Panel("r4a", "iperf3 UDP, plaintext", "Gbit/s", "packet", "1.11 times native.")
DOWNLOADS = Panel(
    *("r4b", "curl over QUIC", "s", "MiB", "As native. Gramine takes 2.5 times as long."),
    lower_is_better=True,
)

TUNNELLED = replace(DIRECT, name="rkt-io with WireGuard", through_tunnel=True)
# The enclave's TCP has CUBIC. A host's default may be another.
TCP = ("--congestion=cubic",)
# A datagram that the host's queues drop was not sent.
LEAST_ARRIVING = 0.99

QUIC_SERVER = """
    for size; do truncate -s $size /tmp/$size; done
    cat >/tmp/nginx.conf <<END
        user root; pid /tmp/pid; error_log stderr; events {}
        http {
            access_log off; client_body_temp_path /tmp; proxy_temp_path /tmp;
            fastcgi_temp_path /tmp; uwsgi_temp_path /tmp; scgi_temp_path /tmp;
            ssl_certificate /data/cert.pem; ssl_certificate_key /data/key.pem;
            server { listen 4433 quic; root /tmp; }
        }
END
    nginx -e stderr -c /tmp/nginx.conf; echo ready; read _ || true
"""


def iperf3(session: Session, seconds: int, *options: str) -> tuple[reports.Load, Cost]:
    """The system is the server, and receives unless the options reverse that."""
    with session.meter() as cost:
        finish = session.begin("iperf3 --server --one-off --forceflush --interval 0")
        session.process.wait_for("Server listening")
        report = session.client("iperf3", "--json", f"--time={seconds}", "-c", session.ip, *options)
        finish()
    return reports.iperf3(report), cost


def udp(session: Session, seconds: int, size: int, *options: str) -> tuple[reports.Load, Cost]:
    load, cost = iperf3(session, seconds, "--udp", "--bitrate=0", f"--length={size}", *options)
    return reports.Load(load.operations * MIB / size, load.rate), cost


def experiments(quick: bool) -> Iterator[Experiment]:
    seconds = 1 if quick else 10

    def sendto(session: Session) -> Iterator[Reading]:
        with session.start_peer("/opt/datagrams-glibc") as sink:
            sink.wait_for("ready")
            with session.meter() as cost:
                report = session.do(f"/opt/datagrams-glibc {session.peer_ip} {seconds}")
            count, microseconds = map(float, report.split())
            arrived = int(sink.wait(stdin=b"%d\n" % count).check().stdout.split()[-1])
        if arrived < LEAST_ARRIVING * count:
            raise Error(f"only {arrived} of {count:.0f} datagrams arrived")
        yield Reading(SENDTO, "sendto", microseconds, count, cost)

    method = f"One thread sends for {seconds} s, and 99% of its datagrams must arrive."
    yield Experiment([SENDTO], method, (NATIVE, DIRECT, *OLDER_WAYS), sendto)

    def throughput(session: Session) -> Iterator[Reading]:
        for case, options in (("receiving", TCP), ("sending", (*TCP, "--reverse"))):
            load, cost = iperf3(session, seconds, *options)
            yield Reading(THROUGHPUT, case, load.rate, load.operations, cost)

    method = f"One stream for {seconds} s. Stock iperf3 has no TLS. The peer runs wireguard-go."
    in_go = replace(NATIVE, name="native with wireguard-go", through_tunnel=True)
    yield Experiment([THROUGHPUT], method, (*ON_NETWORK, in_go, TUNNELLED), throughput)

    def ablations(session: Session) -> Iterator[Reading]:
        load, cost = iperf3(session, seconds, *TCP, "--reverse")
        yield Reading(ABLATIONS, "sending", load.rate, load.operations, cost)

    no_offloads = "ethtool -K eth0 tx off rx off tso off gso off gro off"
    systems = (
        replace(DIRECT, name="rkt-io with all on", options=sysctl("one_copy_tcp", 1)),
        replace(DIRECT, name="rkt-io without one-copy", options=sysctl("one_copy_tcp", 0)),
        replace(DIRECT, name="rkt-io without offloads", prelude=no_offloads),
        TUNNELLED,
    )
    yield Experiment([ABLATIONS], f"{method} One-copy needs the offloads.", systems, ablations)

    def exit_count(session: Session) -> Iterator[Reading]:
        load, cost = udp(session, seconds, 1460, "--reverse")
        assert cost.exits is not None
        yield Reading(
            EXIT_COUNT, "sending", 1000 * cost.exits / load.operations, load.operations, cost
        )

    method = f"Packets of 1460 bytes for {seconds} s. The exits of starting iperf3 count too."
    yield Experiment([EXIT_COUNT], method, (EXITS, QUEUE, DIRECT, RINGS), exit_count)

    def datagrams(session: Session) -> Iterator[Reading]:
        for size in (64, 1460) if quick else (64, 256, 512, 1024, 1460):
            load, cost = udp(session, seconds, size)
            yield Reading(DATAGRAMS, f"{size} bytes", load.rate, load.operations, cost)

    method = f"The peer sends as fast as it can for {seconds} s. What the system receives counts."
    yield Experiment([DATAGRAMS], method, ON_RINGS, datagrams)
    yield downloads((10, 100) if quick else (10, 100, 1000))


def downloads(megabytes: tuple[int, ...]) -> Experiment:
    def measure(session: Session) -> Iterator[Reading]:
        sizes = [f"{count}MB" for count in megabytes]
        with session.start_peer("bash", "-ec", QUIC_SERVER, "-", *sizes, root=QUIC) as server:
            server.wait_for("ready")
            session.do("curl --version >/dev/null")
            for count in megabytes:
                with session.meter() as cost:
                    report = session.do(
                        "curl -sS --fail --http3-only --cacert cert.pem -o /dev/null -w "
                        "'%{http_version} %{size_download} %{time_total}' "
                        f"https://{session.peer_ip}:4433/{count}MB"
                    )
                version, size, seconds = map(float, report.split())
                if (version, size) != (3, count * 10**6):
                    raise reports.failed(report)
                yield Reading(DOWNLOADS, f"{count} MB", seconds, size / MIB, cost)
            server.wait().check()

    method = "curl in the system downloads over HTTP/3 from nginx. Both are Debian 13's."
    return Experiment([DOWNLOADS], method, ON_RINGS, measure, root=QUIC)
