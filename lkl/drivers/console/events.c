// SPDX-License-Identifier: GPL-2.0
/* Hands init the console's events, one for each read. */
#include <linux/uaccess.h>

#include "console.h"
#include "events.h"

/* Only init reads, from its one thread. */
static u64 read_count;
static atomic_t stop_is_due;

void events_stop_program(void)
{
	atomic_set(&stop_is_due, 1);
	wake_up_all(&console_changes);
}

ssize_t events_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	static const struct console_event stop = { .kind = CONSOLE_EVENT_SIGNAL,
						   .signal = SIGTERM };
	u64 untrusted_count = host_read64(&host_console->event_count);
	struct console_event untrusted_event;

	if (size < sizeof(untrusted_event))
		return -EINVAL;
	if (atomic_xchg(&stop_is_due, 0))
		return copy_to_user(to, &stop, sizeof(stop)) ? -EFAULT : sizeof(stop);
	if (untrusted_count == read_count)
		return -EAGAIN;
	if (untrusted_count - read_count > CONSOLE_EVENT_SLOTS)
		read_count = untrusted_count - CONSOLE_EVENT_SLOTS;
	copy_from_host(&untrusted_event, &host_console->events[read_count++ % CONSOLE_EVENT_SLOTS],
		       sizeof(untrusted_event));
	if (copy_to_user(to, &untrusted_event, sizeof(untrusted_event)))
		return -EFAULT;
	return sizeof(untrusted_event);
}

__poll_t events_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &console_changes, table);
	if (atomic_read(&stop_is_due))
		return EPOLLIN;
	return host_read64(&host_console->event_count) == read_count ? 0 : EPOLLIN;
}
