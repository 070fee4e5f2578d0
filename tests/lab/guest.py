# SPDX-License-Identifier: GPL-2.0
"""A running guest: its processes, its files, and QEMU's controls."""

import contextlib
import itertools
import json
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from rkt_io.host import Argument, Error, find_program
from support.process import Result

from .boot import USERS, kernel_image
from .channel import Channel
from .machine import Card, Drive, Machine

TIMEOUT = 240
# For any sign of life, the first included, on a host that is busy.
SILENCE_TIMEOUT = 300
KERNEL_OPTIONS = (
    "console=ttyS0 loglevel=5 panic=-1 intel_iommu=on mitigations=off tsc=reliable no_timer_check "
    "oops=panic cryptomgr.notests init_on_alloc=0 nvme_core.multipath=0"
)


class GuestProcess:
    """Leaving the `with` block kills the process and its group."""

    def __init__(self, guest: "Guest", id: int, command: str) -> None:
        self.guest, self.id, self.command = guest, id, command
        # As the guest knows it.
        self.pid = -1
        self.status: int | None = None
        self.stdout, self.stderr = bytearray(), bytearray()
        self.stats_file: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        self.kill()

    def take(self, message: dict[str, Any]) -> None:
        self.pid = message.get("pid", self.pid)
        self.status = message.get("status", self.status)
        self.stdout += message.get("stdout", "").encode("latin-1")
        self.stderr += message.get("stderr", "").encode("latin-1")

    def _await(self, done: Callable[[], bool], timeout: float, problem: str) -> None:
        self.guest.pump(lambda: done() or self.status is not None, timeout)
        if not done():
            output = (self.stdout + self.stderr).decode(errors="replace")
            raise Error(f"{problem}: {self.command}\n{output}")

    def send_signal(self, number: int, *, group: bool = False) -> None:
        self.guest.agent.send(call="signal", id=self.id, number=number, group=group)

    def kill(self) -> None:
        if self.status is None and self.guest.alive:
            self.send_signal(signal.SIGKILL, group=True)
            if not self.guest.pump(lambda: self.status is not None, 60):
                raise self.guest.give_up(f"cannot kill {self.command}")

    def write(self, data: bytes, *, close: bool = False) -> None:
        """Send input, no more than a pipe holds."""
        self.guest.agent.send(call="feed", id=self.id, data=data.decode("latin-1"), close=close)

    def wait_for(self, text: str, timeout: float = TIMEOUT) -> None:
        """Wait until standard output or error has shown `text`."""
        wanted = text.encode()
        self._await(lambda: wanted in self.stdout or wanted in self.stderr, timeout, f"no {text!r}")

    def wait(self, timeout: float = TIMEOUT, stdin: bytes = b"") -> Result:
        """Send `stdin`, close the input, and wait for the end. Raises when time runs out."""
        self.write(stdin, close=True)
        self._await(lambda: self.status is not None, timeout, f"still running after {timeout} s")
        assert self.status is not None
        stderr = self.stderr.decode(errors="replace")
        result = Result(self.command, self.status, bytes(self.stdout), stderr)
        if self.stats_file:
            result.stats = json.loads(self.stats_file.read_text() or "{}")
        return result


class Guest:
    """Boots at once. `folder` takes the drives' files and the logs. `prefix` runs QEMU."""

    def __init__(
        self, machine: Machine, initramfs: Path, folder: Path, prefix: Sequence[Argument] = ()
    ) -> None:
        self.machine, self.folder = machine, folder
        self.agent, self._monitor = Channel(), Channel()
        self._ids = itertools.count()
        self._trace_start = 0
        self._processes: dict[int, GuestProcess] = {}
        # The guest's /host.
        self._exchange = folder / "exchange"
        self._exchange.mkdir()
        self._exchange.chmod(0o755)
        for drive in machine.drives:
            for namespace in drive.namespaces:
                with self.drive_file(drive, namespace.id).open("wb") as file:
                    file.truncate(namespace.size)
        channels = (self.agent.far_end, self._monitor.far_end)
        with (folder / "console").open("ab") as console:
            self._qemu = subprocess.Popen(
                [*prefix, *self._command(initramfs)],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                cwd=folder,
                pass_fds=[channel.fileno() for channel in channels],
            )
        for channel in channels:
            channel.close()
        try:
            self.qmp("qmp_capabilities")
            self.sh(" && ".join(f"mkdir /home/{u} && chown {u}:{u} /home/{u}" for u in USERS))
        except BaseException:
            self.close()
            raise

    def _command(self, initramfs: Path) -> list[Argument]:
        share = "local,security_model=none,multidevs=remap"
        return [
            *(find_program("setpriv"), "--pdeathsig", "KILL", find_program("qemu-system-x86_64")),
            *self.machine.arguments(self.folder),
            *("-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio", "-D", "trace"),
            *("-kernel", kernel_image(), "-initrd", initramfs, "-append", KERNEL_OPTIONS),
            *("-chardev", f"socket,id=monitor,fd={self._monitor.far_end.fileno()}"),
            *("-mon", "monitor,mode=control"),
            *("-chardev", f"socket,id=agent,fd={self.agent.far_end.fileno()}"),
            *("-device", "virtio-serial-pci,addr=1a.0,max_ports=2"),
            *("-device", "virtserialport,chardev=agent"),
            *("-fsdev", f"{share},id=usr,path=/usr,readonly=on"),
            *("-device", "virtio-9p-pci,addr=1b.0,fsdev=usr,mount_tag=usr"),
            *("-fsdev", f"{share},id=host,path=exchange"),
            *("-device", "virtio-9p-pci,addr=1c.0,fsdev=host,mount_tag=host"),
        ]

    @property
    def alive(self) -> bool:
        return self._qemu.poll() is None

    @property
    def console(self) -> str:
        return (self.folder / "console").read_text(errors="replace")

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.wait()
        self.agent.close()
        self._monitor.close()

    def give_up(self, problem: str) -> Error:
        self.close()
        return Error(f"{problem}; the guest's console ends with:\n{self.console[-8000:]}")

    def pump(self, done: Callable[[], bool], timeout: float) -> bool:
        """Take the agent's messages until `done`. False if time runs out first."""
        deadline = time.monotonic() + timeout
        while not done():
            try:
                message = self.agent.receive(deadline)
            except TimeoutError:
                return False
            except OSError:
                raise self.give_up("the guest has stopped") from None
            self._processes[message["id"]].take(message)
        return True

    def start(
        self, *command: Argument, user: str = "root", env: Mapping[str, str] | None = None
    ) -> GuestProcess:
        """Start a program. Root starts in /, and the others in their homes."""
        words = [str(word) for word in command]
        process = GuestProcess(self, next(self._ids), shlex.join(words))
        self._processes[process.id] = process
        self.agent.send(
            call="start",
            id=process.id,
            command=words,
            user=USERS[user],
            cwd="/" if user == "root" else f"/home/{user}",
            env=dict(env or {}),
        )
        if not self.pump(lambda: process.pid >= 0, SILENCE_TIMEOUT):
            raise self.give_up("the guest hangs")
        return process

    def run(self, *command: Argument, user: str = "root", timeout: float = TIMEOUT) -> Result:
        with self.start(*command, user=user) as process:
            return process.wait(timeout)

    def sh(self, script: str, *arguments: Argument, user: str = "root") -> str:
        """Run a script that must succeed, with `arguments` as $1 and on. Returns its output."""
        return self.run("sh", "-ec", script, "sh", *arguments, user=user).check().stdout

    def start_enclave(
        self,
        image: Argument,
        *program: Argument,
        options: Sequence[Argument] = (),
        user: str = "alice",
    ) -> GuestProcess:
        """Start the installed rkt-io-run. The result has the counters of --stats."""
        stats = self._exchange / f"stats-{next(self._ids)}"
        stats.touch()
        stats.chmod(0o666)
        command = ("rkt-io-run", "--sgx", "emulated", "--stats", f"/host/{stats.name}")
        process = self.start(*command, *options, image, *program, user=user)
        process.stats_file = stats
        return process

    def run_enclave(
        self,
        image: Argument,
        *program: Argument,
        options: Sequence[Argument] = (),
        user: str = "alice",
        timeout: float = TIMEOUT,
    ) -> Result:
        with self.start_enclave(image, *program, options=options, user=user) as process:
            return process.wait(timeout)

    def kill_all(self) -> None:
        for process in list(self._processes.values()):
            process.kill()

    def put(
        self, path: str, content: bytes | Path, *, user: str = "root", mode: int = 0o644
    ) -> str:
        """Make a file in the guest's memory, and the folders above it. Returns `path`."""
        passing = self._exchange / f"file-{next(self._ids)}"
        if isinstance(content, Path):
            shutil.copyfile(content, passing)
        else:
            passing.write_bytes(content)
        source = f"/host/{passing.name}"
        self.run("install", "-D", f"-m{mode:o}", "-o", user, "-g", user, source, path).check()
        passing.unlink()
        return path

    def read(self, path: str) -> str:
        return self.run("cat", path).check().stdout

    def driver(self, device: Drive | Card) -> str | None:
        """The name of the guest kernel's driver that has the device."""
        link = self.run("readlink", f"/sys/bus/pci/devices/{device.address}/driver").stdout
        return Path(link.strip()).name or None

    def _await_name(self, pattern: str) -> str:
        script = 'until set -- $0; [ -e "$1" ]; do sleep 0.1; done; echo "${1##*/}"'
        return self.run("sh", "-c", script, pattern, timeout=60).check().stdout.strip()

    def interface(self, card: Card) -> str:
        """Wait until the guest's kernel has the card, and return a name such as eth0."""
        below = "virtio*/" if card.model.startswith("virtio") else ""
        return self._await_name(f"/sys/bus/pci/devices/{card.address}/{below}net/*")

    def block_device(self, drive: Drive, namespace: int = 1) -> str:
        """Wait until the guest's kernel has the drive, and return a path such as /dev/nvme0n1."""
        pattern = f"/sys/bus/pci/devices/{drive.address}/nvme/*/nvme*n{namespace}"
        return f"/dev/{self._await_name(pattern)}"

    def drive_file(self, drive: Drive, namespace: int = 1) -> Path:
        """The host's file that holds a namespace."""
        return self.folder / drive.backend(namespace)

    def load(self, drive: Drive, image: Path | None, namespace: int = 1) -> None:
        """Blank a namespace that is not in use, and write an image to its start."""
        with self.drive_file(drive, namespace).open("r+b") as file:
            size = file.seek(0, 2)
            if image and image.stat().st_size > size:
                raise Error(f"{image} is larger than the {size} bytes of the drive {drive.name}")
            file.truncate(file.seek(0))
            if image:
                with image.open("rb") as source:
                    shutil.copyfileobj(source, file)
            file.truncate(size)

    def qmp(self, command: str, **arguments: Any) -> Any:
        """Run a command of QEMU's monitor."""
        deadline = time.monotonic() + 60
        try:
            self._monitor.send(execute=command, arguments=arguments)
            while "return" not in (reply := self._monitor.receive(deadline)):
                if "error" in reply:
                    raise Error(f"QEMU refuses {command}: {reply['error']['desc']}")
        except OSError:
            raise self.give_up(f"QEMU does not answer {command}") from None
        return reply["return"]

    def set_link(self, card: Card, up: bool) -> None:
        self.qmp("set_link", name=card.name, up=up)

    @contextlib.contextmanager
    def trace(self, *events: str) -> Iterator[list[str]]:
        """Once the block has ended, the list has QEMU's lines for these trace events."""
        lines: list[str] = []
        self._trace_start = (self.folder / "trace").stat().st_size
        for event in events:
            self.qmp("trace-event-set-state", name=event, enable=True)
        try:
            yield lines
        finally:
            for event in events if self.alive else ():
                self.qmp("trace-event-set-state", name=event, enable=False)
        lines += self._traced().splitlines()

    def _traced(self) -> str:
        return (self.folder / "trace").read_bytes()[self._trace_start :].decode(errors="replace")

    def wait_for_trace(self, text: str, timeout: float = TIMEOUT) -> None:
        """Within trace(): wait until QEMU has logged `text`."""
        deadline = time.monotonic() + timeout
        while text not in self._traced():
            if time.monotonic() > deadline:
                raise Error(f"no {text!r} in QEMU's trace after {timeout} s")
            time.sleep(0.05)
