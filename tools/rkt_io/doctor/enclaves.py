# SPDX-License-Identifier: GPL-2.0
"""The doctor's checks of what any enclave needs of the host, and what one on SGX needs besides."""

import os
import resource
import stat
from collections.abc import Iterator

from .finding import Finding, broken, missing, ok
from .machine import Machine, group_name

DEVICE = "/dev/sgx_enclave"
QUOTING_SERVICE = "/var/run/aesmd/aesm.socket"
# From src/abi/layout.h.
ENCLAVE_FLOOR = 0x10000
MIN_ADDRESS_BITS, MAX_ADDRESS_BITS = 36, 46
# From src/loader/sgx/addresses.c.
LOADER_ROOM = 16 << 30


def check_basics(machine: Machine) -> Iterator[Finding]:
    lacking = sorted({"xsave", "fsgsbase"} - machine.cpu_flags())
    if machine.architecture != "x86_64":
        yield broken("processor", f"it is {machine.architecture}", "use an x86-64 machine")
    elif lacking:
        yield broken(
            "processor",
            f"/proc/cpuinfo lacks {' and '.join(lacking)}",
            "boot without noxsave and nofsgsbase; give a virtual machine the host's CPU model",
        )
    else:
        yield ok("processor", "x86-64 with XSAVE and FSGSBASE")

    if machine.is_older_than(5, 11):
        yield broken("Linux", machine.release(), "install Linux 5.11 or later")
    else:
        yield ok("Linux", machine.release())

    yield from check_addresses(machine)

    files = (
        f"{machine.bin}/rkt-io-run",
        f"{machine.lib}/enclave.elf",
        f"{machine.lib}/init.cpio.zst",
    )
    if absent := [name for name in files if not machine.stat(name)]:
        yield broken("rkt-io", f"{absent[0]} does not exist", "run make, or install it again")
    else:
        yield ok("rkt-io", files[0])


def check_addresses(machine: Machine) -> Iterator[Finding]:
    """An enclave lies at the bottom of the loader's address space, which two limits can prevent."""
    problems = []
    lowest = machine.number("/proc/sys/vm/mmap_min_addr") or 0
    if lowest > ENCLAVE_FLOOR:
        fix = f"sudo sysctl vm.mmap_min_addr={ENCLAVE_FLOOR}"
        problems.append((f"vm.mmap_min_addr is {lowest}, above the enclave's first page", fix))
    limit = machine.address_limit
    if limit != resource.RLIM_INFINITY and limit <= 1 << MIN_ADDRESS_BITS:
        text = f"ulimit -v allows {limit >> 20} MiB, and an enclave needs 64 GiB of addresses"
        problems.append((text, "ulimit -v unlimited"))
    for text, fix in problems:
        yield broken("addresses", text, fix)
    if problems:
        return
    bits, cause, other_fix = min(address_ceilings(machine), default=(MAX_ADDRESS_BITS, "", ""))
    if bits >= MAX_ADDRESS_BITS:
        yield ok("addresses", "there is room for an enclave at address 0")
    else:
        yield missing(
            "addresses",
            f"{cause} allows an enclave 2^{bits} bytes of them, so a bundle with more cannot start",
            f"{other_fix}sign with address-bits = {bits} in [sgx]",
        )


def address_ceilings(machine: Machine) -> Iterator[tuple[int, str, str]]:
    """The bits that each limit leaves to the SGX2 layout, the limit's name, and how to lift it."""
    if machine.address_limit != resource.RLIM_INFINITY:
        room = max(machine.address_limit - LOADER_ROOM, 1 << MIN_ADDRESS_BITS)
        yield room.bit_length() - 1, "ulimit -v", "ulimit -v unlimited, or "
    # Linux then puts the loader's libraries near 2^44, or a little above 2^45.
    if machine.stack_limit == resource.RLIM_INFINITY:
        yield 43, "ulimit -s unlimited", "ulimit -s 8192, or "
    if machine.number("/proc/sys/vm/legacy_va_layout"):
        yield 45, "vm.legacy_va_layout", "sudo sysctl vm.legacy_va_layout=0, or "
    sgx = machine.cpuid(0x12)
    if sgx and "sgx" in machine.cpu_flags() and sgx[0] & 2:
        yield sgx[3] >> 8 & 0xFF, "this processor", ""


def check_sgx(machine: Machine) -> Iterator[Finding]:
    version = check_version(machine)
    yield version
    if version.fix and not machine.stat(DEVICE):
        return
    yield check_driver(machine)
    if size := protected_memory(machine):
        yield ok("enclave memory", f"{size >> 20} MiB; beyond that, the host pages it")
    if machine.stat(QUOTING_SERVICE):
        yield ok("quoting service", QUOTING_SERVICE)
    else:
        yield missing(
            "quoting service",
            f"{QUOTING_SERVICE} does not exist, so there is no remote attestation",
            "install Intel's sgx-aesm-service and libsgx-aesm-quote-ex-plugin, and start aesmd",
        )


def check_version(machine: Machine) -> Finding:
    """Which SGX the processor has, if any.

    CPUID leaf 7 has a bit for SGX in EBX, and one for launch control in ECX. Leaf 0x12 has bits for
    SGX1 and SGX2 in EAX.
    """
    highest, features, sgx = machine.cpuid(0), machine.cpuid(7), machine.cpuid(0x12)
    if highest and features and sgx:
        present = highest[0] >= 0x12 and bool(features[1] & 1 << 2)
    else:
        present = "sgx" in machine.cpu_flags()
    if not present:
        in_guest = "hypervisor" in machine.cpu_flags()
        return missing(
            "SGX",
            f"this {'virtual ' * in_guest}processor has none, so enclaves are emulated and"
            " protect nothing",
            "use a virtual machine to which SGX is passed on"
            if in_guest
            else "use a processor with SGX, such as a Xeon from Ice Lake on",
        )
    if not (features and sgx):
        return ok("SGX", "present; its version cannot be read here")
    if not sgx[0] & 1:
        return missing("SGX", "it is switched off", "enable SGX in the firmware's settings")
    if not features[2] & 1 << 30:
        return missing(
            "SGX",
            "it lacks flexible launch control, without which Linux offers no driver",
            "enable launch control in the firmware's settings, or use a newer processor",
        )
    # To add pages on demand, the enclave also needs EXINFO, which tells it the address of a fault.
    if not (sgx[0] & 2 and sgx[1] & 1):
        return ok("SGX", "SGX1, where all of --memory is set aside at the start")
    if machine.is_older_than(6, 0):
        text = f"SGX2, but Linux {machine.release()} drives it as SGX1"
        return missing("SGX", text, "install Linux 6.0 or later")
    return ok("SGX", "SGX2")


def check_driver(machine: Machine) -> Finding:
    device = machine.stat(DEVICE)
    if not device:
        if machine.stat("/sys/class/misc/sgx_enclave"):
            fix = f"pass it into the container: docker run --device {DEVICE}"
        elif machine.stat("/dev/isgx"):
            fix = "remove Intel's old isgx module, and use a kernel with CONFIG_X86_SGX"
        else:
            fix = "boot a kernel with CONFIG_X86_SGX, without nosgx; see `dmesg | grep -i sgx`"
        return missing("driver", f"{DEVICE} does not exist", fix)
    if not machine.may_use(DEVICE):
        if device.st_gid and device.st_mode & stat.S_IWGRP:
            fix = f"sudo usermod -aG {group_name(device.st_gid)} {machine.user()}; log in again"
        else:
            fix = (
                f"sudo groupadd -f sgx; sudo usermod -aG sgx {machine.user()};"
                f" sudo chgrp sgx {DEVICE}; sudo chmod 660 {DEVICE}; log in again"
            )
        return missing("driver", f"you may not open {DEVICE}", fix)
    if machine.mount_flags(DEVICE) & os.ST_NOEXEC:
        return missing("driver", "/dev is mounted noexec", "sudo mount -o remount,exec /dev")
    return ok("driver", f"you may open {DEVICE}")


def protected_memory(machine: Machine) -> int:
    """The bytes of encrypted memory that the firmware has set aside for enclaves (the EPC)."""
    nodes = "/sys/devices/system/node"
    return sum(
        machine.number(f"{nodes}/{node}/x86/sgx_total_bytes") or 0 for node in machine.names(nodes)
    )
