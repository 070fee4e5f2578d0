# SPDX-License-Identifier: GPL-2.0
"""--name, and the commands that need no command inside: ps, stats, stop and logs."""

import json
import os
import signal
import socket

import pytest
from rkt_io.host import Error
from rkt_io.runs import sockets
from support.attesting import failure
from support.image import check_image, copy_image, read_file
from support.launching import assert_one_line, assert_refused, command, started, wait_until
from support.named import client, client_command, named, shell
from support.ordinary_user import DROP_PRIVILEGES
from support.process import Process, run
from support.runtime import run_enclave


def test_ps_lists_living_runs(app, slim):
    with named("other", slim) as other:
        other.send_signal(signal.SIGSTOP)
        heading, first, second = client("ps").check().stdout.splitlines()
        assert heading.split() == ["NAME", "PID", "KIND", "STATE", "UP", "PROGRAM"]
        assert first.split()[:2] == ["app", str(app.pid)] and " running " in first
        assert first.endswith("sh -c 'echo ready; exec sleep 1000000'")
        assert second.startswith("other ") and "not answering" in second
    assert client("ps", "-q").check().stdout == "app\n"
    assert "no run called other" in failure(client("stop", "other"))
    # The killed one has left its socket.
    run_enclave(slim, "true", options=["--name", "other"]).check()
    assert sockets.names() == ["app"]


def test_a_name_is_taken_once(app, slim):
    assert_refused(slim, "another run has that name", options=["--name", "app"])
    assert_refused(slim, "--name", "letters, digits", options=["--name", "../app"])
    assert "not the name of a run" in failure(client("logs", "../app"))
    assert shell("app", "echo here") == "here\n"


def test_the_folder_must_be_private(slim, tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 40)).mkdir(0o700)
    monkeypatch.setenv("RKT_IO_RUNS", str(folder))
    with named("n" * 63, slim):
        assert client("ps", "-q").check().stdout == "n" * 63 + "\n"
        folder.chmod(0o755)
        assert "other users can reach" in failure(client("ps"))
    assert_one_line(run_enclave(slim, "true", options=["--name", "x"]), "other users can reach")
    monkeypatch.setenv("RKT_IO_RUNS", str(tmp_path / "absent"))
    assert client("ps", "-q").check().stdout == ""


@pytest.mark.skipif(bool(os.geteuid()), reason="only root can become another user")
def test_another_user_is_refused(app, runs):
    script = "import socket, sys; s = socket.socket(1); s.connect(sys.argv[1]); print(s.recv(99))"
    knocking = (*DROP_PRIVILEGES, "/usr/bin/python3", "-c", script, f"{runs}/app")
    assert "PermissionError" in run(*knocking).stderr
    # Even if the modes are opened by mistake.
    try:
        os.chmod(runs, 0o777)
        os.chmod(f"{runs}/app", 0o777)
        assert "it belongs to another user" in run(*knocking).check().stdout
    finally:
        os.chmod(runs, 0o700)


def test_bad_requests(app, runs):
    with pytest.raises(Error, match="does not know the request dance"):
        sockets.request("app", "dance")
    with pytest.raises(Error, match="too long"):
        sockets.request("app", "x" * 10000)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(f"{runs}/app")
        assert sockets.describe("app", 30)["state"] == ["running"]


def test_stats(app):
    def stats():
        return json.loads(client("stats", "app").check().stdout)

    before = stats()
    shell("app", "dd if=/dev/zero of=/dev/shm/fill bs=1M count=64 2> /dev/null")
    after = stats()
    shell("app", "rm /dev/shm/fill")
    assert (after["pid"], after["cpus"], after["memory_limit"]) == (app.pid, 2, 2 << 30)
    assert 56 << 20 < after["memory_used"] - before["memory_used"] < 80 << 20
    assert after["enclave_exits"] > before["enclave_exits"] and after["cpu_seconds"] > 0
    assert [disk["reads"] > 0 for disk in after["disks"].values()] == [True]
    assert "lo" in after["nics"]


@pytest.mark.parametrize(("trap", "status"), [("exit 3", 3), ("", 137)])
def test_stop_returns_when_the_image_is_free(slim, trap, status):
    script = f"trap '{trap}' TERM; echo kept > /file; echo ready; while :; do sleep 0.05; done"
    with named("busy", slim, "sh", "-c", script) as enclave:
        result = client("stop", "busy", "-t", "20" if trap else "0.3").check()
        check_image(slim)
        assert ("killing its program" in result.stderr) == (not trap)
        assert read_file(slim, "/file") == b"kept\n"
        assert enclave.wait().status == status


def test_logs_has_both_streams_wherever_they_lead(slim):
    script = "echo one; echo two >&2; echo three > /dev/stdout; exec sleep 1000"
    with (
        open(os.devnull, "wb") as null,
        started(command(slim, "sh", "-c", script, options=["--name=q"]), stdout=null, stderr=null),
    ):
        wait_until(lambda: client("logs", "q").stdout == "one\ntwo\nthree\n")


def test_logs_keeps_whole_lines_and_follows_to_the_end(slim):
    script = "seq 100000; echo ready; read line; echo $line"
    with named("talker", slim, "sh", "-c", script) as enclave:
        *numbers, last = client("logs", "talker").check().stdout.splitlines()
        assert last == "ready" and 40000 < len(numbers) < 50000
        assert list(map(int, numbers)) == list(range(100001 - len(numbers), 100001))
        with Process(client_command("logs", "-f", "talker")) as follower:
            follower.wait_for("ready")
            enclave.wait(stdin=b"last words\n").check()
            result = follower.wait().check()
        assert result.stdout.endswith("ready\nlast words\n") and not result.stderr


def test_a_stalled_follower_stalls_nothing_and_hears_of_the_gap(slim, tmp_path):
    script = "echo ready >&2; read line; seq 1000000; echo written >&2; read line"
    words = command(copy_image(slim, tmp_path / "copy"), "sh", "-c", script, options=["--name=f"])
    with Process(["sh", "-c", 'exec "$@" > /dev/null', "-", *words]) as enclave:
        enclave.wait_for("ready")
        with (
            Process(client_command("logs", "-f", "f")) as late,
            Process(client_command("logs", "-f", "f")) as never,
        ):
            for follower in (late, never):
                follower.wait_for("ready")
                follower.send_signal(signal.SIGSTOP)
            enclave.write("\n")
            enclave.wait_for("written")
            late.send_signal(signal.SIGCONT)
            late.wait_for("written")
            assert enclave.wait(stdin=b"\n").check().stderr == "ready\nwritten\n"
            assert "some output is missing" in late.wait().check().stderr
