// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the latest of the program's output in the enclave, for `rkt-io logs` and for the key
 * service. The oldest is overwritten, so a reader never holds the program up for longer than a
 * copy.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/slab.h>

#include "console.h"
#include "enclave/control/control_device.h"

static u8 *ring;
static u64 written;
static DEFINE_SPINLOCK(lock);
static DECLARE_WAIT_QUEUE_HEAD(readers);

static u64 oldest(void)
{
	return written - min_t(u64, written, HISTORY_SIZE);
}

void history_add(const u8 *bytes, size_t size)
{
	/* Pairs with history_open(). */
	u8 *to = smp_load_acquire(&ring);
	size_t start, first;

	if (!to)
		return;
	scoped_guard(spinlock, &lock) {
		start = written % HISTORY_SIZE;
		first = min_t(size_t, size, HISTORY_SIZE - start);
		memcpy(to + start, bytes, first);
		memcpy(to, bytes + first, size - first);
		written += size;
	}
	if (wq_has_sleeper(&readers))
		wake_up_all(&readers);
}

static ssize_t history_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	u8 piece[512];
	size_t done = 0, part;

	for (; done < size; done += part, *position += part) {
		size_t start = *position % HISTORY_SIZE;

		scoped_guard(spinlock, &lock) {
			if (*position < oldest())
				return done ?: -EOVERFLOW;
			if (*position >= written)
				return done ?: -EAGAIN;
			part = min3(size - done, sizeof(piece), (size_t)(written - *position));
			part = min(part, HISTORY_SIZE - start);
			memcpy(piece, ring + start, part);
		}
		if (copy_to_user(to + done, piece, part))
			return done ?: -EFAULT;
	}
	return done;
}

static loff_t history_seek(struct file *file, loff_t offset, int whence)
{
	if (whence != SEEK_END || offset > 0)
		return -EINVAL;
	spin_lock(&lock);
	file->f_pos = max_t(loff_t, written + offset, oldest());
	spin_unlock(&lock);
	return file->f_pos;
}

static __poll_t history_poll(struct file *file, poll_table *table)
{
	bool has_more;

	poll_wait(file, &readers, table);
	spin_lock(&lock);
	has_more = file->f_pos < written;
	spin_unlock(&lock);
	return has_more ? EPOLLIN : 0;
}

static const struct file_operations history_operations = {
	.read = history_read,
	.llseek = history_seek,
	.poll = history_poll,
};

/* Only init calls it. */
int history_open(void)
{
	int fd;

	if (!ring)
		smp_store_release(&ring, kmalloc(HISTORY_SIZE, GFP_KERNEL | __GFP_NOWARN));
	if (!ring)
		return -ENOMEM;
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd >= 0) {
		struct file *file = anon_inode_getfile_fmode("[history]", &history_operations, NULL,
							     O_RDONLY, FMODE_LSEEK);

		if (IS_ERR(file)) {
			put_unused_fd(fd);
			return PTR_ERR(file);
		}
		fd_install(fd, file);
	}
	return fd;
}
