# SPDX-License-Identifier: GPL-2.0
"""A host that lies about the door's rings, and a client that breaks the protocol."""

import contextlib
import mmap
import os
import random
import struct
from pathlib import Path

import pytest
from rkt_io.runs import frames
from rkt_io.runs.frames import frame
from support.launching import wait_until
from support.named import knock, shell, start_frame, take_frame

# In src/abi/door.h.
LINES, RING_SIZE = 4, 512 << 10
LINE_SIZE = 128 + 2 * RING_SIZE
FIELDS = {"closed": 0, "in_tail": 8, "out_head": 16}
FIELDS |= {"opened": 64, "hung_up": 72, "in_head": 80, "out_tail": 88, "awaited": 96}


class Door:
    """The memory that the run under test shares with its enclave."""

    def __init__(self, pid):
        links = Path(f"/proc/{pid}/fd").iterdir()
        (path,) = (each for each in links if "rkt-io-door" in os.path.realpath(each))
        with path.open("r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)

    def get(self, line, field):
        return struct.unpack_from("<Q", self.memory, 64 + line * LINE_SIZE + FIELDS[field])[0]

    def set(self, line, field, value):
        struct.pack_into("<Q", self.memory, 64 + line * LINE_SIZE + FIELDS[field], value % 2**64)
        self.memory[0] = (self.memory[0] + 1) % 256

    def busy_lines(self):
        return [n for n in range(LINES) if self.get(n, "opened") != self.get(n, "closed")]


@pytest.fixture
def door(app, assert_tidy):
    made = Door(app.pid)
    wait_until(lambda: not made.busy_lines())
    yield made
    assert_tidy()


def rest_of(connection):
    with contextlib.suppress(ConnectionError), connection.makefile("rb") as file:
        return file.read()
    return b""


@pytest.mark.parametrize("field", ["in_head", "out_tail"])
@pytest.mark.parametrize("change", [RING_SIZE + 1, -RING_SIZE - 1, 2**32, 2**63])
def test_an_impossible_position_ends_only_that_connection(door, field, change):
    with knock("app") as connection:
        script = "echo in; while :; do sleep 0.02; echo more; done"
        connection.sendall(start_frame("exec", "sh", "-c", script))
        take_frame(connection)
        (line,) = door.busy_lines()

        def lie():
            # The loader writes the truth again whenever it moves bytes.
            door.set(
                line,
                field,
                door.get(line, "out_head" if field == "out_tail" else "in_tail") + change,
            )
            return line not in door.busy_lines()

        wait_until(lie)
        assert len(rest_of(connection)) < 4096


def test_scribbles_harm_neither_the_program_nor_the_loader(door):
    generator = random.Random(1)
    for _ in range(25):
        with knock("app") as connection:
            connection.sendall(start_frame("exec", "yes"))
            take_frame(connection)
            (line,) = door.busy_lines()
            for _ in range(20):
                field = generator.choice(["in_head", "out_tail", "in_tail", "out_head", "awaited"])
                near = door.get(line, field) + generator.randint(-RING_SIZE, RING_SIZE)
                door.set(line, field, generator.choice([near, generator.getrandbits(64)]))
                start = 64 + line * LINE_SIZE + 128 + generator.randrange(256)
                door.memory[start : start + 64] = generator.randbytes(64)
        wait_until(lambda: not door.busy_lines())


def test_a_made_up_connection_ends_with_its_hang_up(door):
    line, number = LINES - 1, door.get(LINES - 1, "opened")
    for value in (2**64 - 1, number):
        door.set(line, "opened", value)
        door.set(line, "hung_up", value)
        wait_until(lambda: shell("app", "true") == "" and not door.busy_lines())


@pytest.mark.parametrize(
    "bad",
    [
        frame(frames.DATA, frames.INPUT, bytes(frames.window_of(frames.INPUT) + 1)),
        frame(frames.END) + frame(frames.DATA, frames.INPUT, b"late"),
        frame(frames.CREDIT, frames.OUTPUT, b"\xff\xff\xff\xff"),
        frame(frames.CREDIT, frames.OUTPUT, b"\0"),
        frame(frames.SIGNAL, 0, b"\0"),
        frame(frames.RESIZE, 0, b"\0"),
        frame(frames.DATA, 200, b"x"),
        frame(frames.EXIT, 0, b"\0"),
        start_frame("logs"),
        frames.HEADER.pack(frames.DATA, 0, 0, 2**32 - 1),
    ],
    ids=range(10),
)
def test_a_bad_frame_ends_the_session(assert_tidy, bad):
    with knock("app") as connection:
        connection.sendall(start_frame("exec", "sleep", "1000") + bad)
        assert rest_of(connection) == b""
    assert_tidy()


@pytest.mark.parametrize(
    "request_",
    [b"job=dance\0", b"job=exec\0", b"job=attach\0", b"job=logs", b"job=attach\0disk=1 rw /\0"],
)
def test_a_bad_request_is_answered(app, request_):
    with knock("app") as connection:
        connection.sendall(frame(frames.START, 0, request_))
        kind, _, outcome = take_frame(connection)
    assert (kind, outcome[0]) == (frames.EXIT, 125) and b"does not understand" in outcome
