# SPDX-License-Identifier: GPL-2.0
"""A key service on loopback, for tests and benchmarks."""

import contextlib
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from rkt_io.host import Argument, Error
from rkt_io.keys import audit, folder, registry, storage
from rkt_io.production.mock_platform import MockPlatform

from .process import Result, run
from .runtime import BUILD

# Set by `make check-keys`.
CAMPAIGN = bool(os.environ.get("RKT_IO_KEYS_CAMPAIGN"))
# That interpreter has the library which verifies quotes.
RKT_IO = (BUILD / "venv/bin/python", BUILD / "bin/rkt-io")
START_SECONDS = 60


def unused_port() -> int:
    """For TCP and UDP. It is below the dynamic ones, so it stays free while a server restarts."""
    while True:
        port = 10000 + int.from_bytes(os.urandom(2)) % 20000
        with (
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
            contextlib.suppress(OSError),
        ):
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            return port


class Server:
    """A process of `rkt-io keys serve`. Its output goes to a file, and lasts across restarts."""

    def __init__(
        self,
        path: Path,
        options: Sequence[Argument],
        host: str = "127.0.0.1",
        prefix: Sequence[Argument] = (),
        reached_at: str = "127.0.0.1",
    ) -> None:
        self.address = (reached_at, unused_port())
        self.endpoint = f"{reached_at}:{self.address[1]}"
        self._command = [
            *prefix,
            *RKT_IO,
            "keys",
            "serve",
            path,
            f"--listen={host}:{self.address[1]}",
        ]
        self._command += options
        self._output = path.with_name(f"output-{self.address[1]}")
        self._output.touch()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        if "internal error" in self.output() or "Traceback" in self.output():
            raise Error(self.output())

    def output(self) -> str:
        return self._output.read_text()

    def start(self) -> None:
        starts, deadline = self.output().count("listening on"), time.monotonic() + START_SECONDS
        with self._output.open("ab") as file:
            self.process = subprocess.Popen(self._command, stdout=file, stderr=file)
        while self.output().count("listening on") == starts:
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise Error(f"the key service did not start\n{self.output()}")
            time.sleep(0.01)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Service:
    """A service's folder and database, which trusts the quotes of one mock platform."""

    def __init__(self, work: Path, platform: MockPlatform, url: str | None = None) -> None:
        self.work, self.path, self.platform = work, work / "keys", platform
        self.public_key = folder.create(self.path)
        self.folder = folder.Folder(self.path)
        self.database = storage.open_database(self.path, self.folder.public_key, url)
        self.collateral = work / "collateral.json"
        self.collateral.write_text(json.dumps(platform.collateral()))
        self.evidence: list[Argument] = ["--collateral", self.collateral]
        self.evidence.append("--insecure-accept-emulated")

    def server(self, *options: Argument) -> Server:
        return Server(self.path, [*self.evidence, *options])

    def command(self, name: str, *arguments: Argument) -> Result:
        return run(*RKT_IO, "keys", name, self.path, *arguments)

    def facts(self, instance: str) -> Any:
        return registry.describe(self.database, self.folder, instance)[instance]

    def log(self, instance: str | None = None) -> list[str]:
        """Without the times."""
        return [line.partition(" ")[2] for line in audit.lines(self.database, instance)]

    def let_leases_run_out(self) -> None:
        """As if the holders had been silent for a minute."""
        with self.database.transaction():
            self.database.run("UPDATE instances SET heard = heard - 60 WHERE state = 'running'")


@contextlib.contextmanager
def key_service(work: Path, platform: MockPlatform, url: str | None = None) -> Iterator[Service]:
    service = Service(work, platform, url)
    with contextlib.closing(service.database):
        yield service
