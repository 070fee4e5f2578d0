/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libslirp's sockets behind one descriptor. The library is made for poll(), and lists them anew for
 * each round; an epoll set follows that list.
 */
#ifndef LOADER_DEVICES_USER_SOCKETS_H
#define LOADER_DEVICES_USER_SOCKETS_H

#include <slirp/libslirp.h>

/* In milliseconds, as all times here. */
uint64_t sockets_now(void);

/* In the loader. Returns the descriptor, which is readable when sockets_collect() has work, or -1.
 */
int sockets_open(void);

/* The rest is for the device process. This one is libslirp's unregister_poll_fd. */
void sockets_forget(int fd, void *unused);

/* Call after libslirp did anything. Without `reading`, data is left in the host's sockets. */
void sockets_update(Slirp *slirp, bool reading);

/* Whether a socket is ready or a time has come. sockets_dispatch() must then follow. */
bool sockets_collect(void);
void sockets_dispatch(Slirp *slirp);

/* libslirp hears nothing of a socket that is held, from the next update on. */
void sockets_hold(int fd, bool held);

void sockets_wake_by(uint64_t time);

#endif
