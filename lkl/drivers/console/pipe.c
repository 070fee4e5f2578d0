// SPDX-License-Identifier: GPL-2.0
/*
 * The standard streams that are not terminals. They call themselves pipes, since many programs take
 * a character device for a terminal. A real pipe would not tell us when the program wants input.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/splice.h>

#include <asm/ioctls.h>

#include "console.h"

static enum console_channel channel_of(struct file *file)
{
	return (unsigned long)file_inode(file)->i_private;
}

static ssize_t pipe_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	bool nonblocking = iocb->ki_filp->f_flags & O_NONBLOCK;

	return console_read(CONSOLE_STDIN, to, nonblocking ? 0 : MAX_SCHEDULE_TIMEOUT);
}

static __poll_t pipe_poll_input(struct file *file, poll_table *table)
{
	poll_wait(file, &console_changes, table);
	/* Some runtimes poll for no event at start, only to see that the descriptor is open. */
	if (!(poll_requested_events(table) & (EPOLLIN | EPOLLRDNORM)))
		return 0;
	return console_poll_input(CONSOLE_STDIN);
}

static long pipe_ioctl_input(struct file *file, unsigned int command, unsigned long argument)
{
	if (command != FIONREAD)
		return -ENOIOCTLCMD;
	return put_user(console_readable(CONSOLE_STDIN), (int __user *)argument);
}

static ssize_t pipe_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	struct file *file = iocb->ki_filp;
	ssize_t result = console_write(channel_of(file), from, file->f_flags & O_NONBLOCK);

	if (result == -EPIPE)
		send_sig(SIGPIPE, current, 0);
	return result;
}

static __poll_t pipe_poll_output(struct file *file, poll_table *table)
{
	poll_wait(file, &console_changes, table);
	return console_poll_output(channel_of(file));
}

static ssize_t write_nowhere(struct kiocb *iocb, struct iov_iter *from)
{
	u8 *piece __free(kfree) = kmalloc(PIPE_BUF, GFP_KERNEL);
	ssize_t written = 0;

	if (!piece)
		return -ENOMEM;
	while (iov_iter_count(from) && !fatal_signal_pending(current)) {
		size_t size = copy_from_iter(piece, PIPE_BUF, from);

		if (!size)
			return written ?: -EFAULT;
		history_add(piece, size);
		written += size;
		cond_resched();
	}
	return written;
}

static __poll_t poll_nowhere(struct file *file, poll_table *table)
{
	return EPOLLOUT | EPOLLWRNORM;
}

static const struct file_operations nowhere_operations = {
	.open = stream_open,
	.write_iter = write_nowhere,
	.splice_write = iter_file_splice_write,
	.poll = poll_nowhere,
};

static const struct file_operations input_operations = {
	.open = stream_open,
	.read_iter = pipe_read_iter,
	.splice_read = copy_splice_read,
	.poll = pipe_poll_input,
	.unlocked_ioctl = pipe_ioctl_input,
};

static const struct file_operations output_operations = {
	.open = stream_open,
	.write_iter = pipe_write_iter,
	.splice_write = iter_file_splice_write,
	.poll = pipe_poll_output,
};

int console_open_pipe(enum console_channel channel)
{
	bool input = channel == CONSOLE_STDIN;
	const struct file_operations *operations = input ? &input_operations :
						   channel == CONSOLE_NOWHERE ?
							   &nowhere_operations :
							   &output_operations;
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct inode *inode;
	struct file *file;

	if (fd < 0)
		return fd;
	file = anon_inode_create_getfile("[host pipe]", operations, NULL,
					 input ? O_RDONLY : O_WRONLY, NULL);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	/* With these, any user can open it again as /dev/stdout and the like. */
	inode = file_inode(file);
	inode->i_mode = S_IFIFO | 0666;
	inode->i_fop = operations;
	inode->i_private = (void *)(unsigned long)channel;
	stream_open(inode, file);
	fd_install(fd, file);
	return fd;
}
