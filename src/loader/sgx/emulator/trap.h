/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the host's signals into what the CPU would have done in an enclave. */
#ifndef LOADER_SGX_EMULATOR_TRAP_H
#define LOADER_SGX_EMULATOR_TRAP_H

#include "loader/sgx/driver.h"

/* As in struct sgx_driver. The first also takes the signals of faults. */
int trap_handle_signal(int signal, sgx_signal_handler *handler);
int trap_attach_thread(void);

#endif
