# SPDX-License-Identifier: GPL-2.0
"""rkt-io doctor, on made-up hosts and on this one."""

import os
import re
import resource
from pathlib import Path

import pytest
from rkt_io.doctor import print_report
from rkt_io.doctor.machine import Machine
from support import built
from support.process import run

USER, GROUP, SGX_GROUP = 54321, 54322, 54323
DRIVE = "0000:03:00.0"
ALLOW = "/etc/rkt-io/devices.allow"
HELPER = "/opt/bin/rkt-io-userpci"
HUGEPAGES = "/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages"
FILES = {
    "/proc/cpuinfo": "flags\t\t: fpu xsave fsgsbase sgx",
    "/proc/sys/kernel/osrelease": "6.1.0-18-amd64",
    "/proc/sys/vm/mmap_min_addr": "65536",
    "/dev/sgx_enclave": "",
    "/dev/net/tun": "",
    "/var/run/aesmd/aesm.socket": "",
    "/sys/devices/system/node/node0/x86/sgx_total_bytes": str(64 << 20),
    "/sys/devices/system/node/node1/x86/sgx_total_bytes": str(64 << 20),
    "/sys/class/net/eth0/mtu": "1500",
    "/sys/class/net/tap0/tun_flags": "0x1802",
    "/sys/class/net/tap0/owner": str(USER),
    "/sys/class/net/tap0/group": "-1",
    f"/sys/bus/pci/devices/{DRIVE}/class": "0x010802",
    "/sys/bus/pci/devices/0000:00:00.0/class": "0x060000",
    "/sys/bus/pci/drivers/vfio-pci": "",
    "/sys/class/iommu/dmar0": "",
    "/sys/kernel/iommu_groups/0": "",
    HUGEPAGES: "8",
    ALLOW: f"@{GROUP} {DRIVE} memory=256M\n",
    "/opt/bin/rkt-io-run": "",
    "/opt/lib/enclave.elf": "",
    "/opt/lib/init.cpio.zst": "",
}


class MadeUp(Machine):
    """A host that has everything, less the changes. None removes a file. Root owns all."""

    def __init__(self, root, files=(), modes=(), **changes):
        super().__init__(root)
        self.bin, self.lib, self.uid, self.gids = "/opt/bin", "/opt/lib", USER, {GROUP, SGX_GROUP}
        self.address_limit, self.mounted, self.uninstalled = resource.RLIM_INFINITY, 0, ()
        self.sgx, self.launch_control, self.versions, self.exinfo = 1, 1, 3, 1
        self.address_bits, self.stack_limit = 56, 8 << 20
        self.modes = {"/dev/sgx_enclave": 0o660, "/dev/net/tun": 0o666, HELPER: 0o4755} | dict(
            modes
        )
        vars(self).update(changes)
        for name, text in (FILES | dict(files)).items():
            if text is not None:
                self.path(name).parent.mkdir(parents=True, exist_ok=True)
                self.path(name).write_text(text)
        self.path(HELPER).symlink_to(built("bin/rkt-io-userpci"))

    def stat(self, name):
        group = SGX_GROUP if name == "/dev/sgx_enclave" else 0
        mode = self.modes.get(name, 0o755)
        return super().stat(name) and os.stat_result((mode, 0, 0, 1, 0, group, 0, 0, 0, 0))

    def may_use(self, name):
        status = self.stat(name)
        return not self.uid or status.st_mode >> 3 * (status.st_gid in self.gids) & 6 == 6

    def mount_flags(self, name):
        return self.mounted

    def program(self, name):
        return None if name in self.uninstalled else Path(name)

    def has_module(self, name):
        return name not in self.uninstalled

    def has_verifier(self):
        return self.has_module("dcap_qvl")

    def cpuid(self, leaf, subleaf=0):
        return {
            0: (0x1B, 0, 0, 0),
            7: (0, self.sgx << 2, self.launch_control << 30, 0),
            0x12: (self.versions, self.exinfo, 0, self.address_bits << 8 | 31),
        }[leaf]


@pytest.fixture
def examine(tmp_path, capsys):
    def snapshot():
        return {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")}

    def report(**changes):
        machine = MadeUp(tmp_path, **changes)
        before = snapshot()
        status = print_report(machine)
        assert snapshot() == before
        return status, capsys.readouterr().out

    return report


def problems(report):
    return re.findall(r"^  (missing|BROKEN) +(.*)\n +fix: (.*)", report, re.MULTILINE)


def test_a_host_that_has_everything(examine):
    status, report = examine()

    assert (status, problems(report)) == (0, [])
    for text in ("SGX: SGX2", "128 MiB", "you may use tap0", f"you may use {DRIVE}", "16 MiB are"):
        assert text in report
    assert f"devices: {DRIVE} (NVMe drive)\n" in report


def test_a_grant_of_xdp_is_no_missing_device(examine):
    status, report = examine(
        files={ALLOW: f"{FILES[ALLOW]}@{GROUP} xdp:eth0=10.0.0.8/29 memory=64M\n"}
    )
    assert (status, problems(report)) == (0, []) and f"you may use {DRIVE}, xdp:eth0" in report


@pytest.mark.parametrize("changes", [{"versions": 1}, {"exinfo": 0}])
def test_sgx1(examine, changes):
    assert "ok       SGX: SGX1" in examine(**changes)[1]


def test_root_needs_neither_setuid_nor_a_list(examine):
    assert not problems(examine(uid=0, files={ALLOW: None}, modes={HELPER: 0o755})[1])


NO_DEVICE = {"/dev/sgx_enclave": None}
NO_IOMMU = {"/sys/class/iommu/dmar0": None}


@pytest.mark.parametrize(
    ("changes", "cause", "fix"),
    [
        ({"sgx": 0, "files": NO_DEVICE}, "this processor has none", "with SGX"),
        ({"versions": 0, "files": NO_DEVICE}, "switched off", "firmware"),
        ({"launch_control": 0, "files": NO_DEVICE}, "launch control", "firmware"),
        ({"files": {"/proc/sys/kernel/osrelease": "5.15.0"}}, "drives it as SGX1", "6.0"),
        ({"files": NO_DEVICE}, "does not exist", "CONFIG_X86_SGX"),
        ({"files": NO_DEVICE | {"/dev/isgx": ""}}, "does not exist", "isgx"),
        ({"files": NO_DEVICE | {"/sys/class/misc/sgx_enclave": ""}}, "not exist", "--device"),
        ({"gids": {GROUP}}, "may not open /dev/sgx", f"usermod -aG {SGX_GROUP} {USER}"),
        ({"modes": {"/dev/sgx_enclave": 0o600}}, "may not open /dev/sgx", "chmod 660"),
        ({"address_bits": 36}, "processor allows an enclave 2^36", "^sign with address-bits = 36"),
        ({"address_limit": 1 << 40}, "ulimit -v allows", "unlimited, or .* address-bits = 39"),
        ({"stack_limit": resource.RLIM_INFINITY}, "ulimit -s", "ulimit -s 8192"),
        ({"files": {"/proc/sys/vm/legacy_va_layout": "1"}}, "2^45", "legacy_va_layout=0"),
        ({"mounted": os.ST_NOEXEC}, "noexec", "remount,exec"),
        ({"files": {"/var/run/aesmd/aesm.socket": None}}, "attestation", "aesm"),
        ({"files": {"/dev/net/tun": None}}, "tun does not exist", "modprobe tun"),
        ({"modes": {"/dev/net/tun": 0o600}}, "may not open /dev/net/tun", "chmod 666"),
        ({"files": {"/sys/class/net/tap0/owner": "7"}}, "no TAP", f"tap1 mode tap user {USER}"),
        ({"files": {"/sys/class/net/tap0/tun_flags": "0x1801"}}, "no TAP", "tuntap add"),
        ({"files": {"/sys/class/net/tap0/tun_flags": "0x1902"}}, "no TAP", "tuntap add"),
        ({"files": NO_IOMMU}, "IOMMU: off", "VT-d"),
        ({"files": NO_IOMMU | {"/sys/firmware/acpi/tables/DMAR": ""}}, "off", "^boot with intel"),
        ({"files": {"/sys/bus/pci/drivers/vfio-pci": None}}, "not loaded", "modprobe vfio-pci"),
        ({"files": {HUGEPAGES: None}}, "2 MiB", "HUGETLBFS"),
        ({"modes": {HELPER: 0o755}}, "not setuid", "install-setuid"),
        ({"mounted": os.ST_NOSUID}, "nosuid", "PREFIX"),
        ({"files": {ALLOW: None}}, "does not exist", f"echo '{USER} ADDRESS memory=256M'"),
        ({"modes": {ALLOW: 0o664}}, "others than root", f"chmod go-w {ALLOW}"),
        ({"modes": {"/etc/rkt-io": 0o777}}, "others than root", "chmod go-w /etc/rkt-io$"),
        ({"files": {ALLOW: "# a comment\n7 nonsense\n"}}, "line 2", "correct"),
        ({"files": {ALLOW: f"7 {DRIVE} memory=2M\n"}}, "grants you no device", "tee -a"),
        ({"files": {ALLOW: f"{USER} 04:00.0 memory=2M\n"}}, "0000:04:00.0, which", "lspci"),
        ({"uninstalled": ["debugfs"]}, "needs debugfs", "apt install e2fsprogs"),
        ({"uninstalled": ["elftools"]}, "needs elftools", "apt install python3-pyelftools"),
        ({"uninstalled": ["dcap_qvl"]}, "provision needs it", "rkt-io install-verifier"),
    ],
)
def test_what_is_missing_comes_with_its_fix(examine, changes, cause, fix):
    status, report = examine(**changes)

    (found,) = problems(report)
    assert (status, found[0]) == (0, "missing")
    assert cause in found[1]
    assert re.search(fix, found[2])


@pytest.mark.parametrize(
    ("changes", "fix"),
    [
        ({"architecture": "aarch64"}, "x86-64"),
        ({"files": {"/proc/cpuinfo": "flags : xsave"}}, "nofsgsbase"),
        ({"files": {"/proc/sys/kernel/osrelease": "5.4.0"}, "versions": 1}, "5.11"),
        ({"files": {"/proc/sys/vm/mmap_min_addr": "131072"}}, "vm.mmap_min_addr=65536"),
        ({"address_limit": 1 << 30}, "ulimit -v unlimited"),
        ({"files": {"/opt/lib/enclave.elf": None}}, "install"),
    ],
)
def test_what_stops_every_run_fails(examine, changes, fix):
    status, report = examine(**changes)

    (found,) = problems(report)
    assert (status, found[0]) == (1, "BROKEN")
    assert fix in found[2]


def test_a_host_without_proc_sys_and_dev(tmp_path, capsys):
    assert print_report(Machine(tmp_path)) == 1
    assert "Outside tools" in capsys.readouterr().out


def test_this_host():
    result = run(built("bin/rkt-io"), "doctor").check()
    machine = Machine()
    vendor = b"".join(machine.cpuid(0)[i].to_bytes(4, "little") for i in (1, 3, 2))

    assert result.stderr == ""
    assert f"Linux: {os.uname().release}\n" in result.stdout
    assert f": {vendor.decode()}\n" in machine.text("/proc/cpuinfo")
    assert "ok       gdb" in result.stdout
