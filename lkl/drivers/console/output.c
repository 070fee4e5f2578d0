// SPDX-License-Identifier: GPL-2.0
/*
 * Writes standard output, standard error and the terminal, each to a ring in host memory. A full
 * ring blocks the task, never its CPU.
 */
#include <linux/err.h>
#include <linux/limits.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/spinlock.h>

#include "console.h"

struct output {
	struct console_output __host *shared;
	u64 head;
	struct mutex writer;
	spinlock_t awaiting;
	u8 piece[PIPE_BUF];
};

static struct output out, err, terminal;

static struct output *output_of(enum console_channel channel)
{
	return channel == CONSOLE_STDOUT ? &out : channel == CONSOLE_STDERR ? &err : &terminal;
}

static void __init init_output(struct output *output, struct console_output __host *shared)
{
	output->shared = shared;
	mutex_init(&output->writer);
	spin_lock_init(&output->awaiting);
}

static int __init console_output_init(void)
{
	init_output(&out, &host_console->out);
	init_output(&err, &host_console->err);
	init_output(&terminal, &host_console->terminal.out);
	return 0;
}
subsys_initcall_sync(console_output_init);

/* Only what a write to a file, pipe or socket can give. The host must not pick a restart code. */
static int checked_error(u64 untrusted_error)
{
	static const int known[] = { EPIPE, ENOSPC, EDQUOT, EFBIG, EBADF, ECONNRESET };

	for (int i = 0; i < ARRAY_SIZE(known); i++) {
		if (untrusted_error == known[i])
			return -known[i];
	}
	return -EIO;
}

/* The free bytes, or the stream's error. */
static ssize_t room(struct output *output)
{
	u64 untrusted_error = host_read64(&output->shared->error);
	/* The tail first: an honest one never passes a head that is read after it. */
	u64 untrusted_tail = host_read64(&output->shared->tail);
	u64 untrusted_used = READ_ONCE(output->head) - untrusted_tail;

	if (untrusted_error)
		return checked_error(untrusted_error);
	/* A lying host, or a stale tail while another task writes. */
	return untrusted_used > CONSOLE_RING_SIZE ? 0 : CONSOLE_RING_SIZE - untrusted_used;
}

/* Whether a write can proceed, or fail. If not, the host will say when half of the ring is free. */
static bool ready(struct output *output)
{
	ssize_t free = room(output);

	if (free >= 0 && free < PIPE_BUF) {
		spin_lock(&output->awaiting);
		host_write64(&output->shared->awaited,
			     READ_ONCE(output->head) - CONSOLE_RING_SIZE / 2);
		spin_unlock(&output->awaiting);
		host_fence();
		free = room(output);
	}
	return free < 0 || free >= PIPE_BUF;
}

static ssize_t write_piece(struct output *output, struct iov_iter *from)
{
	size_t size = min_t(size_t, iov_iter_count(from), PIPE_BUF);
	size_t start = output->head % CONSOLE_RING_SIZE;
	size_t first = min_t(size_t, size, CONSOLE_RING_SIZE - start);
	ssize_t free = room(output);

	if (free < 0)
		return free;
	if (free < size)
		return -EAGAIN;
	if (!copy_from_iter_full(output->piece, size, from))
		return -EFAULT;
	copy_to_host(output->shared->ring + start, output->piece, first);
	copy_to_host(output->shared->ring, output->piece + first, size - first);
	history_add(output->piece, size);
	WRITE_ONCE(output->head, output->head + size);
	host_write64(&output->shared->head, output->head);
	return size;
}

ssize_t console_write(enum console_channel channel, struct iov_iter *from, bool nonblocking)
{
	struct output *output = output_of(channel);
	ssize_t written = 0, result = 0;

	while (result >= 0 && iov_iter_count(from)) {
		mutex_lock(&output->writer);
		while (iov_iter_count(from) && (result = write_piece(output, from)) > 0)
			written += result;
		mutex_unlock(&output->writer);
		console_notify(channel, &output->shared->state,
			       room(output) > CONSOLE_RING_SIZE / 2);

		if (result == -EAGAIN && ready(output))
			result = 0;
		else if (result == -EAGAIN && !nonblocking)
			result = wait_event_interruptible(console_changes, ready(output));
		if (result >= 0 && iov_iter_count(from) && signal_pending(current))
			result = -ERESTARTSYS;
		cond_resched();
	}
	return written ?: result;
}

__poll_t console_poll_output(enum console_channel channel)
{
	struct output *output = output_of(channel);

	if (!ready(output))
		return 0;
	return EPOLLOUT | EPOLLWRNORM | (room(output) < 0 ? EPOLLERR : 0);
}
