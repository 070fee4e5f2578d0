# SPDX-License-Identifier: GPL-2.0
"""The StatefulSet and the Service that run a bundle's image. Each pod is one instance."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from ..host import MIB, Error
from ..images.ext4 import round_up
from ..keys.formats import LEAST_SIZE, drive_size
from ..production.bundle import Bundle
from ..production.records import Disk, Flag, Port, Tag
from ..values import disk_field, format_size
from . import USER, all_ports

Object = dict[str, Any]

DEFAULT_SIZE = 1 << 30
FIRST_METRICS_PORT = 9464
# For the program to stop, its last replies to leave, and its disks to be closed and anchored.
GRACE_SECONDS = 120
# Beside the enclave: the loader and its devices, with room for the host's cache of the disks.
HOST_MEMORY, HOST_MEMORY_PER_QUEUE = 128 * MIB, 6 * MIB
MEMORY_PER_HOST_BYTE = 16
# The volume's own file system takes some of it.
FILE_PER_VOLUME_BYTE = 16
QUOTING_FOLDER = "/var/run/aesmd"
FIRST_UNPRIVILEGED_PORT = 1024


@dataclass(frozen=True)
class Choices:
    name: str
    image: str
    key_services: Sequence[str]
    replicas: int = 1
    # By where each disk is mounted, and under "" for the rest.
    sizes: Mapping[str, int] = field(default_factory=dict)
    storage_class: str | None = None
    ports: Sequence[Port] = ()
    takes_interface: bool = False
    is_emulated: bool = False


def quantity(size: int) -> str:
    mebibytes = round_up(size, MIB) // MIB
    return f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"


def literal(text: str) -> str:
    """The kubelet would replace $(NAME) in an argument."""
    return text.replace("$", "$$")


def volume_names(disks: Sequence[Disk]) -> list[str]:
    """From where each is mounted alone, so that a later bundle finds the same volumes."""
    names = ["-".join(("disk", *re.findall(r"[a-z0-9]+", disk.at.lower())))[:40] for disk in disks]
    names = [name.rstrip("-") for name in names]
    for index, name in enumerate(names):
        if (first := names.index(name)) != index:
            raise Error(
                f"the disks at {disks[first].at} and {disks[index].at} would both have the volume "
                f"{name}; mount one elsewhere"
            )
    return names


def file_sizes(disks: Sequence[Disk], sizes: Mapping[str, int]) -> list[int]:
    if unknown := sizes.keys() - {"", *(disk.at for disk in disks)}:
        raise Error(f"--size {min(unknown)}=: the bundle has no disk there")
    if (least := min(sizes.values(), default=LEAST_SIZE)) < LEAST_SIZE:
        raise Error(f"--size {format_size(least)}: the least is {format_size(LEAST_SIZE)}")
    wanted = (round_up(sizes.get(disk.at, sizes.get("", DEFAULT_SIZE)), MIB) for disk in disks)
    return [
        round_up(drive_size(size), MIB) if disk.is_fresh else size
        for disk, size in zip(disks, wanted, strict=True)
    ]


def claim(name: str, file_size: int, storage_class: str | None) -> Object:
    size = file_size + file_size // FILE_PER_VOLUME_BYTE
    spec: Object = {"accessModes": ["ReadWriteOnce"]}
    spec |= {"storageClassName": storage_class} if storage_class is not None else {}
    spec["resources"] = {"requests": {"storage": quantity(size)}}
    return {"metadata": {"name": name}, "spec": spec}


def resources(bundle: Bundle, is_emulated: bool) -> Object:
    """No limit for the CPU, whose throttling would stop the enclave in the middle of a lock."""
    queues = bundle.cpus * len(bundle.disks())
    beside = HOST_MEMORY + queues * HOST_MEMORY_PER_QUEUE + bundle.memory // MEMORY_PER_HOST_BYTE
    limits = {"memory": quantity(bundle.memory + beside)}
    if not is_emulated:
        limits |= {"sgx.intel.com/enclave": "1", "sgx.intel.com/epc": quantity(bundle.memory)}
    return {"requests": {"cpu": str(bundle.cpus), **limits}, "limits": limits}


def probes(ports: Sequence[Port], takes_interface: bool) -> Object:
    """A pod that waits for its keys is alive, and a restart would not help it."""

    def page(path: str) -> Object:
        return {"httpGet": {"path": path, "port": "metrics"}, "timeoutSeconds": 5}

    # The loader cannot see who listens behind the pod's own interface, but the kubelet can.
    served = [port.number for port in ports if takes_interface and port.protocol == "tcp"]
    ready = {"tcpSocket": {"port": served[0]}, "timeoutSeconds": 5} if served else page("/ready")
    return {
        "startupProbe": page("/alive") | {"periodSeconds": 2, "failureThreshold": 300},
        "livenessProbe": page("/alive") | {"periodSeconds": 10, "failureThreshold": 6},
        "readinessProbe": ready | {"periodSeconds": 5},
    }


def arguments(bundle: Bundle, choices: Choices, metrics_port: int) -> list[str]:
    words = [f"--metrics=[$(POD_IP)]:{metrics_port}"]
    if choices.key_services:
        words.append("--instance=$(POD_NAME)")
    words += [f"--key-service={literal(each)}" for each in choices.key_services]
    words += ["--net=container"] * choices.takes_interface
    if not choices.takes_interface and Flag.NETWORK in bundle.flags:
        words.append("--net=user")
    words += [f"--expose={port}" for port in choices.ports]
    if choices.is_emulated:
        words += ["--sgx=emulated", f"--aesm={QUOTING_FOLDER}/aesm.socket"]
    return words


def container(bundle: Bundle, choices: Choices, ports: Sequence[Port]) -> Object:
    taken = {port.number for port in ports}
    metrics_port = next(each for each in itertools.count(FIRST_METRICS_PORT) if each not in taken)
    capabilities = {"drop": ["ALL"]} | ({"add": ["NET_ADMIN"]} if choices.takes_interface else {})
    fields = {"POD_NAME": "metadata.name", "POD_IP": "status.podIP"}
    return {
        "name": "enclave",
        "image": choices.image,
        "args": arguments(bundle, choices, metrics_port),
        "env": [
            {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
            for name, path in fields.items()
        ],
        "ports": [
            *({"containerPort": port.number, "protocol": port.protocol.upper()} for port in ports),
            {"name": "metrics", "containerPort": metrics_port},
        ],
        "resources": resources(bundle, choices.is_emulated),
        **probes(ports, choices.takes_interface),
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": capabilities,
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [],
    }


def pod(enclave: Object, choices: Choices, ports: Sequence[Port]) -> Object:
    security: Object = {"runAsNonRoot": True, "runAsUser": USER, "runAsGroup": USER}
    security |= {"fsGroup": USER, "seccompProfile": {"type": "RuntimeDefault"}}
    if not choices.takes_interface and any(p.number < FIRST_UNPRIVILEGED_PORT for p in ports):
        security["sysctls"] = [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}]
    # Intel's webhook knows the first by this name.
    from_node = {"aesmd-socket": (QUOTING_FOLDER, "DirectoryOrCreate")}
    from_node |= {"tun": ("/dev/net/tun", "CharDevice")} if choices.takes_interface else {}
    enclave["volumeMounts"] += [
        {"name": name, "mountPath": path} for name, (path, _) in from_node.items()
    ]
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": GRACE_SECONDS,
        "securityContext": security,
        "containers": [enclave],
        "volumes": [
            {"name": name, "hostPath": {"path": path, "type": kind}}
            for name, (path, kind) in from_node.items()
        ],
    }


def add_disks(enclave: Object, bundle: Bundle, choices: Choices) -> list[Object]:
    """Returns their claims."""
    disks, claims = bundle.disks()[1:], []
    names, sizes = volume_names(disks), file_sizes(disks, choices.sizes)
    for disk, name, size in zip(disks, names, sizes, strict=True):
        word = f"--disk=/volumes/{name}/disk.img,at={literal(disk_field(disk.at))}"
        if choices.key_services and disk.is_fresh and disk.is_writable:
            word += f",create={size // MIB}M"
        enclave["args"].append(word)
        enclave["volumeMounts"].append({"name": name, "mountPath": f"/volumes/{name}"})
        claims.append(claim(name, size, choices.storage_class))
    return claims


def check(bundle: Bundle, choices: Choices) -> None:
    if bundle.has(Tag.KEY_SERVICE) and not choices.key_services:
        raise Error(f"{bundle.path} gets its keys from a key service; add --key-service HOST:PORT")
    if choices.key_services and not bundle.has(Tag.KEY_SERVICE):
        raise Error(f"--key-service: {bundle.path} was signed without `key-service = true`")
    if choices.takes_interface and Flag.NETWORK not in bundle.flags:
        raise Error(f"--net: {bundle.path} was signed without `network = true`")


def objects(bundle: Bundle, choices: Choices) -> list[Object]:
    check(bundle, choices)
    ports = all_ports(bundle, choices.ports, has_network=Flag.NETWORK in bundle.flags)
    enclave = container(bundle, choices, ports)
    claims = add_disks(enclave, bundle, choices)
    labels = {"app.kubernetes.io/name": choices.name}
    metadata = {"name": choices.name, "labels": labels}
    # Without an address of its own: each instance has other data, so a client must name one.
    service: Object = {"clusterIP": "None", "selector": labels}
    service["ports"] = [
        {"name": f"{protocol}-{number}", "port": number, "protocol": protocol.upper()}
        for number, protocol in ports
    ]
    pods = {
        "serviceName": choices.name,
        "replicas": choices.replicas,
        # One that cannot start holds up no other.
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod(enclave, choices, ports)},
        "volumeClaimTemplates": claims,
    }
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
        {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": pods},
    ]


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


# So that it quotes these too, which only Kubernetes takes for a truth value or a number.
Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"([ynYN]|\d+[eEoO]\d+)$"), None)


def as_yaml(all_objects: Sequence[Object]) -> str:
    return yaml.dump_all(all_objects, Dumper=Dumper, sort_keys=False, width=1000)
