/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the program's traffic inside the tunnel. These end the run on failure. */
#ifndef ENCLAVE_INIT_NETWORK_CONFINEMENT_H
#define ENCLAVE_INIT_NETWORK_CONFINEMENT_H

#include "enclave/init/description.h"

/* Call it before eth0 is up. The filter alone is what keeps plaintext off the card. */
void confinement_filter_card(const struct description *description);

/*
 * Once eth0 has its routes. This only steers, and turns what the filter would drop into an error.
 */
void confinement_route(const struct description *description);

/*
 * Opens one more port outside the tunnel, for each of TCP and UDP, and closes it. They do nothing
 * if there is no tunnel.
 */
void confinement_admit(struct launch_port port);
void confinement_withdraw(struct launch_port port);

#endif
