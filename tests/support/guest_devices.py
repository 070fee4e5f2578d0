# SPDX-License-Identifier: GPL-2.0
"""The devices of the guest that the tests in guest/ share."""

from lab.machine import Card, Drive, Fault, Machine, Namespace

from support.image import MIB

DRIVE = Drive("plain", "0000:00:03.0", (Namespace(size=512 * MIB),))
DRIVE_4K = Drive("large-sectors", "0000:00:04.0", (Namespace(sector_size=4096, size=512 * MIB),))
# Two functions of one device, and so of one IOMMU group.
GROUPED_DRIVES = (Drive("grouped0", "0000:00:05.0"), Drive("grouped1", "0000:00:05.1"))

VIRTIO_PROPERTIES = (("disable-legacy", "on"), ("iommu_platform", True))
# Each card is wired to its peer, which is for the guest's kernel.
E1000E = Card("e1000e", "0000:00:08.0", "e1000e", 0)
E1000E_PEER = Card("e1000e-peer", "0000:00:09.0", "e1000e", 0)
VIRTIO = Card("virtio", "0000:00:0a.0", "virtio-net-pci", 1, VIRTIO_PROPERTIES)
VIRTIO_PEER = Card("virtio-peer", "0000:00:0b.0", "virtio-net-pci", 1, VIRTIO_PROPERTIES)

UNREADABLE, UNWRITABLE = 200 * MIB, 201 * MIB
FAULTY_DRIVE = Drive(
    "faulty",
    "0000:00:06.0",
    (
        Namespace(faults=(Fault("read", UNREADABLE), Fault("write", UNWRITABLE))),
        Namespace(2, faults=(Fault("flush"),)),
    ),
)
# One queue pair, transfers of 16 KiB, and namespaces with gaps between them.
SMALL_DRIVE = Drive(
    "small",
    "0000:00:07.0",
    (Namespace(2), Namespace(3, metadata_size=8), Namespace(5, sector_size=4096)),
    (("max_ioqpairs", 1), ("mdts", 2)),
)

MACHINE = Machine(
    drives=(DRIVE, DRIVE_4K, *GROUPED_DRIVES, FAULTY_DRIVE, SMALL_DRIVE),
    cards=(E1000E, E1000E_PEER, VIRTIO, VIRTIO_PEER),
)
