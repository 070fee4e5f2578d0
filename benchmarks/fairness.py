# SPDX-License-Identifier: GPL-2.0
"""What native Linux needs to be on equal terms with the enclave."""

from support.netns import Namespace

# A drive takes a request from a huge page as one piece, and otherwise as one for each 4 KiB. The
# software drive has huge pages behind its buffers, so native fio gets them too.
FIO_WITH_HUGE_PAGES = ("env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1", "fio", "--iomem_align=2m")


def choose_reno(namespace: Namespace) -> None:
    """A socket that begins with BBR stays paced by timers. Any namespace may choose Reno."""
    namespace.run("sh", "-c", "echo reno >/proc/sys/net/ipv4/tcp_congestion_control")
