# SPDX-License-Identifier: GPL-2.0
"""docs/guide/kubernetes.md by its own commands, and then what befalls a service in a cluster.

The tests share one StatefulSet, and run in this order. A writer counts all the while.
"""

import contextlib
import json
import re
import ssl
import threading

import pytest
from support.metrics import scrape
from support.process import Process
from support.runtime import REPOSITORY

from .cluster import OUTSIDE_IP, PATIENCE_SECONDS, REGISTRY, until

PAGE = (REPOSITORY / "docs/guide/kubernetes.md").read_text()
SIGN, DEPLOY, EXEC, SCALE, UPGRADE = re.findall(r"^```sh\n(.*?)^```", PAGE, re.M | re.S)
# In place of the page's first block.
SITE = f"""
SOURCE=docker://{REGISTRY}/redis-server REGISTRY={REGISTRY} KEYS={OUTSIDE_IP}:7400
PLATFORM=--emulated EVIDENCE="--collateral collateral.json --insecure-accept-emulated"
"""


class Owner:
    """A shell on the owner's machine, and a client."""

    def __init__(self, cluster, shell):
        self.cluster, self._shell, self.folder = cluster, shell, cluster.folder / "owner"
        self.confirmed = {}

    def do(self, script):
        self._shell.write(f"{{\n{script}\n}} < /dev/null\necho '[done]'\n")
        self._shell.wait_for("[done]\n", PATIENCE_SECONDS)
        return self._shell.take_output().partition("[done]")[0]

    def redis(self, pod, *words):
        """Through the Service, by TLS to that instance. None if there is no answer."""
        name = f"{pod}.redis.default.svc.cluster.local"
        if not (found := self.cluster.run("getent", "ahostsv4", name).stdout.split()):
            return None
        context = ssl.create_default_context(cafile=self.folder / "keys/ca.pem")
        password = (self.folder / "redis.conf").read_text().split()[1]
        with contextlib.suppress(OSError), self.cluster.outside.socket() as plain:
            plain.settimeout(10)
            plain.connect((found[0], 6379))
            with context.wrap_socket(plain, server_hostname=name) as secure:
                secure.sendall(f"auth {password}\r\n{' '.join(words)}\r\nquit\r\n".encode())
                lines = [line for line in secure.makefile().read().splitlines() if line]
                return lines[-2] if len(lines) > 2 and not lines[1].startswith("-") else None
        return None

    def count(self, pod):
        """Whether it was confirmed. A write that was not may be there all the same."""
        if answer := self.redis(pod, "incr", "count"):
            assert int(answer[1:]) > self.confirmed.get(pod, 0), "a confirmed write was lost"
            self.confirmed[pod] = int(answer[1:])
        return bool(answer)

    def await_service(self, *pods):
        for pod in pods:
            until(f"{pod} to serve", lambda pod=pod: self.count(pod))

    @contextlib.contextmanager
    def writing(self, pod):
        stop, failures = threading.Event(), []

        def write():
            try:
                while not stop.wait(0.2):
                    self.count(pod)
            except Exception as failure:
                failures.append(failure)

        (thread := threading.Thread(target=write)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        assert not failures
        self.await_service(pod)

    def status(self, pod):
        statuses = self.cluster.get("pod", pod).get("status", {}).get("containerStatuses")
        return statuses[0] if statuses else {}

    def events(self, pod):
        return [
            line.split()[2]
            for line in self.do(f"rkt-io keys log keys --instance {pod}").splitlines()
        ]


@pytest.fixture(scope="module")
def owner(cluster):
    (folder := cluster.folder / "owner").mkdir()
    quoting = cluster.node.start("sh", "-c", "umask 0; exec rkt-io mock-quoting /var/run/aesmd")
    quoting.wait_for("listening")
    (folder / "collateral.json").write_text(cluster.node.read("/run/aesmd/collateral.json"))
    words = cluster.outside.command("bash", "-e")
    with Process(words, cwd=folder, env=cluster.environment) as shell:
        made = Owner(cluster, shell)
        made.do(SITE + SIGN + DEPLOY)
        yield made


def test_it_serves_and_its_log_shows_it(owner, cluster):
    owner.await_service("redis-0")
    assert "Ready to accept connections" in cluster.kubectl("logs", "redis-0")
    assert owner.events("redis-0")[1:4] == ["formatting:", "accepted:", "started:"]
    metrics = scrape(cluster.outside, cluster.get("pod", "redis-0")["status"]["podIP"], 9464)
    assert metrics["alive"] == metrics["state running"] == 1


def test_the_owner_comes_in_and_names_are_the_clusters(owner, cluster):
    assert "Ready to accept connections" in owner.do(EXEC)
    address = cluster.get("pod", "redis-0")["status"]["podIP"]
    found = owner.do('rkt-io exec app "${WAY_IN[@]}" nslookup -type=a redis || true')
    assert f"Address: {address}" in found


def test_a_deleted_pod_ends_cleanly_and_comes_back(owner, cluster):
    with owner.writing("redis-0"):
        cluster.kubectl("delete", "pod", "redis-0")
    assert owner.events("redis-0")[-2:] == ["ended:", "started:"]


def test_a_killed_pod_comes_back(owner, cluster):
    with owner.writing("redis-0"):
        container = owner.status("redis-0")["containerID"].removeprefix("containerd://")
        cluster.node.sh("ctr -n k8s.io task kill --all --signal KILL $1", container)
        until("a restart", lambda: owner.status("redis-0")["restartCount"] == 1)
    assert owner.events("redis-0")[-2:] == ["unclean:", "started:"]


def test_scaling_to_three(owner):
    owner.do(SCALE)
    owner.await_service("redis-1", "redis-2")
    assert (owner.confirmed["redis-1"], owner.confirmed["redis-2"]) == (1, 1)


def test_a_new_bundle_takes_over_with_the_pods_interface(owner, cluster):
    owner.do("""sed -i 's/"always"/"always", "--maxclients", "77"/' redis.toml""")
    with owner.writing("redis-0"):
        owner.do(f'PLATFORM="$PLATFORM --net container"\n{UPGRADE}')
    owner.await_service("redis-1", "redis-2")
    assert owner.redis("redis-2", "config", "get", "maxclients") == "77"
    client = owner.redis("redis-2", "client", "info")
    assert f" addr={OUTSIDE_IP}:" in client
    for facts in json.loads(owner.do("rkt-io keys list keys")).values():
        assert [each["retired"] for each in facts["bundles"]] == [True, False]


def test_an_old_volume_is_refused_and_the_log_says_why(owner, cluster):
    volume = cluster.get("pvc", "disk-data-redis-2")["spec"]["volumeName"].removeprefix("volume-")
    disk = f"/var/lib/volumes/{volume}/disk.img"

    def while_it_is_down(script):
        cluster.kubectl("scale", "statefulset", "redis", "--replicas=2")
        until("its end", lambda: not cluster.get("pod", "redis-2"))
        cluster.node.sh(script, disk)
        cluster.kubectl("scale", "statefulset", "redis", "--replicas=3")

    while_it_is_down("cp -p $1 $1.old")
    owner.await_service("redis-2")
    while_it_is_down("mv $1 $1.new; mv $1.old $1")
    until("a failed start", lambda: owner.status("redis-2").get("restartCount"))
    status = owner.status("redis-2")
    assert not status["ready"] and "old: a disk" in status["lastState"]["terminated"]["message"]
    until(
        "its log", lambda: "rkt-io-run: old: " in cluster.run("kubectl", "logs", "redis-2").stdout
    )
    assert not owner.count("redis-2") and owner.count("redis-0")


def test_rollout_restart(owner, cluster):
    cluster.kubectl("scale", "statefulset", "redis", "--replicas=1")
    before = cluster.get("pod", "redis-0")["metadata"]["uid"]
    with owner.writing("redis-0"):
        cluster.kubectl("rollout", "restart", "statefulset", "redis")
        cluster.kubectl("rollout", "status", "statefulset", "redis")
    assert cluster.get("pod", "redis-0")["metadata"]["uid"] != before


def test_the_manifests_for_sgx_are_valid(owner):
    owner.do(
        "rkt-io container manifests redis.signed --name real --image a --key-service $KEYS"
        " --port 80 | kubectl create --dry-run=server --validate=strict -f -"
    )


def test_containerd_and_podman_take_the_archive(owner, cluster):
    node, image = cluster.node, "localhost/redis:latest"
    node.put("/tmp/redis.tar", owner.folder / "redis.tar")
    node.put("/etc/containers/policy.json", b'{"default": [{"type": "insecureAcceptAnything"}]}')
    assert image in node.sh("ctr images import --no-unpack /tmp/redis.tar; ctr images list")
    podman = "podman --storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=none"
    assert image in node.sh(f"mkdir -p /var/tmp; {podman} load -i /tmp/redis.tar")


def test_a_debug_enclave_lives_within_a_real_cgroup(cluster, base_image):
    cluster.node.put("/tmp/base.img", base_image)
    script = """
        mkdir /sys/fs/cgroup/small; cd /sys/fs/cgroup/small
        echo 200M > memory.max; echo 100000 > cpu.max; echo $$ > cgroup.procs
        rkt-io-run --sgx emulated /tmp/base.img sh -c 'nproc; tail /dev/zero' 2>&1 || true
        grep oom_kill memory.events
    """
    output = cluster.node.sh(script)
    assert output.startswith("1\n") and "lack of memory" in output and "oom_kill 0" in output
