# SPDX-License-Identifier: GPL-2.0
"""A Kubernetes cluster: its control plane and registry in a network namespace, its node in QEMU.

A kubelet changes the sysctls, cgroups and firewall of its machine, so it runs only in the guest.
"""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from lab.boot import create_initramfs
from lab.guest import Guest
from lab.machine import Card, Drive, Machine, Namespace
from rkt_io.host import run_tool
from support.image import MIB
from support.process import Process
from support.runtime import BUILD

OUTSIDE_IP, NODE_IP, PODS = "192.0.2.1", "192.0.2.2", "10.244.0.0/24"
REGISTRY = f"{OUTSIDE_IP}:5000"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "coredns")
PACKAGES = "kubernetes-server kubernetes-node kubernetes-client etcd coredns"
CARD = Card("uplink", "0000:00:03.0", "virtio-net-pci", "tap0")
DRIVE = Drive("state", "0000:00:04.0", (Namespace(size=16384 * MIB),))
# Three pods ask for one CPU each.
MACHINE = Machine((DRIVE,), (CARD,), iommu=False, cpus=3, memory=5120 * MIB)
PATIENCE_SECONDS = 600

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{REGISTRY}/pause:latest"
disable_apparmor = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d"}}
registry.mirrors."{REGISTRY}".endpoint = ["http://{REGISTRY}"]
"""
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "ptp",
            "ipam": {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]},
        }
    ],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "clusterDNS": [OUTSIDE_IP],
    "clusterDomain": "cluster.local",
    "makeIPTablesUtilChains": False,
    "runtimeRequestTimeout": "10m",
}


def until(what, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(1)
    return result


class Cluster(contextlib.ExitStack):
    """`outside` is where its owner works. Names there are looked up in the cluster's DNS."""

    def __init__(self, outside, folder):
        super().__init__()
        self.outside, self.folder = outside, folder
        self.kubeconfig = folder / "kubeconfig"
        self.environment = os.environ | {"KUBECONFIG": str(self.kubeconfig), "HOME": str(folder)}
        if missing := [
            name for name in (*PROGRAMS, "kubelet", "kubectl") if not shutil.which(name)
        ]:
            pytest.fail(
                f"{missing[0]} is not on the PATH; run `micromamba create -p DIR -c conda-forge "
                f"{PACKAGES}`, and add DIR/bin to the PATH",
                pytrace=False,
            )

    def serve(self, *command):
        with (self.folder / f"{Path(command[0]).name}.log").open("ab") as log:
            words = self.outside.command("setpriv", "--pdeathsig=KILL", *command)
            server = subprocess.Popen(words, stdout=log, stderr=log, env=self.environment)
        self.callback(server.wait)
        self.callback(server.kill)

    def run(self, *command, stdin=b""):
        with Process(self.outside.command(*command), env=self.environment) as process:
            return process.wait(PATIENCE_SECONDS, stdin)

    def kubectl(self, *words, stdin=b""):
        return self.run("kubectl", *words, stdin=stdin).check().stdout

    def get(self, *words):
        """{} if it does not exist."""
        return json.loads(self.kubectl("get", *words, "--ignore-not-found", "-o=json") or "{}")

    def _file(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text if isinstance(text, str) else json.dumps(text))
        return self.folder / name

    def start_registry(self):
        storage = {"filesystem": {"rootdirectory": str(self.folder / "registry")}}
        settings = {"version": "0.1", "storage": storage, "http": {"addr": REGISTRY}}
        self.serve("docker-registry", "serve", self._file("registry.json", settings))
        insecure = f'[[registry]]\nlocation = "{REGISTRY}"\ninsecure = true\n'
        self._file(".config/containers/registries.conf", insecure)

    def start_control_plane(self):
        token, key = secrets.token_hex(16), self.folder / "accounts.pem"
        run_tool("openssl", "genrsa", "-out", key, "2048")
        server = {"server": f"https://{OUTSIDE_IP}:6443", "insecure-skip-tls-verify": True}
        self._file(
            "kubeconfig",
            {"apiVersion": "v1", "kind": "Config", "current-context": "test"}
            | {"clusters": [{"name": "test", "cluster": server}]}
            | {"users": [{"name": "test", "user": {"token": token}}]}
            | {"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]},
        )
        self.serve("etcd", f"--data-dir={self.folder}/etcd", "--unsafe-no-fsync")
        self.serve(
            *("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379"),
            *(f"--advertise-address={OUTSIDE_IP}", f"--cert-dir={self.folder}/certificates"),
            f"--token-auth-file={self._file('tokens', f'{token},test,test,system:masters')}",
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
            *("--service-account-issuer=https://test", "--service-cluster-ip-range=10.96.0.0/24"),
            "--kubelet-preferred-address-types=InternalIP",
        )
        until("the API server", lambda: not self.run("kubectl", "get", "--raw=/readyz").status)
        common = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        self.serve("kube-scheduler", *common)
        # An emulated node may be silent for long.
        self.serve("kube-controller-manager", *common, "--node-monitor-grace-period=10m")
        names = f".:53 {{\nkubernetes cluster.local {{\nkubeconfig {self.kubeconfig} test\n}}\n}}\n"
        self.serve("coredns", "-conf", self._file("Corefile", names))
        self.outside.resolver.write_text(f"nameserver {OUTSIDE_IP}\n")

    def start_node(self):
        (self.folder / "guest").mkdir()
        initramfs = create_initramfs(self.folder / "initramfs")
        self.node = Guest(MACHINE, initramfs, self.folder / "guest", self.outside.command())
        self.callback(self.node.close)
        for name, content in {
            "kubelet": Path(shutil.which("kubelet")),
            "node.sh": Path(__file__).with_name("node.sh"),
            "kubeconfig": self.kubeconfig,
            "containerd.toml": CONTAINERD.encode(),
            "network.conflist": json.dumps(NETWORK).encode(),
            "kubelet.json": json.dumps(KUBELET).encode(),
        }.items():
            self.node.put(f"/etc/kubernetes/{name}", content, mode=0o755)
        devices = (
            self.node.interface(CARD),
            f"{NODE_IP}/24",
            OUTSIDE_IP,
            self.node.block_device(DRIVE),
        )
        self.node.start("/etc/kubernetes/node.sh", *devices).wait_for("started")

    def add_volumes(self):
        node = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node"]}
        for number in range(3):
            spec = {"capacity": {"storage": "4Gi"}, "accessModes": ["ReadWriteOnce"]}
            spec["local"] = {"path": f"/var/lib/volumes/{number}"}
            spec["nodeAffinity"] = {
                "required": {"nodeSelectorTerms": [{"matchExpressions": [node]}]}
            }
            volume = {"apiVersion": "v1", "kind": "PersistentVolume", "spec": spec}
            volume["metadata"] = {"name": f"volume-{number}"}
            self.kubectl("create", "-f-", stdin=json.dumps(volume).encode())

    def start(self):
        self.outside.ip("address", "flush", "dev", "lo", "scope", "global")
        self.outside.add_tap("tap0", f"{OUTSIDE_IP}/24")
        self.outside.ip("route", "add", PODS, "via", NODE_IP)
        self.environment["PATH"] = f"{BUILD}/bin:{self.environment['PATH']}:/usr/sbin"
        self.start_registry()
        self.start_control_plane()
        self.start_node()
        self.add_volumes()
        until("the node", lambda: " Ready " in self.run("kubectl", "get", "node/node").stdout)
