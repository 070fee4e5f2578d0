# SPDX-License-Identifier: GPL-2.0
"""The Python package: what pip makes of it, and what happens where a library is missing."""

import os
import re
import sys
import tomllib

import pytest
from rkt_io import __version__
from rkt_io.dependencies import PACKAGES
from rkt_io.host import Error, find_program, run_tool
from rkt_io.production import verifier
from support.process import Process, run
from support.runtime import BUILD, REPOSITORY

COMMAND = BUILD / "bin/rkt-io"
PROVISION = ("provision", "app.signed", "127.0.0.1", "--owner-key=key", "--collateral=file")


def run_in(home, *command, **variables):
    """As a new user, whose pip has no index to ask."""
    variables = {"PATH": os.defpath, "HOME": str(home), "PIP_NO_INDEX": "1", **variables}
    with Process(command, cwd=home, env=variables) as process:
        return process.wait(180)


def test_pip_installs_a_command_that_finds_the_rest_on_the_path(tmp_path):
    pip = (sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps")
    run_in(tmp_path, *pip, "--target=site", REPOSITORY).check()
    site = tmp_path / "site"
    assert sorted(os.listdir(site)) == ["bin", "rkt_io", f"rkt_io-{__version__}.dist-info"]
    alone = run_in(tmp_path, site / "bin/rkt-io", *PROVISION, PYTHONPATH=str(site))
    assert "app.signed: No such file" in alone.stderr

    variables = {"PYTHONPATH": str(site), "PATH": f"{BUILD}/bin:{os.defpath}"}
    create = ("image", "create", "a.img", "--program=echo", "--encrypt", "--key-file=key")
    run_in(tmp_path, site / "bin/rkt-io", *create, **variables).check()
    start = ("--sgx=emulated", "--key-file=key", "a.img", "echo", "hello")
    assert run(BUILD / "bin/rkt-io-run", *start, cwd=tmp_path).check().stdout == "hello\n"


def test_every_imported_library_is_declared_everywhere():
    sources = "".join(path.read_text() for path in REPOSITORY.glob("tools/rkt_io/**/*.py"))
    imported = set(re.findall(r"^ *(?:import (\w+)[\w.]*$|from (\w+)[\w.]* import)", sources, re.M))
    libraries = set(map("".join, imported)) - sys.stdlib_module_names - {"dcap_qvl"}
    debian = {each.name for each in PACKAGES if libraries & {*each.modules}}
    assert len(debian) == len(libraries) > 0

    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    declared = sum(project["optional-dependencies"].values(), project["dependencies"])
    names = {name.removeprefix("python3-").replace("yaml", "pyyaml") for name in debian}
    assert {each.split()[0] for each in declared} == {*names, "dcap-qvl"}
    assert f"dcap-qvl == {verifier.VERSION}" in declared
    for listing in ("tools/debian/control.in", "tools/packages.txt"):
        assert debian <= set(re.findall(r"[\w-]+", (REPOSITORY / listing).read_text()))


@pytest.mark.parametrize(
    ("words", "package"),
    [
        ("image create a.img --program true", "python3-pyelftools"),
        ("image create a.img --size 64M --encrypt=xts --key-file key", "python3-cryptography"),
        ("mock-quoting folder", "python3-cryptography"),
    ],
)
def test_a_missing_library_comes_with_its_command(words, package, tmp_path):
    # With -S, Python has only its standard library.
    result = run_in(tmp_path, sys.executable, "-S", COMMAND, *words.split())
    assert result.status == 1
    assert re.fullmatch(f"rkt-io: .*; run `sudo apt install {package}`\n", result.stderr)
    assert os.listdir(tmp_path) == []


def test_a_missing_program_comes_with_its_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Error, match="run `sudo apt install skopeo`"):
        find_program("skopeo")


def test_provision_works_after_the_command_that_it_names(tmp_path):
    assert "run `rkt-io install-verifier`" in run_in(tmp_path, COMMAND, *PROVISION).stderr
    first = run_in(tmp_path, COMMAND, "install-verifier", PIP_FIND_LINKS=f"{BUILD}/venv/wheels")
    assert f"{tmp_path}/.local/share/rkt-io/" in first.check().stdout
    assert run_in(tmp_path, COMMAND, "install-verifier").check().stdout == first.stdout
    # It has imported all that it needs by the time it opens the bundle.
    assert "app.signed: No such file" in run_in(tmp_path, COMMAND, *PROVISION).stderr


def test_a_changed_verifier_is_not_installed(tmp_path):
    run_tool("cp", "-r", BUILD / "venv/wheels", tmp_path)
    (wheel,) = tmp_path.glob("wheels/*.whl")
    wheel.write_bytes(wheel.read_bytes() + b"\0")
    result = run_in(tmp_path, COMMAND, "install-verifier", PIP_FIND_LINKS="wheels")
    assert result.status == 1 and verifier.SHA256 in result.stderr
    assert os.listdir(tmp_path / ".local/share/rkt-io") == []
