/* SPDX-License-Identifier: GPL-2.0 */
/* The host's side of abi/quoting.h. */
#ifndef LOADER_QUOTING_QUOTING_H
#define LOADER_QUOTING_QUOTING_H

/* HOST_QUOTING. `socket` is the value of --aesm, or NULL. It never blocks. */
long quoting_call(const char *socket, unsigned long request);

#endif
