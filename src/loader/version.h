/* SPDX-License-Identifier: GPL-2.0 */
/* What kind of build this is. The build defines these. */
#ifndef LOADER_VERSION_H
#define LOADER_VERSION_H

extern const char rkt_io_version[], linux_version[];
/* Whether the enclave has DPDK and SPDK. */
extern const _Bool has_pci_drivers;

#endif
