// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a file of each connection that the host relays. Nothing here looks at host memory until
 * init has opened the door. A lie about a position ends that connection, and harms nothing else.
 */
#include <linux/anon_inodes.h>
#include <linux/poll.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include <asm/poller.h>

#include "abi/door.h"
#include "door.h"
#include "enclave/control/control_device.h"
#include "enclave/hostcall.h"
#include "enclave/policy.h"

/* Small enough to stay in the cache between its two copies. */
#define PIECE_SIZE SZ_16K

static_assert(DOOR_RING_SIZE % PIECE_SIZE == 0);

struct connection {
	unsigned int line;
	u64 number;
	struct mutex lock;
	u64 in_tail, out_head;
	u8 *piece;
};

static struct host_door __host *door;
static DECLARE_WAIT_QUEUE_HEAD(changes);

/* Of each line: the last connection, and whether that is still open. */
static u64 accepted[DOOR_LINES];
static unsigned long busy;

static struct door_line __host *line_of(const struct connection *connection)
{
	return &door->lines[connection->line];
}

static bool has_hung_up(const struct connection *connection)
{
	return host_read64(&line_of(connection)->hung_up) == connection->number;
}

/* These two return bytes, or -EAGAIN, or what a read or a write is to fail with. */
static ssize_t readable(const struct connection *connection)
{
	/* First, so that the bytes before the hang-up are seen. */
	bool has_ended = has_hung_up(connection);
	u64 untrusted_size = host_read64(&line_of(connection)->in_head) - connection->in_tail;

	if (untrusted_size > DOOR_RING_SIZE)
		return -EIO;
	return untrusted_size || has_ended ? (ssize_t)untrusted_size : -EAGAIN;
}

static ssize_t writable(const struct connection *connection)
{
	u64 untrusted_used = connection->out_head - host_read64(&line_of(connection)->out_tail);

	if (has_hung_up(connection))
		return -EPIPE;
	if (untrusted_used > DOOR_RING_SIZE)
		return -EIO;
	return DOOR_RING_SIZE - untrusted_used ?: -EAGAIN;
}

static size_t piece_at(u64 position, size_t available, const struct iov_iter *iter)
{
	return min3(available, iov_iter_count(iter), (size_t)(PIECE_SIZE - position % PIECE_SIZE));
}

static ssize_t read_piece(struct connection *connection, struct iov_iter *to)
{
	struct door_line __host *line = line_of(connection);
	ssize_t size = readable(connection);

	if (size <= 0)
		return size;
	size = piece_at(connection->in_tail, size, to);
	copy_from_host(connection->piece, line->in + connection->in_tail % DOOR_RING_SIZE, size);
	size = copy_to_iter(connection->piece, size, to);
	connection->in_tail += size;
	host_write64(&line->in_tail, connection->in_tail);
	return size ?: -EFAULT;
}

static ssize_t write_piece(struct connection *connection, struct iov_iter *from)
{
	struct door_line __host *line = line_of(connection);
	ssize_t size = writable(connection);

	if (size < 0)
		return size;
	size = copy_from_iter(connection->piece, piece_at(connection->out_head, size, from), from);
	copy_to_host(line->out + connection->out_head % DOOR_RING_SIZE, connection->piece, size);
	connection->out_head += size;
	host_write64(&line->out_head, connection->out_head);
	return size ?: -EFAULT;
}

/* It never blocks. */
static ssize_t transfer(struct kiocb *iocb, struct iov_iter *iter)
{
	struct connection *connection = iocb->ki_filp->private_data;
	bool writes = iov_iter_rw(iter) == ITER_SOURCE;
	ssize_t done = 0, size = 0;

	guard(mutex)(&connection->lock);
	while (iov_iter_count(iter) &&
	       (size = writes ? write_piece(connection, iter) : read_piece(connection, iter)) > 0)
		done += size;
	host_fence();
	if (done && host_read64(&line_of(connection)->awaited) &
			    (writes ? DOOR_AWAITS_BYTES : DOOR_AWAITS_ROOM))
		host_call(HOST_DOOR_NOTIFY, connection->line, 0, 0, 0);
	return done ?: size;
}

static __poll_t connection_poll(struct file *file, poll_table *table)
{
	struct connection *connection = file->private_data;

	poll_wait(file, &changes, table);

	guard(mutex)(&connection->lock);
	return (readable(connection) == -EAGAIN ? 0 : EPOLLIN) |
	       (writable(connection) == -EAGAIN ? 0 : EPOLLOUT) |
	       (has_hung_up(connection) ? EPOLLHUP : 0);
}

static void close_line(unsigned int line)
{
	host_write64(&door->lines[line].closed, accepted[line]);
	clear_bit_unlock(line, &busy);
	host_call(HOST_DOOR_NOTIFY, line, 0, 0, 0);
	/* The host may have opened it again before it was no longer busy. */
	wake_up_all(&changes);
}

static int connection_release(struct inode *inode, struct file *file)
{
	struct connection *connection = file->private_data;

	close_line(connection->line);
	kfree(connection->piece);
	kfree(connection);
	return 0;
}

static const struct file_operations connection_operations = {
	.read_iter = transfer,
	.write_iter = transfer,
	.poll = connection_poll,
	.release = connection_release,
};

/* Returns DOOR_LINES if nobody is waiting. */
static unsigned int find_caller(u64 *untrusted_number)
{
	unsigned int line;

	for_each_clear_bit(line, &busy, DOOR_LINES) {
		*untrusted_number = host_read64(&door->lines[line].opened);
		if (*untrusted_number != accepted[line])
			break;
	}
	return line;
}

/* Only init has this file, and one thread. A failure hangs up on the caller. */
static long door_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct connection *connection;
	unsigned int line;
	u64 number;
	u8 *piece;
	int fd = -ENOMEM;

	if (command != DOOR_ACCEPT || !is_global_init(current))
		return -ENOTTY;
	line = find_caller(&number);
	if (line == DOOR_LINES)
		return -EAGAIN;
	set_bit(line, &busy);
	accepted[line] = number;
	connection = kmalloc(sizeof(*connection), GFP_KERNEL);
	piece = kmalloc(PIECE_SIZE, GFP_KERNEL);
	if (connection && piece) {
		*connection = (struct connection){ .line = line, .number = number, .piece = piece };
		mutex_init(&connection->lock);
		fd = anon_inode_getfd("[line]", &connection_operations, connection,
				      O_RDWR | O_NONBLOCK | O_CLOEXEC);
	}
	if (fd < 0) {
		kfree(piece);
		kfree(connection);
		close_line(line);
	}
	return fd;
}

static __poll_t door_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &changes, table);
	return find_caller(&(u64){ 0 }) == DOOR_LINES ? 0 : EPOLLIN;
}

static const struct file_operations door_operations = {
	.unlocked_ioctl = door_ioctl,
	.poll = door_poll,
};

static bool poll_host(struct lkl_poller *poller)
{
	static u64 seen;
	u64 untrusted_changes = host_read64(&door->changes);

	if (untrusted_changes == READ_ONCE(seen))
		return false;
	/* Two CPUs may race here. The worst result is one wake-up too many. */
	WRITE_ONCE(seen, untrusted_changes);
	wake_up_all(&changes);
	return true;
}

int door_open(void)
{
	static struct lkl_poller poller = { .poll = poll_host, .rate = LKL_POLL_LAZY };
	int error;

	if (door)
		return -EALREADY;
	if (!enclave_has_door() || !untrusted_boot.door)
		return -ENODEV;
	door = host_range(untrusted_boot.door, sizeof(*door));
	error = door ? lkl_poller_register(&poller) : -EFAULT;
	if (error)
		return error;
	lkl_poller_start_everywhere(&poller);
	return anon_inode_getfd("[door]", &door_operations, NULL, O_RDONLY | O_CLOEXEC);
}
