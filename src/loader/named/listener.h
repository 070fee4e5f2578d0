/* SPDX-License-Identifier: GPL-2.0 */
/* The socket by which a run with --name is found. tools/rkt_io/runs/sockets.py is the other side.
 */
#ifndef LOADER_NAMED_LISTENER_H
#define LOADER_NAMED_LISTENER_H

/* Listens until the process ends, or ends it if the name is taken. No child inherits the socket. */
int listener_open(const char *name);

#endif
