# SPDX-License-Identifier: GPL-2.0
"""rkt-io container manifests. tests/cluster/ applies them; these need no cluster."""

import pytest
import yaml
from rkt_io.images.protection import encryption, fresh
from rkt_io.values import parse_size
from support.attesting import failure, rkt_io, sign

SERVICE = ("--key-service", "keys.example.org:7400")
TUNNEL = f"""
[wireguard]
address = "10.7.0.2/24"
allow-untunnelled = [443]
peer = [{{public-key = "{"A" * 42}E=", allowed-ips = "10.7.0.1/32"}}]
"""


def command(bundle, *options):
    return rkt_io("container", "manifests", bundle, "--image", "example.org/db:1", *options)


def printed(bundle, *options):
    """The Service, the StatefulSet, its pod and its container."""
    service, pods = yaml.safe_load_all(command(bundle, *options).check().stdout)
    pod = pods["spec"]["template"]["spec"]
    return service, pods, pod, pod["containers"][0]


def test_they_fit_the_bundle(site):
    service, pods, pod, enclave = printed(site.bundle, *SERVICE, "--replicas=3", "--size=10G")
    assert pods["spec"]["serviceName"] == service["metadata"]["name"] == "redis"
    assert pods["spec"]["replicas"] == 3 and [p["port"] for p in service["spec"]["ports"]] == [6379]
    limits = enclave["resources"]["limits"]
    assert (limits["sgx.intel.com/epc"], limits["sgx.intel.com/enclave"]) == ("256Mi", "1")
    assert parse_size(limits["memory"]) > 340 << 20
    assert enclave["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert [each["hostPath"]["path"] for each in pod["volumes"]] == ["/var/run/aesmd"]
    (claim,) = pods["spec"]["volumeClaimTemplates"]
    (disk,) = [word for word in enclave["args"] if word.startswith("--disk")]
    file_size = parse_size(disk.partition("create=")[2])
    assert 0 <= fresh.largest_size(file_size - encryption.HEADER_SIZE) - (10 << 30) < 1 << 20
    assert file_size < parse_size(claim["spec"]["resources"]["requests"]["storage"]) < 22 << 30


def test_taking_the_interface_adds_one_capability(site):
    _, _, pod, enclave = printed(site.bundle, *SERVICE, "--net=container")
    assert enclave["securityContext"]["capabilities"] == {"drop": ["ALL"], "add": ["NET_ADMIN"]}
    assert pod["securityContext"]["runAsNonRoot"] and "--net=container" in enclave["args"]
    assert enclave["readinessProbe"]["tcpSocket"] == {"port": 6379}


def test_a_tunnel_shows_only_its_own_ports(site):
    bundle = site.sign("tunnelled", more=TUNNEL)
    service, _, pod, enclave = printed(bundle, *SERVICE, "--port=9464")
    ports = [(each["port"], each["protocol"]) for each in service["spec"]["ports"]]
    assert ports == [(51820, "UDP"), (443, "TCP"), (9464, "TCP")]
    assert enclave["ports"][-1] == {"name": "metrics", "containerPort": 9465}
    assert pod["securityContext"]["sysctls"][0]["name"] == "net.ipv4.ip_unprivileged_port_start"


def test_text_stays_text(site, tmp_path):
    at = "/a,b: $(POD_IP) #x"
    bundle = sign(tmp_path, site.configuration().replace("/data", at), "7 My_App")
    service, pods, _, enclave = printed(bundle, *SERVICE)
    assert service["metadata"]["name"] == "my-app"
    assert pods["spec"]["volumeClaimTemplates"][0]["metadata"]["name"] == "disk-a-b-pod-ip-x"
    assert ",at=/a,,b: $$(POD_IP) #x," in enclave["args"][-1]
    assert "name: 'y'" in command(bundle, *SERVICE, "--name=y").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "add --key-service HOST:PORT"),
        (("--key-service", "keys"), "lacks its port"),
        ((*SERVICE, "--replicas=-1"), "is not a number"),
        ((*SERVICE, "--name=Redis"), "small letters"),
        ((*SERVICE, "--size=/other=1G"), "has no disk there"),
        ((*SERVICE, "--size=1M"), "the least is 16 MiB"),
        ((*SERVICE, "--image=a b"), "is not [REGISTRY/]NAME"),
    ],
)
def test_bad_input(site, options, cause):
    assert cause in failure(command(site.bundle, *options))
