/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the user what an enclave is waiting for. */
#ifndef LOADER_NOTICES_H
#define LOADER_NOTICES_H

/* Serves HOST_NOTICE. */
long notices_serve(unsigned long notice);

#endif
