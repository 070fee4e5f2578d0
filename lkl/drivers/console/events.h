/* SPDX-License-Identifier: GPL-2.0 */
/* The host's signals and window sizes, as init reads them from the control device. */
#ifndef LKL_DRIVERS_CONSOLE_EVENTS_H
#define LKL_DRIVERS_CONSOLE_EVENTS_H

#include <linux/poll.h>

/* As if the host had sent SIGTERM. */
void events_stop_program(void);

ssize_t events_read(struct file *file, char __user *to, size_t size, loff_t *position);
__poll_t events_poll(struct file *file, poll_table *table);

#endif
