/* SPDX-License-Identifier: GPL-2.0 */
/* Letting what the program wrote to its sockets leave, before the kernel ends with the run. */
#ifndef ENCLAVE_INIT_LINGER_H
#define ENCLAVE_INIT_LINGER_H

/* Call this once the other processes are gone. Takes eth0 down, if there is one. */
void linger(void);

#endif
