/* SPDX-License-Identifier: GPL-2.0 */
/* Entering and leaving: EENTER, ERESUME, EEXIT and the asynchronous exit. */
#ifndef LOADER_SGX_EMULATOR_TRANSITION_H
#define LOADER_SGX_EMULATOR_TRANSITION_H

#include "loader/sgx/emulator/thread.h"

/*
 * The state components that the enclave has, and the bytes of their XSAVE area. Only a kernel can
 * load XCR0, so these follow the host's, even where XFRM has fewer.
 */
extern uint64_t xsave_components;
extern uint32_t xsave_size;

/* False if there is no memory for it. */
bool transition_add_tcs(uint64_t address, const struct sgx_tcs *page);

/* These turn the enclave's registers into the host's. */
void transition_eexit(struct thread *thread, struct sgx_gprs *registers,
		      const struct xsave_area *state);
/* `exception` is NULL for an interrupt. The caller resets the extended state. */
void transition_aex(struct thread *thread, struct sgx_gprs *registers,
		    const struct xsave_area *state, const struct exception *exception);

#endif
