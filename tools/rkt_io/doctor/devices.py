# SPDX-License-Identifier: GPL-2.0
"""The doctor's checks of what TAP interfaces, and real drives and cards, need of the host."""

import os
import stat
import subprocess
from collections.abc import Iterator

from .finding import Finding, missing, ok
from .machine import Machine, group_name

TUN = "/dev/net/tun"
IFF_TAP = 2
IFF_MULTI_QUEUE = 0x100
PCI = "/sys/bus/pci/devices"
PCI_CLASSES = {0x0108: "NVMe drive", 0x0200: "Ethernet card"}
HUGEPAGES = "/sys/kernel/mm/hugepages/hugepages-2048kB"
ALLOW_FOLDER = "/etc/rkt-io"
ALLOW_FILE = f"{ALLOW_FOLDER}/devices.allow"


def check_tap(machine: Machine) -> Iterator[Finding]:
    if not machine.stat(TUN):
        fix = f"sudo modprobe tun; for a container, docker run --device {TUN}"
        yield missing("TUN device", f"{TUN} does not exist", fix)
    elif not machine.may_use(TUN):
        yield missing("TUN device", f"you may not open {TUN}", f"sudo chmod 666 {TUN}")
    else:
        yield ok("TUN device", f"you may open {TUN}")

    interfaces = machine.names("/sys/class/net")
    if usable := [name for name in interfaces if is_usable_tap(machine, name)]:
        yield ok("interface", f"you may use {', '.join(usable)}")
        return
    name = next(f"tap{n}" for n in range(len(interfaces) + 1) if f"tap{n}" not in interfaces)
    yield missing(
        "interface",
        "no TAP is yours; --net user needs none",
        f"sudo ip tuntap add dev {name} mode tap user {machine.user()}; sudo ip link set {name} up",
    )


def is_usable_tap(machine: Machine, name: str) -> bool:
    """Whether the interface is a TAP with one queue, to which Linux lets this user attach."""
    flags, owner, group = (
        machine.number(f"/sys/class/net/{name}/{file}") for file in ("tun_flags", "owner", "group")
    )
    if (flags or 0) & (IFF_TAP | IFF_MULTI_QUEUE) != IFF_TAP:
        return False
    return not machine.uid or (owner in (-1, machine.uid) and group in (-1, *machine.gids))


def check_pci(machine: Machine) -> Iterator[Finding]:
    kinds = {
        address: kind
        for address in machine.names(PCI)
        if (kind := PCI_CLASSES.get((machine.number(f"{PCI}/{address}/class") or 0) >> 8))
    }
    if kinds:
        yield ok("devices", ", ".join(f"{address} ({kind})" for address, kind in kinds.items()))
    else:
        fix = "add one, or go on using image files and TAP, which need nothing in this section"
        yield missing("devices", "this host has no NVMe drive or Ethernet card", fix)
    yield check_iommu(machine)
    if machine.stat("/sys/bus/pci/drivers/vfio-pci"):
        yield ok("VFIO", "vfio-pci is loaded")
    else:
        yield missing("VFIO", "vfio-pci is not loaded", "sudo modprobe vfio-pci")
    yield check_hugepages(machine)
    yield check_helper(machine)
    yield check_allow_list(machine)


def check_iommu(machine: Machine) -> Finding:
    if machine.names("/sys/class/iommu"):
        return ok("IOMMU", f"on, with {len(machine.names('/sys/kernel/iommu_groups'))} groups")
    text = "off, so whoever drives a device is as good as root"
    tables = machine.names("/sys/firmware/acpi/tables")
    if "DMAR" in tables:
        return missing("IOMMU", text, "boot with intel_iommu=on")
    if "IVRS" in tables:
        return missing("IOMMU", text, "boot without amd_iommu=off")
    fix = "enable VT-d in the firmware's settings, and boot with intel_iommu=on"
    return missing("IOMMU", text, fix)


def check_hugepages(machine: Machine) -> Finding:
    free = machine.number(f"{HUGEPAGES}/free_hugepages")
    if free is None:
        text = "the kernel has no pages of 2 MiB"
        return missing("hugepages", text, "boot a kernel with CONFIG_HUGETLBFS")
    return ok("hugepages", f"{2 * free} MiB are free, and a run makes more as it needs them")


def check_helper(machine: Machine) -> Finding:
    """Whether this user can have the setuid helper take a device from the host's driver."""
    helper = f"{machine.bin}/rkt-io-userpci"
    status = machine.stat(helper)
    if not status:
        return missing("helpers", f"{helper} does not exist", "run make, or install rkt-io again")
    if not machine.uid:
        return ok("helpers", "root needs no setuid bit")
    if not is_setuid_root(status):
        if helper.startswith("/usr/bin/"):
            fix = f"sudo dpkg-statoverride --update --add root root 4755 {helper}"
        else:
            fix = "sudo make install-setuid, and use the installed rkt-io-run"
        return missing("helpers", f"{helper} is not setuid root", fix)
    if machine.mount_flags(helper) & os.ST_NOSUID:
        fix = "install under a PREFIX on another file system"
        return missing("helpers", f"{machine.bin} is mounted nosuid", fix)
    if is_setuid_root(machine.stat(f"{machine.bin}/rkt-io-virt2phys")):
        return ok("helpers", "rkt-io-userpci and rkt-io-virt2phys are setuid root")
    return ok("helpers", "rkt-io-userpci is setuid root, which serves devices behind an IOMMU")


def is_setuid_root(status: os.stat_result | None) -> bool:
    return bool(status and not status.st_uid and status.st_mode & stat.S_ISUID)


def check_allow_list(machine: Machine) -> Finding:
    """Whether root's list of who may use which device is sound, and names this user."""
    add = f"echo '{machine.user()} ADDRESS memory=256M' | sudo tee -a {ALLOW_FILE}"
    if not machine.stat(ALLOW_FILE):
        if not machine.uid:
            return ok("allow-list", "root needs none")
        fix = f"sudo mkdir -p {ALLOW_FOLDER}; {add}"
        return missing("allow-list", f"{ALLOW_FILE} does not exist", fix)
    for name in (ALLOW_FOLDER, ALLOW_FILE):
        status = machine.stat(name)
        if not status or stat.S_ISLNK(status.st_mode):
            return missing("allow-list", f"{name} is a link", "put the thing itself there")
        if status.st_uid or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            fix = f"sudo chown root {name}; sudo chmod go-w {name}"
            return missing("allow-list", f"others than root can change {name}", fix)

    try:
        grants, problem = parse_allow_list(machine)
    except OSError as error:
        fix = f"sudo cat {ALLOW_FILE} | rkt-io-userpci --check"
        return missing("allow-list", f"it cannot be checked: {error.strerror}", fix)
    if problem:
        return missing("allow-list", problem, f"correct {ALLOW_FILE}")
    if not machine.uid:
        return ok("allow-list", "it is valid, and root needs none")
    yours = sorted({address for who, address in grants if names_user(machine, who)})
    if not yours:
        return missing("allow-list", "it grants you no device", add)
    on_pci = [address for address in yours if not address.startswith("xdp:")]
    if absent := [address for address in on_pci if not machine.stat(f"{PCI}/{address}")]:
        text = f"it grants you {', '.join(absent)}, which this host does not have"
        return missing("allow-list", text, f"put an address from `lspci -D` in {ALLOW_FILE}")
    return ok("allow-list", f"you may use {', '.join(yours)}")


def parse_allow_list(machine: Machine) -> tuple[list[list[str]], str]:
    """The list's pairs of a user and a device, and its first mistake, if any.

    The helper is asked, so that there is one parser. With --check it gives up root first, and
    touches no device.
    """
    with machine.path(ALLOW_FILE).open("rb") as file:
        result = subprocess.run(
            [machine.path(f"{machine.bin}/rkt-io-userpci"), "--check"],
            stdin=file,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    problem = result.stderr.partition("\n")[0].removeprefix("rkt-io-userpci: ")
    return [line.split()[:2] for line in result.stdout.splitlines()], problem


def names_user(machine: Machine, who: str) -> bool:
    if who.startswith("@"):
        return any(who[1:] in (str(gid), group_name(gid)) for gid in machine.gids)
    return who in (str(machine.uid), machine.user())
