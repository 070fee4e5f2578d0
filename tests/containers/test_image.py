# SPDX-License-Identifier: GPL-2.0
"""rkt-io container create, and its image under skopeo and runc, without root."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import tarfile
import time

import pytest
from rkt_io.host import run_tool
from support.attesting import failure, rkt_io
from support.image import MIB, create_image
from support.launching import wait_until
from support.metrics import get
from support.ordinary_user import DROP_PRIVILEGES, open_folder
from support.pods import FAR_IP, POD_IP
from support.process import Process, run

USER = 65532


def create(site, output, *options, bundle=None, root=None):
    files = ("--signed", bundle or site.bundle, "--root", root or site.root)
    return rkt_io("container", "create", output, *files, *options)


def inspect(archive, *options):
    return json.loads(run_tool("skopeo", "inspect", *options, f"oci-archive:{archive}"))


@pytest.fixture(scope="module")
def archive(site):
    result = create(site, site.folder / "redis.tar").check()
    assert result.stderr.endswith("redis.tar: the image localhost/redis:latest\n")
    assert inspect(site.folder / "redis.tar")["Digest"] == result.stdout.strip()
    return site.folder / "redis.tar"


def test_the_same_input_gives_the_same_bytes(site, archive, tmp_path):
    root, bundle = shutil.copy(site.root, tmp_path / "r"), shutil.copy(site.bundle, tmp_path / "b")
    os.chmod(root, 0o400)
    os.utime(bundle, (0, time.time() + 100))
    create(site, tmp_path / "again.tar", "--tag=redis", bundle=bundle, root=root).check()
    assert (tmp_path / "again.tar").read_bytes() == archive.read_bytes()


def test_versions_share_layers(site, archive, tmp_path):
    newer = site.sign("newer", top=f'{site.top}\nhostname = "newer"')
    options = ("--tag", "example.org:5000/a/b:2", "--port=53/UDP")
    create(site, tmp_path / "newer.tar", *options, bundle=newer).check()
    old, new = (inspect(each, "--raw")["layers"] for each in (archive, tmp_path / "newer.tar"))
    assert old[:2] == new[:2] and old[2] != new[2]
    assert old[0]["size"] + old[2]["size"] <= 25 * MIB
    named = inspect(f"{tmp_path}/newer.tar:example.org:5000/a/b:2", "--config")["config"]
    assert named["ExposedPorts"] == {"6379/tcp": {}, "53/udp": {}}
    # That checks every digest.
    run_tool(
        "skopeo", "--insecure-policy", "copy", f"docker-archive:{archive}", f"dir:{tmp_path}/d"
    )


def test_bad_input_writes_nothing(site, tmp_path):
    output, plain = tmp_path / "out.tar", create_image(tmp_path / "plain.img")
    assert "has no hash tree" in failure(create(site, output, root=plain))
    rkt_io("image", "create", tmp_path / "other.img", "--verity", "--size=20M").check()
    assert "was signed for" in failure(create(site, output, root=tmp_path / "other.img"))
    assert "is not a bundle" in failure(create(site, output, bundle=plain))
    assert "lower case" in failure(create(site, output, "--tag", "Redis"))
    assert "is not a port" in failure(create(site, output, "--port", "80:80"))
    assert not output.exists()
    before = plain.stat()
    assert "is not a container image" in failure(create(site, plain))
    assert plain.stat() == before


class Runc:
    """The image as a runtime's bundle: read-only, without capabilities, and run by nobody."""

    def __init__(self, archive, folder, namespace, aesm):
        self.folder, self._namespace = folder, namespace
        with tarfile.open(archive) as outer:
            for layer in inspect(archive, "--raw")["layers"]:
                blob = outer.extractfile(f"blobs/{layer['digest'].replace(':', '/')}")
                with tarfile.open(fileobj=blob) as inner:
                    inner.extractall(folder / "rootfs")
        self.files = [each for each in (folder / "rootfs").rglob("*") if each.is_file()]
        for made in (folder / "rootfs", folder / "volume"):
            made.mkdir(exist_ok=True)
            made.chmod(0o777)
        os.chmod(os.path.dirname(aesm), 0o755)
        os.chmod(aesm, 0o777)
        self._settings = inspect(archive, "--config")["config"]
        self._binds = {"/volume": folder / "volume", "/quoting": os.path.dirname(aesm)}

    def command(self, *words):
        runc = ("runc", "--root", self.folder / "state", "--rootless=true")
        return self._namespace.command(*DROP_PRIVILEGES, *runc, *words)

    @contextlib.contextmanager
    def running(self, *arguments):
        assert self._settings["User"] == f"{USER}:{USER}"
        # Without root there is one user to map, and runc insists on 0. tests/cluster/ has USER.
        ids = [{"containerID": 0, "hostID": 65534, "size": 1}]
        mounts = [("proc", "/proc"), ("tmpfs", "/dev"), ("tmpfs", "/dev/shm")]
        spec = {
            "ociVersion": "1.0.2",
            "root": {"path": "rootfs", "readonly": True},
            "process": {
                "user": {"uid": 0, "gid": 0},
                "args": [*self._settings["Entrypoint"], *arguments],
                "env": [*self._settings["Env"], "ZONE=west", "OTHER=unseen"],
                "cwd": self._settings["WorkingDir"],
                "capabilities": {},
                "noNewPrivileges": True,
            },
            "mounts": [{"type": kind, "source": kind, "destination": at} for kind, at in mounts]
            + [
                {"source": str(source), "destination": at, "options": ["bind"]}
                for at, source in self._binds.items()
            ],
            "linux": {
                "namespaces": [{"type": each} for each in ("user", "mount", "pid", "ipc")],
                "uidMappings": ids,
                "gidMappings": ids,
            },
        }
        (self.folder / "config.json").write_text(json.dumps(spec))
        try:
            with Process(self.command("run", "--bundle", self.folder, "redis")) as container:
                yield container
        finally:
            run(*self.command("delete", "--force", "redis"))


def test_redis_under_runc_across_a_restart(site, node, tmp_path):
    def redis(*words):
        return node.run("redis-cli", "-h", POD_IP, *words).strip()

    key = tmp_path / "operator.pem"
    run_tool("openssl", "genpkey", "-algorithm", "ed25519", "-out", key)
    public = run_tool("openssl", "pkey", "-pubout", "-in", key).splitlines()[1]
    bundle = site.sign("open", top=site.top, more=f'[attach]\nkeys = ["{public}"]')
    create(site, tmp_path / "open.tar", bundle=bundle).check()
    with open_folder() as folder, site.server_in(node.bridge(), FAR_IP) as server:
        runc = Runc(tmp_path / "open.tar", folder, node.pod, site.aesm)
        assert not [each for each in runc.files if "python" in str(each)]
        app = site.instance(bundle, folder, server.endpoint, formats=True)
        arguments = ["--sgx=emulated", "--aesm=/quoting/aesm", f"--metrics={POD_IP}:9464"]
        arguments += ["--key-service", server.endpoint, "--instance", app.name]
        arguments += ["--disk", "/volume/disk.img,at=/data,create=200M"]
        for number, signal_name in enumerate(("KILL", "TERM", "TERM"), 1):
            with runc.running(*arguments) as container:
                container.wait_for("Ready to accept")
                wait_until(lambda: get(node, POD_IP, 9464, "/ready")[0] == 200)
                assert redis("incr", "starts") == str(number)
                if number == 3:
                    via = shlex.join(map(str, runc.command("exec", "redis")))
                    words = ("exec", "app", "--via", via, "--signed", bundle, "--key", key)
                    script = "echo $RKT_IO_INSTANCE $ZONE $OTHER; stat -c %u:%g /data"
                    inside = rkt_io(*words, *site.service.evidence, "sh", "-c", script).check()
                    assert inside.stdout == f"{app.name} west\n999:998\n"
                run(*runc.command("kill", "redis", signal_name)).check()
                assert container.wait().status == (128 + signal.SIGKILL if number == 1 else 0)
            site.service.let_leases_run_out()
