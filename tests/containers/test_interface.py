# SPDX-License-Identifier: GPL-2.0
"""--net container: the enclave takes a pod's interface, and gives it back."""

import json
import os
import signal
import socket

import pytest
from support.launching import assert_one_line, command, wait_until
from support.metrics import get, scrape
from support.pods import FAR_IP, NODE_IP, NODE_IP6, POD_IP, POD_IP6
from support.process import Process, family, run, stopped, wait_for_death
from support.runtime import Enclave, run_enclave

TAKE = ("--net", "container")
# It tells each client the address that it sees.
SERVER = "echo ready; nc -ll -p 7 -e sh -c 'netstat -tn | grep ESTABLISHED; echo end'"


def settings(pod):
    links = json.loads(pod.ip("-json", "address", "show", "scope", "global"))
    shown = [(each["ifname"], list(filter(None, each["addr_info"]))) for each in links]
    shown += [pod.ip("route"), pod.run("tc", "qdisc")]
    return [*shown, pod.run("tc", "filter", "show", "dev", "eth0", "ingress")]


def ask(node, ip, source=None):
    def answer():
        with node.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET) as client:
            client.settimeout(30)
            if source:
                client.bind((source, 0))
            if client.connect_ex((ip, 7)):
                return ""
            return client.makefile().read()

    answers = []
    wait_until(lambda: answers.append(answer()) or answers[-1])
    return answers[-1]


def assert_the_pod_has_it(node):
    with node.pod.socket() as server, node.socket() as client:
        server.bind((POD_IP, 8))
        server.listen()
        client.settimeout(10)
        client.connect((POD_IP, 8))


@pytest.mark.parametrize("kind", ["bridge", "route"])
def test_program_sees_its_clients_and_the_interface_comes_back(node, image, kind):
    before = settings(getattr(node, kind)().pod)
    with Enclave(image, "sh", "-c", SERVER, options=TAKE, namespace=node.pod) as enclave:
        enclave.wait_for("ready")
        assert f"{FAR_IP}:" in ask(node, POD_IP, FAR_IP)
        assert f"{NODE_IP}:" in ask(node, POD_IP)
        if kind == "bridge":
            assert f"{NODE_IP6}:" in ask(node, POD_IP6)
        enclave.send_signal(signal.SIGTERM)
        enclave.wait()
    assert settings(node.pod) == before
    assert_the_pod_has_it(node)


def test_routes_mtu_and_resolver_are_the_pods(node, image):
    resolver = f"search ns.svc.test svc.test\nnameserver {FAR_IP}\noptions ndots:5\n"
    node.route().pod.resolver.write_text(f"nameserver 127.0.0.11\n{resolver}")
    script = "cat /etc/resolv.conf /sys/class/net/eth0/mtu /sys/class/net/eth0/address; ip -4 route"
    lines = run_enclave(image, "sh", "-c", script, options=TAKE, namespace=node.pod).check().stdout
    *resolved, mtu, mac, default, link = lines.splitlines()
    assert sorted(resolved) == sorted(resolver.splitlines()) and mtu == "1450"
    assert mac in node.pod.ip("link", "show", "eth0")
    assert [default.split()[:5], link.split()[:3]] == [
        line.split()[:count]
        for line, count in zip(node.pod.ip("-4", "route").splitlines(), (5, 3), strict=True)
    ]


def test_route_into_the_loopback_is_left_out(node, image):
    node.bridge().pod.ip("route", "add", "127.0.0.53/32", "via", NODE_IP)
    result = run_enclave(image, "ip", "-4", "route", options=TAKE, namespace=node.pod).check()
    assert f"default via {NODE_IP}" in result.stdout and "127.0.0.53" not in result.stdout


def test_metrics_stay_with_the_pod(node, image):
    node.bridge()
    for ip, where in ((POD_IP, POD_IP), (POD_IP6, f"[{POD_IP6}]")):
        options = (*TAKE, "--metrics", f"{where}:9464")
        with Enclave(image, "sh", "-c", SERVER, options=options, namespace=node.pod) as enclave:
            enclave.wait_for("ready")
            node.pod.ip("neighbour", "flush", "all")
            assert get(node, ip, 9464, "/ready") == (200, "ok\n")
            assert "end" in ask(node, ip)
            assert scrape(node, ip, 9464)["sent_packets_total"] > 2


@pytest.mark.parametrize("victims", ["loader", "all"])
def test_a_killed_run_does_not_keep_it(node, image, victims):
    before = settings(node.bridge().pod)
    with Enclave(image, "sh", "-c", SERVER, options=TAKE, namespace=node.pod) as enclave:
        enclave.wait_for("ready")
        second = run_enclave(image, "true", options=TAKE, namespace=node.pod)
        assert_one_line(second, "another run has taken eth0")
        assert "end" in ask(node, POD_IP)
        # A loader that saw a child die would give the interface back in good order.
        with stopped(enclave.pid):
            for pid in reversed(family(enclave.pid) if victims == "all" else [enclave.pid]):
                os.kill(pid, signal.SIGKILL)
                wait_for_death(pid)
    if victims == "all":
        assert settings(node.pod) != before
        ping = ("ping", "-c1", NODE_IP)
        run_enclave(image, *ping, options=TAKE, namespace=node.pod).check()
    wait_until(lambda: settings(node.pod) == before)
    assert_the_pod_has_it(node)


def test_filters_of_others_stay(node, image):
    pod = node.bridge().pod
    pod.run("tc", "qdisc", "add", "dev", "eth0", "clsact")
    other = ("protocol", "ip", "u32", "match", "ip", "protocol", "132", "0xff", "flowid", "1")
    pod.run("tc", "filter", "add", "dev", "eth0", "ingress", *other)
    before = settings(pod)
    run_enclave(image, "ping", "-c1", NODE_IP, options=TAKE, namespace=pod).check()
    assert settings(pod) == before


def test_only_the_keeper_keeps_the_capability(node, image):
    node.bridge()
    with Enclave(image, "sh", "-c", SERVER, options=TAKE, namespace=node.pod) as enclave:
        enclave.wait_for("ready")
        holders = []
        for pid in family(enclave.pid):
            with open(f"/proc/{pid}/status") as file:
                status = dict(line.split(":\t", 1) for line in file.read().splitlines())
            holders += [status["Name"]] * (int(status["CapPrm"], 16) >> 12 & 1)
    assert holders == ["rkt-io-keeper"]


def test_what_it_refuses(node, image, namespace):
    def refusal(where, *options):
        return run_enclave(image, "true", options=(*TAKE, *options), namespace=where)

    assert_one_line(refusal(namespace), "has no interface with an address")
    namespace.add_tap("uplink", f"{POD_IP}/24")
    assert_one_line(refusal(namespace), "uplink is not a container's", "cut this machine off")
    pod = node.bridge().pod
    assert_one_line(refusal(pod, "--ip", "10.0.0.2/24"), "--ip does not go with")
    assert_one_line(refusal(pod, "--mtu", "1500"), "eth0 has only 1450")
    assert_one_line(refusal(pod, "-p", "80:80"), "-p is for --net user")
    without = ("setpriv", "--bounding-set=-net_admin", "--inh-caps=-all")
    result = run(*pod.command(*without, *command(image, "true", options=TAKE)))
    assert_one_line(result, "needs the capability NET_ADMIN")


def test_signed_enclave_takes_it_too(site, node):
    top = 'program = "sh"\ndns = "host"'
    node.route().pod.resolver.write_text(f"nameserver {FAR_IP}\n")
    with site.server_in(node, FAR_IP) as server:
        app = site.instance(site.sign("shell", top=top), site.folder, server.endpoint)
        with Process(node.pod.command(*app.command(*TAKE))) as enclave:
            output = enclave.wait(stdin=b"cat /etc/resolv.conf").check().stdout
    assert output == f"nameserver {FAR_IP}\n"
    assert any(f"from {POD_IP}" in line for line in site.service.log(app.name))
