/* SPDX-License-Identifier: GPL-2.0 */
/* The enclave's replacement for DPDK's EAL and PCI bus. */
#ifndef DPDK_ENV_ENV_H
#define DPDK_ENV_ENV_H

#include <stdint.h>

#include "enclave/pci.h"

/* Runs the libraries' and drivers' constructors, the first time. */
void env_init(void);

/* Gives the function to the driver that lists its id. Returns its port, or a negated error. */
int env_probe(const struct pci_function *function);

#endif
