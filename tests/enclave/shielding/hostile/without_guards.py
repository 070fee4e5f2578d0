# SPDX-License-Identifier: GPL-2.0
"""Removes one check of a host's value at a time, and requires that a test then fails.

test_ring_proofs.py does the same for the checks of AF_XDP's and io_uring's entries.
"""

import os
import sys
from dataclasses import dataclass

import pytest
from support.checkout import quoted, run_on_overlay
from support.runtime import BUILD, REPOSITORY

SPDK, DPDK = BUILD / "spdk/src/lib/nvme", REPOSITORY / "dpdk"
# The last keeps the changed flags from rebuilding the whole kernel.
NO_WARNINGS = ("WARNINGS=", "KCFLAGS=-Wno-error", "KBUILD_NOCMDDEP=1")


@dataclass(frozen=True)
class Test:
    __test__ = False
    product: str
    command: tuple


def unit(name):
    return Test(f"tests/unit/{name}_test", (BUILD / f"tests/unit/{name}_test",))


def in_enclave(file, words, product="lib/rkt-io/enclave.elf"):
    """pytest gives 1 only if a test ran and failed."""
    path = next(REPOSITORY.glob(f"tests/**/test_{file}.py"))
    return Test(product, (sys.executable, "-m", "pytest", "-xq", path, "-k", words))


NVME, VIRTIO, EM = unit("spdk/lying_controller"), unit("dpdk/port"), unit("dpdk/em")
PRODUCTION = unit("enclave/init/owner/production")
DESCRIPTION = unit("enclave/init/description")
ENTRY, CALLS, DEVICES = "entry", "hostile_calls", "hostile_devices"

# For each file: the check, what stands in its place, and the test.
GUARDS = {
    "src/enclave/pci.c": [
        ("untrusted.flags & ~(__u64)HOST_PCI_FLAGS", "0", NVME),
        ("if (!function->need_wakeup)", "if (0)", NVME),
        ("!function->bars[i].base || ", "", NVME),
        ("if (!window.base)", "if (0)", NVME),
        ("untrusted_size > HOST_PCI_MAX_DMA_SIZE", "0", NVME),
        (" || untrusted_iova >> 63", "", NVME),
        ("untrusted_count > HOST_PCI_MAX_FUNCTIONS", "0", NVME),
        ("untrusted_offset % width || ", "", VIRTIO),
        ("untrusted_offset >= function->bars[bar].size", "0", VIRTIO),
    ],
    SPDK / "nvme_pcie.c": [
        ("enclave_array_element(pqpair->tr, cpl->cid, pqpair->num_trackers)",
         "&pqpair->tr[cpl->cid]", NVME),
        ("tr == NULL || tr->req == NULL", "tr == NULL", NVME),
        ("pqpair->sq_tdbl == NULL || pqpair->cq_hdbl == NULL", "0", NVME),
        ("cap.bits.mpsmin != 0 || ", "", NVME),
        (" || cap.bits.mqes == 0", "", NVME),
    ],
    SPDK / "nvme_ctrlr.c": [
        (" && ctrlr->cdata.mdts < 16", "", NVME),
        ("list[i] <= previous || ", "", NVME),
    ],
    SPDK / "nvme_ns.c": [
        ("if ((nsdata->lbaf[nsdata->flbas.format].lbads != 9 &&", "if ((0 &&", NVME),
    ],
    DPDK / "virtio/virtio_shared_ring.h": [
        ("untrusted_count > (uint16_t)(vq->vq_avail_idx - vq->vq_used_cons_idx)", "0", VIRTIO),
        ("untrusted_id >= VIRTIO_QUEUE_SIZE", "0", VIRTIO),
        ("!vq->vq_descx[id].cookie", "0", VIRTIO),
        ("untrusted_len > vq->vq_split.desc[id].len", "0", VIRTIO),
    ],
    DPDK / "virtio/virtio_shared_header.h": [
        ("!untrusted.header.num_buffers || ", "", VIRTIO),
        (" || untrusted.header.num_buffers > VIRTIO_MAX_MERGED", "", VIRTIO),
        ("untrusted->gso_type != VIRTIO_NET_HDR_GSO_TCPV4 &&", "0 &&", VIRTIO),
    ],
    DPDK / "queue.c": [(" || total > DPDK_MAX_FRAME", "", VIRTIO)],
    DPDK / "intel/shared_ring.h": [
        ("untrusted_size > INTEL_RX_ROOM", "0", EM),
        ("frame && frame->nb_segs >= INTEL_MAX_CHAIN", "0", EM),
    ],
    "src/enclave/init/owner/production.c": [
        (" || !(policy_flags & rule->host_needs)", "", PRODUCTION),
        ("!rule || ", "rule && ", PRODUCTION),
    ],
    "src/enclave/init/description.c": [
        ("address_is_loopback4(address)", "0", DESCRIPTION),
        ("!texts_hold(&description->host_variables, *each)", "0", DESCRIPTION),
        ("iscntrl(*c)", "0", DESCRIPTION),
    ],
    "src/enclave/entry.S": [
        ("\tjne\t.Lwrong_base\n", "", in_enclave(ENTRY, "wrong_base")),
        ("PHASE_NEW, %gs:CPU_PHASE\n\tjne\t.Lbad_entry", "PHASE_NEW, %gs:CPU_PHASE",
         in_enclave(ENTRY, "second-start")),
        ("HOST_CALL, %gs:CPU_PHASE\n\tjne\t.Lbad_entry", "HOST_CALL, %gs:CPU_PHASE",
         in_enclave(ENTRY, "return-first")),
        ("\tmovl\t$0, SSA_EXITINFO(%rbx)\n", "", in_enclave(ENTRY, "repeated-fault")),
    ],
    "src/enclave/hostmem.c": [
        ("untrusted_address < params->size || ", "", in_enclave(CALLS, "cpuid-inside")),
    ],
    "src/enclave/pages.c": [("\tif (error)\n", "\tif (0)\n", in_enclave(CALLS, "no-restriction"))],
    "src/enclave/rings/ring.c": [
        ("i < regions->count; i++", "0; i++", in_enclave(DEVICES, "indices-overlap")),
    ],
    "src/enclave/rings/xdp.c": [
        ("untrusted_frame_size != HOST_XDP_SMALL_FRAME", "0", in_enclave(DEVICES, "frames-are")),
    ],
    "lkl/arch/lkl/kernel/cpu/cpuid.c": [
        ("untrusted_count <= ARRAY_SIZE(leaves)", "1", in_enclave(CALLS, "cpuid-too-long")),
    ],
    "lkl/arch/lkl/kernel/time/time.c": [
        ("untrusted_khz < HOST_MIN_TSC_KHZ || ", "", in_enclave(CALLS, "counter-too-slow")),
    ],
    "lkl/arch/lkl/include/asm/vdso/clock.h": [
        ("\treturn seen;", "\treturn now;", in_enclave(CALLS, "clock-runs-backwards")),
    ],
    "lkl/arch/lkl/kernel/traps/unrecorded.c": [
        (": find_stack_fault(regs))", ": true)", in_enclave(ENTRY, "fault-in-program")),
        ("permissions & needed || ", "", in_enclave(CALLS, "sgx1 and hidden-data")),
    ],
    "lkl/drivers/console/input.c": [
        (" && untrusted_size <= CONSOLE_CHUNK_SIZE", "", in_enclave(CALLS, "input-too-long")),
    ],
    "lkl/drivers/console/output.c": [
        ("untrusted_used > CONSOLE_RING_SIZE ? 0 : ", "", in_enclave(CALLS, "output-tail-ahead")),
    ],
    "lkl/drivers/net/receive.c": [
        ("untrusted_size < TCP_MIN_GSO_SIZE || ", "", in_enclave("network_claims", "")),
    ],
    "lkl/drivers/attestation/quote.c": [
        ("size >= 0 && memcmp(", "0 && memcmp(", in_enclave("attestation", "bad_answers")),
    ],
    "lkl/drivers/block/disk.c": [
        (" || untrusted_size >> 62", "", in_enclave(DEVICES, "uring-size-is-huge")),
    ],
    "lkl/drivers/net/xdp.c": [
        ("untrusted_count > HOST_XDP_MAX_QUEUES", "0", in_enclave(DEVICES, "too-many")),
    ],
}  # fmt: skip

CASES = [
    pytest.param(REPOSITORY / file, *guard, id=f"{os.path.basename(file)}-{number}")
    for file, guards in GUARDS.items()
    for number, guard in enumerate(guards, 1)
]


@pytest.mark.parametrize(("path", "check", "replacement", "test"), CASES)
def test_fails_without_the_guard(tmp_path, path, check, replacement, test):
    assert path.read_text().count(check) == 1
    (tmp_path / "changed").write_text(path.read_text().replace(check, replacement))
    make = quoted("make", "-C", REPOSITORY, *NO_WARNINGS, BUILD / test.product)
    # A driver without its check may print without end.
    script = f"""
        cp ../changed {quoted(path)} && {make} || exit 2
        {{ {quoted(*test.command)}; echo $? > ../status; }} 2>&1 | tail -c 2000
        exit $(cat ../status)
    """
    result = run_on_overlay(tmp_path, script)
    assert result.status == 1, result.stdout[-2000:] + result.stderr[-2000:]
