# SPDX-License-Identifier: GPL-2.0
"""Measures the key service, on SQLite and loopback: a start, PostgreSQL at lag 0, and anchors."""

import contextlib
import functools
import select
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from forking import postgres
from harness import Experiment, Figure
from rkt_io.host import MIB, Argument, Error, run_tool
from rkt_io.images.protection.verity import append_tree
from rkt_io.keys import datagram
from rkt_io.production.bundle import write_bundle
from rkt_io.production.configuration import read_configuration
from rkt_io.production.mock_platform import MockPlatform
from sides import TIMEOUT, Shell, named
from support import made
from support.debian_trees import debian_image, on_host
from support.image import create_image
from support.key_service import RKT_IO, Server, Service, key_service, unused_port
from support.mock_quoting import quoting_service
from support.process import Process
from support.runtime import LOADER, SGX_MODE, Enclave
from support.simulated_enclave import IMAGE, SimulatedEnclave, add, made_up_bundle

START = Figure("key service: from the loader to the program's first line", "ms", below=500)
PGBENCH = postgres.figures("TPC-B, 8 clients at lag 0, against no key service", 0.6)
ANCHORS = Figure("key service: anchors of 100 simulated instances", "1/s", at_least=5000)
INSTANCES, ANCHOR_SECONDS = 100, 2
POSTGRES = """
    export PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=/data/db PGHOST=/tmp PGDATABASE=postgres
    as_nobody() { setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }
    start() { as_nobody pg_ctl --silent --log /tmp/log -o '-k /tmp -h 0.0.0.0' start; }
    stop() { as_nobody pg_ctl --silent stop; }
"""
POSTGRES_SETUP = """
    install -d -o nobody /data/db
    as_nobody initdb --auth trust --no-sync --no-locale
    echo 'host all all samenet trust' >> /data/db/pg_hba.conf
    start; as_nobody pgbench --initialize --quiet --scale 8; stop
"""


class Application:
    """A signed enclave with a fresh disk. It asks the service, or else is provisioned by hand."""

    def __init__(
        self, name: str, service: Service, aesm: Argument, root: Path, top: str, asks: bool = True
    ) -> None:
        self.name, self.service, self.root, self.asks = name, service, root, asks
        self.bundle, disk, self.key = (
            service.work / f"{name}.{end}" for end in ("signed", "img", "key")
        )
        run_tool(*RKT_IO, "image", "create", disk, "--size=1G", "--encrypt", "--key-file", self.key)
        (configuration := service.work / f"{name}.toml").write_text(f"""
            {top}
            console = true
            disk = [{{at = "/data", integrity = "fresh"}}]
            owner = {{public-key = "{service.public_key}", key-service = {str(asks).lower()}}}
        """)
        write_bundle(read_configuration(configuration), signing_key(service.work), self.bundle)
        if asks:
            given = (f"--instance={name}", f"--disk-key=/data={self.key}")
            service.command("add", self.bundle, *given).check()
        self.options: list[Argument] = ["--sgx", SGX_MODE, *Enclave.common_options, "--aesm", aesm]
        self.options += ["--signed", self.bundle, f"--disk={disk},at=/data"]

    @contextlib.contextmanager
    def running(self, server: Server, *options: str) -> Iterator[Process]:
        port = unused_port()
        asking = (f"--key-service={server.endpoint}", f"--instance={self.name}")
        options += asking if self.asks else ("-p", f"{port}:51821")
        with Process([LOADER, *self.options, *options, self.root]) as enclave:
            if not self.asks:
                run_tool(
                    *(*RKT_IO, "provision", self.bundle, f"127.0.0.1:{port}"),
                    *(f"--owner-key={self.service.path}/owner.pem", *self.service.evidence),
                    f"--disk-key=/data={self.key}",
                )
            yield enclave
            enclave.wait(TIMEOUT).check()


@functools.cache
def signing_key(work: Path) -> Path:
    run_tool("openssl", "genrsa", "-3", "-out", work / "signer.pem", "3072")
    return work / "signer.pem"


def start_up(service: Service, server: Server, aesm: Argument) -> Experiment:
    """With a fresh disk and a certificate for TLS."""

    @functools.cache
    def application() -> Application:
        root = create_image(service.work / "echo-root.img", ["echo"])
        top = f'root.verity = "{append_tree(root).root_hash}"\ntls.names = "localhost"\n'
        return Application(
            "echo", service, aesm, root, top + 'program = "echo"\narguments = ["up"]'
        )

    def enclave() -> dict[str, float]:
        app, start = application(), time.monotonic()
        with app.running(server) as process:
            process.wait_for("up\n")
            return {START.name: 1000 * (time.monotonic() - start)}

    return Experiment([START], enclave)


def pgbench(service: Service, server: Server, aesm: Argument) -> Experiment:
    """The clients are on the host, and both sides have the same user network and kind of disk."""

    @functools.cache
    def root() -> tuple[Path, str]:
        made("debian/postgres/.fetched")
        setpriv = {"/usr/bin/setpriv": Path("/usr/bin/setpriv")}
        image = debian_image("postgres", service.work / "postgres-root.img", setpriv, MIB)
        return (
            image,
            f'program = "bash"\narguments = ["-e"]\nroot.verity = "{append_tree(image).root_hash}"',
        )

    @functools.cache
    def application(asks: bool) -> Application:
        app = Application(f"postgres-{asks}".lower(), service, aesm, *root(), asks)
        with app.running(server) as process:
            Shell(process).do(POSTGRES + POSTGRES_SETUP)
        return app

    def side(asks: bool) -> dict[str, float]:
        port, log = unused_port(), service.work / "pgbench"
        with application(asks).running(server, "-p", f"{port}:5432") as process:
            (shell := Shell(process)).do(f"{POSTGRES} cat /data/db/base/*/* > /dev/null; start")
            run_tool(
                *(*on_host("postgres", f"{postgres.BIN}/pgbench"), *postgres.LOAD, "--client=8"),
                *(f"--log-prefix={log}", "-h", "127.0.0.1", "-p", str(port), "-U", "nobody"),
                "postgres",
                timeout=TIMEOUT,
            )
            shell.do("stop")
        (written,) = service.work.glob("pgbench.*")
        values = postgres.summarise(written.read_text())
        written.unlink()
        return named(PGBENCH, values)

    return Experiment(PGBENCH, lambda: side(True), lambda: side(False), warms_itself=True)


def anchors(service: Service, server: Server, platform: MockPlatform) -> Experiment:
    """As the kernel does, each has one request outstanding. Every request has a new commit."""

    @functools.cache
    def instances() -> dict[bytes, SimulatedEnclave]:
        bundle, found = made_up_bundle(service), {}
        for name in (f"simulated{number}" for number in range(INSTANCES)):
            add(service, name, bundle)
            enclave = SimulatedEnclave(platform, bundle, name, IMAGE).start(server.address)
            found[enclave.session] = enclave
        return found

    def load() -> dict[str, float]:
        enclaves, confirmed = instances(), 0
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.connect(server.address)
            start = time.monotonic()
            for enclave in enclaves.values():
                udp.send(enclave.request(IMAGE.commit + enclave.number + 1))
            outstanding = len(enclaves)
            while outstanding:
                if not select.select([udp], [], [], 10)[0]:
                    raise Error("the key service did not answer an anchor")
                data = udp.recv(datagram.SIZE)
                enclave = enclaves[data[datagram.SESSION]]
                confirmed += not enclave.open(data).reason
                if time.monotonic() - start < ANCHOR_SECONDS:
                    udp.send(enclave.request(IMAGE.commit + enclave.number + 1))
                else:
                    outstanding -= 1
            rate = confirmed / (time.monotonic() - start)
        disk = service.facts(enclave.instance.decode())["disks"]["/data"]
        if disk["anchored_commit"] != IMAGE.commit + enclave.number:
            raise Error("the key service confirmed an anchor that it has not recorded")
        return {ANCHORS.name: rate}

    return Experiment([ANCHORS], load, warms_itself=True)


def experiments(work: Path) -> Iterator[Experiment]:
    with (
        quoting_service() as aesm,
        key_service(work, aesm.platform) as service,
        service.server() as server,
    ):
        socket_path = str(aesm.server_address)
        yield start_up(service, server, socket_path)
        yield pgbench(service, server, socket_path)
        yield anchors(service, server, aesm.platform)
