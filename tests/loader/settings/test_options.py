# SPDX-License-Identifier: GPL-2.0
"""The command line of rkt-io-run."""

import os
import re
import shutil

import pytest
from support.launching import assert_one_line, command, commands
from support.process import Process, run
from support.runtime import BUILD, LOADER, SGX_MODE, run_enclave


def test_version_names_the_kernel_that_runs(image):
    text = run(LOADER, "--version").check().stdout
    version = re.fullmatch(r"rkt-io-run \d+\.\d+\.\d+ \(Linux (6\.12\.\d+)\)\n", text)[1]
    assert run_enclave(image, "uname", "-r").check().stdout.partition("-")[0] == version


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--sgx", "maybe"),
        *(("--cpus", value) for value in ("0", "65", "-1", "two", "1.5")),
        *(("--memory", value) for value in ("lots", "-1G", "2X", "512", "1M", "9999T")),
        ("--env-file", "/no/such/file"),
        ("--env-file", "/"),
        ("--env-file", "/dev/zero"),
        ("-w", "relative"),
        ("--user", "a:b:c"),
        ("--user", ":0"),
        ("--hostname", "h" * 65),
        ("--sysctl", "kernel.pid_max"),
        *(
            ("--disk", f"data.img{rest}")
            for rest in ("", ",ro", ",at=data", ",at=/", ",at=/a/..", ",at=/a,fast", ",at=/a,ro=2")
        ),
        ("--host-cache", "sometimes"),
        *(("--net", value) for value in ("wifi", "tap:", "tap:" + "t" * 16)),
        *(("--ip", value) for value in ("192.0.2.2", "192.0.2.256/24", "192.0.2.2/33", "::g/64")),
        ("--ip", "127.0.1.2/24"),
        ("--gateway", "router"),
        ("--dns", "192.0.2.1/24"),
        ("--mtu", "67"),
        ("--mac", "02:00:00"),
        ("--mac", "01:00:5e:00:00:01"),
    ],
)
def test_bad_value_is_named_with_its_option(option, value):
    assert_one_line(run(LOADER, option, value, "disk.img", "true"), f"{option} {value}: ")


@pytest.mark.parametrize("value", ["=secret", "TWO WORDS=secret", "PASSWORD: secret"])
def test_bad_variable_is_not_quoted(value):
    result = run(LOADER, "-e", value, "disk.img", "true")
    assert_one_line(result, "-e: ", "NAME=VALUE")
    assert "secret" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no image"),
        ("--cpus", "--cpus needs a value"),
        ("--stats= disk.img true", "--stats needs a value"),
        ("--mem 1G disk.img true", "unknown option --mem;"),
        ("-x disk.img true", "unknown option -x;"),
        ("disk.img --cpus 2 true", "--cpus comes after the image"),
        ("--read-only=perhaps disk.img true", "--read-only perhaps"),
        ("--read-only --ephemeral disk.img true", "exclude each other"),
        ("--ip 192.0.2.2/24 disk.img true", "--ip needs a network"),
        ("--net tap:t --ip 2001:db8::2/64 --mtu 1000 disk.img true", "--mtu 1000"),
        ("--disk a,at=/x --disk b,at=//x/. disk.img true", "another disk is mounted there"),
    ],
)
def test_mistakes_in_usage(arguments, cause):
    assert_one_line(run(LOADER, *arguments.split()), cause)


def test_users_text_cannot_break_the_line():
    assert_one_line(run(LOADER, "--cpus", "a\nb\x1b[2J%s", "x", "y"), r"a\nb\x1b[2J%s")
    assert_one_line(run(LOADER, "--cpus", "9" * 100_000, "x", "y"), "--cpus 999", "from 1 to 64")


def test_spellings_of_options_and_where_they_end(image):
    options = ["--cpus=2", "-m0.25GiB", "-eA=1", "--env", "B=2", "--host-cache=Yes", "--"]
    script = 'echo $A $B "$@"; exec nproc'
    result = run_enclave(image, "sh", "-c", script, "sh", "--cpus", "9", options=options)
    assert result.check().stdout == "1 2 --cpus 9\n2\n"


def test_defaults_for_cpus_and_memory(image):
    cpus, memory = commands(image, "nproc", "grep MemTotal /proc/meminfo").splitlines()
    assert int(cpus) == max(1, min(8, len(os.sched_getaffinity(0)) - 1))
    assert 1800 << 10 < int(memory.split()[1]) <= 2 << 20


def variables(image, *options, host=None):
    with Process(command(image, "/bin/env", options=options), env=os.environ | (host or {})) as p:
        return dict(line.split("=", 1) for line in p.wait().check().stdout.splitlines())


def test_only_the_variables_asked_for_are_passed(image, tmp_path):
    (file := tmp_path / "file").write_text("A=file\nB=file\nHOME=/elsewhere\nPASSED_BY_FILE\n")
    options = ("-e", "A=flag", "--env-file", file, "-e", "PASSED", "-e", "UNSET", "-e", "EMPTY=")
    host = {"PASSED": "a=b c", "PASSED_BY_FILE": "é", "SECRET": "no"}
    assert variables(image, *options, host=host) == {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOSTNAME": "rkt-io",
        "HOME": "/elsewhere",
        "A": "flag",
        "B": "file",
        "PASSED": "a=b c",
        "PASSED_BY_FILE": "é",
        "EMPTY": "",
    }


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")],
)
def test_env_file_as_editors_save_it(image, tmp_path, encoding, newline):
    lines = ["A=grüße", "", "  # a comment", '\tB="quoted" # kept ', "C=x=y"]
    (file := tmp_path / "file").write_bytes(newline.join(lines).encode(encoding))
    found = variables(image, "--env-file", file)
    assert [found[name] for name in "ABC"] == ["grüße", '"quoted" # kept ', "x=y"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("option", ["--env-file", "--verity"])
def test_file_that_is_not_utf8_is_refused(tmp_path, option, encoding):
    (file := tmp_path / "file").write_bytes("A=1\r\n".encode(encoding))
    assert_one_line(run(LOADER, option, file, "disk.img", "true"), file, "save it as UTF-8")


@pytest.mark.parametrize(
    "line",
    [
        "export A=secret",
        "A = secret",
        "=secret",
        "A: secret",
        "a secret=",
        "A=" + "secret" * 22_000,
    ],
    ids=lambda line: line[:20],
)
def test_bad_line_of_an_env_file_is_named_without_its_value(tmp_path, line):
    (file := tmp_path / "file").write_text(f"GOOD=1\r\n\r\n{line}\r\n")
    result = run(LOADER, "--env-file", file, "disk.img", "true")
    assert_one_line(result, file, "line 3")
    assert "secret" not in result.stderr


def test_env_file_of_the_largest_size(image, tmp_path):
    """The last value of a name counts, in the place of the first."""
    names = [f"V{number:x}" for number in range(110_000)]
    lines = [*(f"{name}=1" for name in names), "V1=2", "V=3", "V1=4"]
    (file := tmp_path / "file").write_text("\n".join(lines))
    shown = run_enclave(image, "cat", "/proc/self/environ", options=["--env-file", file]).check()
    assert shown.stdout.split("\0")[3:-1] == ["V0=1", "V1=4", *lines[2:-3], "V=3"]

    file.write_text("#" * (1 << 20) + "\n")
    assert_one_line(run(LOADER, "--env-file", file, image, "true"), file, "limit of 1 MiB")


def test_too_many_variables_in_all(image, tmp_path):
    options = []
    for name in "ABC":
        (tmp_path / name).write_text("".join(f"{name}{n}={'x' * 100_000}\n" for n in range(8)))
        options += ["--env-file", tmp_path / name]
    assert_one_line(run_enclave(image, "true", options=options), "over 2 MiB", status=126)


def test_works_when_moved_and_called_through_a_link(image, tmp_path):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, tmp_path / "somé place" / folder)
    (link := tmp_path / "link").symlink_to("somé place/bin/rkt-io-run")
    result = run(link, "--sgx", SGX_MODE, image.name, "echo", "hello", cwd=tmp_path).check()
    assert (result.stdout, result.stderr) == ("hello\n", "")


def test_verbose_logs_on_standard_error_only(image):
    result = run_enclave(image, "echo", "hello", options=["--verbose"]).check()
    assert result.stdout == "hello\n"
    assert "Linux version 6.12" in result.stderr


def test_auto_warns_in_one_line_if_it_emulates(image):
    result = run_enclave(image, "true", options=["--sgx", "auto"]).check()
    if result.stats["sgx"] == "emulated":
        assert_one_line(result, "warning", "emulated", status=0)
    else:
        assert result.stderr == ""
