# SPDX-License-Identifier: GPL-2.0
"""rkt-io exec: its streams, terminal, signals and statuses, and clients that die or stall."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import termios

import pytest
from support import built
from support.launching import Terminal, started, wait_until
from support.named import client, client_command, knock, named, shell
from support.process import Process


def execute(script, *options, stdin=None):
    return client("exec", *options, "app", "sh", "-c", script, stdin=stdin)


def test_it_is_like_the_program(app):
    result = execute("id; pwd; cat data; echo $COLOUR $HOME; ls /proc/$$/fd; ulimit -n >&2").check()
    assert result.stdout.split("\n")[:4] == [
        "uid=999(service) gid=998(service) groups=77(extra),998(service)",
        *("/srv", "the program's", "blue /srv"),
    ]
    assert result.stdout.split("\n")[4:] == ["0", "1", "2", ""]
    assert result.stderr == "1024\n"
    assert execute("cat /proc/self/oom_score_adj > /dev/stdout").stdout == "1000\n"
    assert execute("cat /proc/$PPID/oom_score_adj").stdout == "0\n"


def test_options_stand_before_or_after_the_name(app, monkeypatch):
    monkeypatch.setenv("MINE", "a=b c")
    options = ("-u", "root", "-w", "/etc", "-e", "COLOUR=red", "-e", "MINE", "-i")
    command = ("sh", "-c", 'echo $(id -u) $PWD $COLOUR $MINE $HOME "$@"', "-", "-u", "--", "")
    for words in (
        (*options, "app"),
        ("app", *options),
        ("app", *options, "--"),
        ("-uroot", "app", *options[2:]),
    ):
        assert client("exec", *words, *command).check().stdout == "0 /etc red a=b c /root -u -- \n"


@pytest.mark.parametrize(
    ("words", "status", "line"),
    [
        (("app", "sh", "-c", "exit 7"), 7, ""),
        (("app", "sh", "-c", "kill -USR1 $$"), 138, ""),
        (("app", "absent"), 127, "absent: not found in the image"),
        (("app", "/srv/data"), 126, "cannot run /srv/data: Permission denied"),
        (("app", "-u", "ghost", "true"), 125, "has no user ghost"),
        (("app", "-w", "/absent", "true"), 125, "--workdir /absent: No such file"),
        (("app", "-t", "true"), 125, "--tty needs a terminal"),
        (("app", "--key", "key.pem", "true"), 125, "needs all of --signed"),
        (("app", "true", *["x" * 100000] * 3), 125, "take over 256 KiB"),
        (("nobody", "true"), 125, "no run called nobody"),
        (("app",), 2, "no command given"),
    ],
)
def test_statuses(app, words, status, line):
    result = client("exec", *words)
    assert (result.status, result.stdout) == (status, "")
    assert line in result.stderr and result.stderr.count("\n") == bool(line)


def test_pipes_carry_any_bytes(app):
    data = random.Random(1).randbytes(5_000_001)
    assert client("exec", "app", "cat", stdin=data).check().stdout_bytes == data
    assert execute("head -c 3", stdin=data).check().stdout_bytes == data[:3]


def test_a_closed_reader_ends_it(assert_tidy):
    with started(client_command("exec", "app", "yes"), stdout=subprocess.PIPE) as process:
        assert process.stdout.read(4) == b"y\ny\n"
        process.stdout.close()
        assert process.wait(60) == -signal.SIGPIPE
    assert_tidy()


def test_unread_output_holds_up_no_signal(app):
    script = "trap 'touch /tmp/heard; exit 5' INT; echo ready >&2; yes; sleep 100"
    with started(
        client_command("exec", "app", "sh", "-c", script),
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as process:
        process.stderr.readline()
        wait_until(lambda: "S" in shell("app", "cat /proc/$(pidof yes)/stat || true").split())
        process.send_signal(signal.SIGINT)
        wait_until(lambda: "heard" in shell("app", "ls /tmp"))
        process.communicate(timeout=60)
        assert process.returncode == 5


def test_terminal(assert_tidy, monkeypatch):
    monkeypatch.setenv("TERM", "vt220")
    with Terminal() as terminal:
        before = terminal.settings()
        with terminal.start(client_command("exec", "-it", "app", "sh")) as process:
            terminal.expect("$ ")
            terminal.type("echo $TERM $(tty) $(stty size) $(stat -c %u $(tty))\n")
            terminal.expect("vt220 /dev/pts/0 24 80 999\r\n")
            termios.tcsetwinsize(terminal.device, (30, 100))
            terminal.type("until [ \"$(stty size)\" = '30 100' ]; do :; done; echo re''sized\n")
            terminal.expect("resized")
            terminal.type("sh -c 'echo $0gun; read word; echo got $word; sleep 100' be\n")
            terminal.expect("begun")
            terminal.type("\x1a")
            terminal.expect("Stopped")
            terminal.type("fg\nthrough\n")
            terminal.expect("got through")
            terminal.type("\x03")
            terminal.expect("^C")
            terminal.expect("$ ")
            terminal.type("seq 20000; exit 9\n")
            terminal.expect("19999\r\n20000\r\n")
            assert process.wait(60) == 9
        assert terminal.settings() == before
    assert_tidy()


def test_what_it_starts_ends_with_it(assert_tidy):
    script = "setsid sh -c 'trap \"\" HUP; sleep 1000 & touch /tmp/up; wait' & sleep 1000 &"
    execute(f"{script} until [ -e /tmp/up ]; do :; done").check()
    assert_tidy()


def test_a_killed_client_leaves_nothing(assert_tidy):
    script = "trap 'touch /tmp/hung-up; exit' HUP; echo ready; sleep 1000 & wait"
    with Process(client_command("exec", "app", "sh", "-c", script)) as process:
        process.wait_for("ready")
    assert_tidy()
    assert "hung-up" in shell("app", "ls /tmp")


def test_a_cut_connection_is_not_the_end_of_input(assert_tidy):
    script = "trap '' HUP; echo ready; cat > /dev/shm/part && touch /dev/shm/whole"
    with Process(client_command("exec", "app", "sh", "-c", script)) as inside:
        inside.write("the first half")
        inside.wait_for("ready")
        wait_until(lambda: shell("app", "cat /dev/shm/part || true") == "the first half")
        inside.send_signal(signal.SIGKILL)
        assert_tidy()
    assert shell("app", "ls /dev/shm; rm /dev/shm/*") == "part\n"


def test_the_fifth_client_is_told(assert_tidy):
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(knock("app"))
        result = execute("true")
    assert (result.status, result.stderr) == (125, "rkt-io: app: 4 clients are inside already\n")
    assert_tidy()


def test_the_programs_end_ends_it(slim):
    with (
        named("short", slim, "sh", "-c", "echo ready; read line") as enclave,
        Process(client_command("exec", "short", "sh", "-c", "echo in; sleep 1000")) as inside,
        knock("short"),
    ):
        inside.wait_for("in")
        assert enclave.wait(stdin=b"\n").check().stderr == ""
        result = inside.wait()
    assert (result.status, result.stderr) == (125, "rkt-io: the program has ended\n")


def test_via_another_command(app, tmp_path, monkeypatch):
    (tmp_path / "rkt-io").write_text(f'#!/bin/sh\nexec {sys.executable} {built("bin/rkt-io")} "$@"')
    (tmp_path / "rkt-io").chmod(0o755)
    runs, data = os.environ["RKT_IO_RUNS"], random.Random(2).randbytes(1 << 20)
    via = f"env 'PATH={tmp_path}:/usr/bin' RKT_IO_RUNS={runs}"
    monkeypatch.setenv("RKT_IO_RUNS", str(tmp_path / "none"))
    assert client("exec", "--via", via, "app", "cat", stdin=data).check().stdout_bytes == data
    assert client("logs", "app", "--via", via).check().stdout == "ready\n"
    result = client("exec", "--via", via, "absent", "true")
    assert result.status == 125 and "no run called absent" in result.stderr
