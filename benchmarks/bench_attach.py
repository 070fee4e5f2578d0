# SPDX-License-Identifier: GPL-2.0
"""Measures the way into a running debug enclave, and what it costs the program."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench_network import REDIS, redis_get
from bench_storage import FILE_SIZE, QUEUED, SECONDS, Load
from harness import Experiment, Figure
from inside import RKT_IO, at_prompt, attach_command
from papers import reports
from rkt_io.host import MIB
from sides import ONE_CPU, TIMEOUT
from support import ENCLAVE_IP, HOST_IP, TAP_OPTIONS, made
from support.debian_trees import debian_image
from support.image import create_image
from support.named import named, own_runs
from support.netns import Namespace
from support.process import run
from support.runtime import Enclave

NAME = "bench"
TIMED = ("--time_based", f"--runtime={int(SECONDS * 1000)}ms")
EXEC = Figure("rkt-io exec NAME true", "ms", below=150)
PROMPT = Figure("rkt-io attach, to the prompt of Debian's bash", "ms", below=400)
ECHO = Figure("  a key's echo", "ms", below=0.9)
# How a run is started, and whether a shell is attached.
WAYS = {"with --name": False, "beside an idle shell": True}


class Images:
    """Each is made at its first use."""

    def __init__(self, work: Path) -> None:
        self.work = work

    @functools.cached_property
    def data(self) -> Path:
        (self.work / "data").write_bytes(os.urandom(FILE_SIZE))
        return self.work / "data"

    @functools.cached_property
    def root(self) -> Path:
        programs = ["busybox", "fio", "redis-server"]
        return create_image(self.work / "root.img", programs, {"/data": self.data})

    @functools.cached_property
    def disk(self) -> Path:
        return create_image(self.work / "disk.img", ["fio"], {"/data": self.data})

    @functools.cached_property
    def tools(self) -> Path:
        made("debian/inspection/.fetched")
        return debian_image("inspection", self.work / "tools.img", free_size=MIB)


def coming_in(images: Images) -> Experiment:
    def enclave() -> dict[str, float]:
        tools = images.tools
        with named(NAME, images.root, options=(*ONE_CPU, "--read-only")):
            start = time.monotonic()
            run(RKT_IO, "exec", NAME, "true").check()
            ended = time.monotonic()
            with at_prompt(attach_command(NAME, tools)) as keyboard:
                prompt = time.monotonic() - ended
                echo = keyboard.echo_ms()
        return {EXEC.name: 1000 * (ended - start), PROMPT.name: 1000 * prompt, ECHO.name: echo}

    return Experiment([EXEC, PROMPT, ECHO], enclave)


def effect(
    images: Images,
    host: Namespace,
    figure: Figure,
    has_shell: bool,
    load: Callable[[Enclave], float],
) -> Experiment:
    """Against the same enclave without a name."""

    def side(is_named: bool) -> dict[str, float]:
        options = (*ONE_CPU, "--read-only", *TAP_OPTIONS, *(("--name", NAME) if is_named else ()))
        tools = images.tools
        with contextlib.ExitStack() as stack:
            enclave = stack.enter_context(
                Enclave(images.root, "sh", options=options, namespace=host)
            )
            enclave.write("echo ready\n")
            enclave.wait_for("ready")
            enclave.take_output()
            if is_named and has_shell:
                stack.enter_context(at_prompt(attach_command(NAME, tools)))
            return {figure.name: load(enclave)}

    return Experiment([figure], lambda: side(True), lambda: side(False))


def attached_reads(images: Images, depth: int, min_ratio: float | None) -> Experiment:
    """The same fio, from the same attached image. The host has both disks in its cache."""
    title = f"128 KiB reads at depth {depth}, from an attached disk against a boot disk"
    figure = Figure(title, "MiB/s", min_ratio=min_ratio)

    def side(file: str) -> dict[str, float]:
        fio = (*Load("read", 128, depth).fio(file, direct=True), "--readonly", *TIMED)
        disk = f"--disk={str(images.disk).replace(',', ',,')},at=/disk,ro"
        with named(NAME, images.root, options=(*ONE_CPU, "--read-only")):
            result = run(*attach_command(NAME, images.disk, disk, *fio)).check()
        return {figure.name: reports.fio(result.stdout).rate}

    return Experiment([figure], lambda: side("/disk/data"), lambda: side("/var/lib/cntr/data"))


def experiments(work: Path) -> Iterator[Experiment]:
    def redis(enclave: Enclave) -> float:
        enclave.write(f"exec {REDIS[0]}\n")
        enclave.wait_for(REDIS[1])
        return redis_get(50, 200_000)(host, ENCLAVE_IP)

    def fio(enclave: Enclave) -> float:
        words = (*Load("randread", 4, QUEUED).fio("/data", direct=True), "--readonly", *TIMED)
        script = f"exec {' '.join(map(str, words))}"
        return reports.fio(enclave.wait(TIMEOUT, script.encode()).check().stdout).rate

    images = Images(work)
    with own_runs(), Namespace() as host:
        host.add_tap("tap0", f"{HOST_IP}/24")
        yield coming_in(images)
        for way, has_shell in WAYS.items():
            for title, unit, load in (("Redis GET", "requests/s", redis), ("fio", "MiB/s", fio)):
                figure = Figure(f"{title} {way}, against no name", unit, min_ratio=0.98)
                yield effect(images, host, figure, has_shell, load)
        yield attached_reads(images, QUEUED, 0.5)
        yield attached_reads(images, 1, None)
