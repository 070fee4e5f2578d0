/* SPDX-License-Identifier: GPL-2.0 */
/* The enclave's side of abi/console.h, for the files that programs open. */
#ifndef LKL_DRIVERS_CONSOLE_CONSOLE_H
#define LKL_DRIVERS_CONSOLE_CONSOLE_H

#include <linux/poll.h>
#include <linux/uio.h>
#include <linux/wait.h>

#include "enclave/hostmem.h"

#include "abi/console.h"

/* Set by a subsys_initcall. */
extern struct host_console __host *host_console;

/* Woken whenever the host may have changed anything in host_console. */
extern wait_queue_head_t console_changes;

/* Call after publishing. If the work can wait, a napping host is left to find it by itself. */
void console_notify(enum console_channel channel, const __u64 __host *state, bool can_wait);

/* Waits up to `timeout` jiffies for the first byte, and gives -EAGAIN if there is none. */
ssize_t console_read(enum console_channel channel, struct iov_iter *to, long timeout);
/* These two count as asking the host for input. */
__poll_t console_poll_input(enum console_channel channel);
size_t console_readable(enum console_channel channel);
/* The bytes that can be read from the current chunk. */
size_t console_unread(enum console_channel channel);
void console_discard_input(enum console_channel channel);

/* As for a pipe, up to PIPE_BUF bytes stay together. Sends no signal. */
ssize_t console_write(enum console_channel channel, struct iov_iter *from, bool nonblocking);
__poll_t console_poll_output(enum console_channel channel);

/* What is written to this channel goes only into the history. */
#define CONSOLE_NOWHERE CONSOLE_CHANNELS

/* Does nothing before the first history_open(), which is CONTROL_OPEN_HISTORY. */
void history_add(const u8 *bytes, size_t size);
int history_open(void);

/* A file that looks like one end of a pipe. Returns its descriptor. */
int console_open_pipe(enum console_channel channel);

#endif
