# SPDX-License-Identifier: GPL-2.0
"""A production enclave with a key service: signing it, adding it, and running its shell."""

import contextlib
import itertools
import os
import signal
from types import SimpleNamespace

from rkt_io.keys import registry
from rkt_io.production.bundle import read_bundle
from rkt_io.production.records import Tag

from support.attesting import EMULATED, rkt_io, sign, signed_command
from support.image import copy_image
from support.key_service import Server, key_service
from support.mock_quoting import quoting_service
from support.process import Process, family, wait_for_death

NUMBERS = itertools.count()


class Run(Process):
    """An enclave whose program is a shell."""

    def do(self, script):
        self.write(f"{script}\necho '[done]'\n")
        self.wait_for("[done]\n")
        return self.take_output().partition("[done]")[0]

    def signal_all(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def kill(self):
        """Returns once its disks are free."""
        processes = family(self.pid)
        self.signal_all(signal.SIGKILL)
        for pid in processes:
            wait_for_death(pid)

    def reason(self):
        """The fixed word with which it failed."""
        result = self.wait()
        assert result.status == 125, result
        return result.stderr.splitlines()[-1].removeprefix("rkt-io-run: ").partition(": ")[0]


class Site:
    """A service, a mock of the quoting service, a root image and an empty fresh disk."""

    def __init__(self, folder, service, aesm, root, root_hash):
        self.folder, self.service, self.aesm = folder, service, aesm
        self.root, self.root_hash = root, root_hash
        self.key, self.empty = folder / "data.key", folder / "empty.img"
        rkt_io(
            "image", "create", self.empty, "--size=32M", "--encrypt", "--key-file", self.key
        ).check()
        (folder / "password").write_text("password marker\n")

    def configuration(self, top='program = "sh"', more=""):
        return f"""
            {top}
            memory = "256M"
            console = true
            root.verity = "{self.root_hash}"
            [[disk]]
            at = "/data"
            integrity = "fresh"
            [owner]
            public-key = "{self.service.public_key}"
            key-service = true
            secret-files = "password"
            {more}
        """

    def sign(self, name, **changes):
        return sign(self.folder, self.configuration(**changes), name)

    def server_in(self, namespace, ip):
        return Server(self.service.path, self.service.evidence, ip, namespace.command(), ip)

    def instance(self, bundle, folder, endpoint, *, formats=False):
        """A new one, with its own disk. If that is to be formatted, the file is yet to be made."""
        name = f"app{next(NUMBERS)}"
        registry.add(
            *(self.service.database, self.service.folder, name, read_bundle(bundle)),
            *([] if formats else [("/data", self.key)], [("password", self.folder / "password")]),
            formats_disks=formats,
            shared_names=[
                each for each in read_bundle(bundle).texts(Tag.TLS_NAME) if "{" not in each
            ],
        )
        own = folder / f"{name}.img"
        if not formats:
            copy_image(self.empty, own)

        def command(*options, disk=own, bundle=bundle, endpoint=endpoint, name=name):
            disk = f"{disk},at=/data" + ",create=200M" * formats
            asking = ("--key-service", endpoint, "--instance", name, "--disk", disk)
            platform = (*EMULATED, "--aesm", self.aesm)
            return signed_command(bundle, self.root, *platform, *asking, *options)

        def start(*options, **changes):
            return Run(command(*options, **changes))

        return SimpleNamespace(name=name, disk=own, start=start, command=command)


@contextlib.contextmanager
def site_with(folder, root, root_hash):
    with quoting_service() as aesm, key_service(folder, aesm.platform) as service:
        yield Site(folder, service, aesm.server_address, root, root_hash)
