# SPDX-License-Identifier: GPL-2.0
"""-v shares a folder of the host with a debug enclave."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest
from support.attesting import sign, signed_command, verity_image
from support.image import MIB, copy_image, create_image
from support.launching import assert_one_line, assert_refused, wait_until
from support.ordinary_user import DROP_PRIVILEGES, open_folder
from support.process import run
from support.runtime import BUILD, LOADER, SGX_MODE, Enclave, run_enclave

DATA = random.Random(1).randbytes(3 * MIB + 5)


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "a folder:with, é"
    made.mkdir()
    return made


class Shell(Enclave):
    """With the folder at /share."""

    def __init__(self, image, folder, mode="", options=()):
        super().__init__(image, "sh", options=["-v", f"{folder}:/share{mode}", *options])

    def do(self, script):
        self.write(f"{{ {script}\n}} 2>&1; echo '[done]'\n")
        self.wait_for("[done]\n")
        return self.take_output().partition("[done]")[0]


def servers_of(folder):
    """They have left their loader's family, and are known by what they see."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "root/folder").samefile(folder):
                found.append(process)
        except OSError:
            continue
    return found


def test_changes_show_at_once_on_both_sides(image, folder):
    with Shell(image, folder) as shell:
        assert "No such file" in shell.do("cd /share; cat note")
        for text in ("first\n", "later\n", "a longer one\n", "x\n"):
            (folder / "note").write_text(text)
            assert shell.do("cat note") == text
        assert shell.do("exec 3< note; cat <&3") == "x\n"
        with (folder / "note").open("a") as file:
            file.write("more\n")
        assert shell.do("cat <&3") == "more\n"

        (folder / "big").write_bytes(DATA)
        script = """mkdir -p a/b; cp big a/b/copy; mv a/b a/c; ln a/c/copy twin; ln -s note link
            echo 1 >> log; echo 2 >> log; chmod 640 log; touch -d @86400 log; rm big; sync log"""
        assert shell.do(script) == ""
        assert (folder / "a/c/copy").read_bytes() == DATA
        assert (folder / "twin").samefile(folder / "a/c/copy")
        assert os.readlink(folder / "link") == "note" and not (folder / "big").exists()
        status = (folder / "log").stat()
        assert (status.st_mode, status.st_mtime, status.st_size) == (0o100640, 86400, 4)
        shell.wait().check()
    wait_until(lambda: not servers_of(folder))


def test_many_writers_and_a_large_folder(image, folder):
    (folder / "big").write_bytes(DATA)
    for number in range(3000):
        (folder / f"a rather long name of a file {number}").touch()
    script = "for i in 1 2 3 4 5 6; do cp big $i & done; wait; ls | wc -l"
    options = ["-v", f"{folder}:/share", "-w", "/share", "--cpus", "2"]
    assert run_enclave(image, "sh", "-c", script, options=options).check().stdout == "3007\n"
    assert all((folder / name).read_bytes() == DATA for name in "123456")


def test_a_program_that_is_built_anew_runs_anew(image, folder):
    source = folder / "main.c"
    with Shell(image, folder) as shell:
        for status in (3, 4):
            source.write_text(f"int main(void) {{ return {status}; }}")
            run("gcc", source, "-o", folder / "new").check()
            # In place, so that it is the same file to the host.
            (folder / "tool").write_bytes((folder / "new").read_bytes())
            (folder / "tool").chmod(0o755)
            assert shell.do("/share/tool; echo $?") == f"{status}\n"


def test_mappings_lose_no_store(image, folder):
    (folder / "file").write_text("text")
    options = ["-v", f"{folder}:/share", "-w", "/share"]
    run_enclave(image, "/bin/offers-glibc", "mappings_of_a_hosts_file", options=options).check()
    assert (folder / "file").read_text() == "next"


@pytest.mark.parametrize("user", ["0:0", "1:2", "1000:100"])
def test_the_hosts_user_is_the_programs(image, folder, user):
    (folder / "private").write_text("mine\n")
    (folder / "private").chmod(0o600)
    with Shell(image, folder, options=["--user", user, "--read-only"]) as shell:
        script = f"cd /share; cat private; : > new; chown {user} new; stat -c %u:%g private new"
        assert shell.do(script) == f"mine\n{user}\n{user}\n"
        assert "chown" in shell.do("chown 5 new")
    assert (folder / "new").stat().st_uid == os.geteuid()


def test_it_needs_no_privilege(base_image):
    with open_folder() as public:
        for name in ("bin", "lib"):
            shutil.copytree(BUILD / name, public / name)
        copy_image(base_image, public / "disk.img").chmod(0o644)
        loader = ("env", "PATH=/usr/bin:/bin", "bin/rkt-io-run", "--sgx", SGX_MODE, "--read-only")
        words = ("-v", ".:/share", "disk.img", "sh", "-c", "echo hello > /share/new")
        run(*DROP_PRIVILEGES, *loader, *words, cwd=public).check()
        assert (public / "new").read_text() == "hello\n"


def test_nothing_outside_the_folder_is_reached(image, folder, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret").write_text("private")
    (folder / "absolute").symlink_to(tmp_path / "outside")
    (folder / "relative").symlink_to("../outside")
    with Shell(image, folder) as shell:
        for path in ("absolute", "relative", "../outside"):
            assert "No such file" in shell.do(f"cat /share/{path}/secret")
        # Here it is the server that meets the link, since the enclave knows the place as a folder.
        for name in ("absolute", "relative"):
            assert shell.do(f"mkdir /share/in-{name}; cd /share/in-{name}") == ""
            (folder / f"in-{name}").rmdir()
            (folder / name).rename(folder / f"in-{name}")
            assert "private" not in shell.do("cat secret; echo lost > secret; touch planted")
        [server] = servers_of(folder)
        assert os.listdir(server / "root") == ["folder"]
        assert "CapPrm:\t0000000000000000" in (server / "status").read_text()
        opened = {os.readlink(each).partition(":")[0] for each in (server / "fd").iterdir()}
        assert {Path(each).name for each in opened if "folder" not in each} == {"socket", "null"}
    assert os.listdir(tmp_path / "outside") == ["secret"]
    assert (tmp_path / "outside/secret").read_text() == "private"


def test_the_host_enforces_ro(image, folder):
    (folder / "note").write_text("kept\n")
    with Shell(image, folder, ":ro") as shell:
        assert shell.do("cd /share; cat note; mount -o remount,rw /share") == "kept\n"
        assert " /share 9p rw," in shell.do("cat /proc/mounts")
        for change in ("echo x >> note", "rm note", "touch new", "chmod 0 note", "mv note x"):
            assert "Read-only file system" in shell.do(f"({change})")
    assert os.listdir(folder) == ["note"] and (folder / "note").read_text() == "kept\n"


def test_folders_and_disks_nest(image, folder, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/name").write_text("inner\n")
    disk = create_image(tmp_path / "data.img", files={"/name": b"disk\n"})
    options = ["-v", f"{tmp_path}/inner:/a/b/c/:ro", "--disk", f"{disk},at=/a/b"]
    options += [f"--volume={folder}://a:rw"]
    result = run_enclave(image, "cat", "/a/b/name", "/a/b/c/name", options=options)
    assert result.check().stdout == "disk\ninner\n"


def test_a_server_that_stalls_or_dies_stops_nothing_else(image, folder):
    with Shell(image, folder, options=["--cpus", "1"]) as shell:
        assert shell.do("ls /share") == ""
        [server] = servers_of(folder)
        os.kill(int(server.name), signal.SIGSTOP)
        try:
            script = "ls /share & until grep -q 'D (disk' /proc/$!/status; do :; done; echo alive"
            assert shell.do(script) == "alive\n"
        finally:
            os.kill(int(server.name), signal.SIGKILL)
        assert "Input/output error" in shell.do("wait; ls /share")
        assert "its server has ended" in shell.wait().stderr


def test_a_killed_run_leaves_no_server(image, folder):
    with Shell(image, folder) as shell:
        shell.do("exec 3> /share/open")
        assert servers_of(folder)
        shell.send_signal(signal.SIGKILL)
        wait_until(lambda: not servers_of(folder))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["/tmp"], "expected HOSTDIR:DIR"),
        (["/tmp:data"], "absolute path"),
        ([":/data"], "expected HOSTDIR:DIR"),
        (["/tmp:/data:z"], "only ro or rw"),
        (["/tmp://"], "cannot be the root"),
        (["/tmp:/a/../b"], "without .."),
        (["/no/such:/data"], "/no/such: No such file"),
        (["/etc/passwd:/data"], "is not a folder"),
        (["/tmp:/data", "/usr:/data/"], "is mounted there"),
        (["/tmp:/bin/busybox:ro"], "Not a directory"),
        ([f"/tmp:/{number}" for number in range(17)], "16 such folders"),
    ],
)
def test_mistakes(image, values, cause):
    assert_refused(image, cause, options=[f"--volume={value}" for value in values])


def test_a_host_that_refuses_namespaces_is_named(image, folder):
    limit = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    command = (LOADER, "--sgx", SGX_MODE, "-v", f"{folder}:/share", image, "true")
    result = run("unshare", "--map-root-user", "sh", "-c", limit, "sh", *command)
    assert_one_line(result, "-v needs a user namespace")


def test_a_production_enclave_takes_none(folder, tmp_path):
    image = tmp_path / "root.img"
    text = f"""program = "cat"\narguments = ["/proc/filesystems"]\nconsole = true
        root.verity = "{verity_image(image)}"\n"""
    bundle = sign(tmp_path, text)
    result = run(*signed_command(bundle, image, "-v", f"{folder}:/share"))
    assert_one_line(result, "--volume does not go with --signed")
    assert "9p" not in run(*signed_command(bundle, image)).check().stdout.split()
