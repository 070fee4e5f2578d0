// SPDX-License-Identifier: GPL-2.0
/*
 * Hands the host's input to the program, a chunk at a time.
 *
 * What the program does not read must be left for the next command. So a file or a pipe is only
 * peeked at, and consumed after the program has read it. Anything else is read when the program
 * asks.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

#include "loader/console/channel.h"

/* For standard input; the terminal is never peeked at. */
static struct {
	enum {
		PEEK_NEVER,
		PEEK_FILE,
		PEEK_PIPE
	} kind;
	int copy[2]; /* the pipe that tee() fills */
	pthread_mutex_t lock;
	__u64 consumed;
} peeking = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int access_mode(const struct channel *channel)
{
	return fcntl(channel->fd, F_GETFL) & O_ACCMODE;
}

static bool peeks(const struct channel *channel)
{
	return !channel->terminal && peeking.kind != PEEK_NEVER;
}

/* Unlike read(), this cannot block if another reader of the pipe got there first. */
static void discard_from_pipe(int fd, size_t size)
{
	static char discarded[CONSOLE_CHUNK_SIZE];
	struct iovec room = { .iov_base = discarded, .iov_len = MIN(size, sizeof(discarded)) };

	vmsplice(fd, &room, 1, SPLICE_F_NONBLOCK);
}

void input_consume(struct channel *channel)
{
	__u64 size;

	if (!peeks(channel))
		return;
	pthread_mutex_lock(&peeking.lock);
	size = shared_load(channel->input->taken) - peeking.consumed;
	peeking.consumed += size;
	if (peeking.kind == PEEK_FILE)
		lseek(channel->fd, size, SEEK_CUR);
	else if (size)
		discard_from_pipe(channel->fd, size);
	pthread_mutex_unlock(&peeking.lock);
}

static ssize_t peek(struct channel *channel)
{
	void *chunk = channel->input->chunk;
	ssize_t size;

	if (peeking.kind == PEEK_FILE)
		return pread(channel->fd, chunk, CONSOLE_CHUNK_SIZE,
			     lseek(channel->fd, 0, SEEK_CUR));
	size = tee(channel->fd, peeking.copy[1], CONSOLE_CHUNK_SIZE, SPLICE_F_NONBLOCK);
	return size > 0 ? read(peeking.copy[0], chunk, size) : size;
}

/* With VMIN 0, a terminal that has nothing to give returns 0 too. */
static bool is_false_end(const struct channel *channel)
{
	struct termios settings;

	return channel->terminal && !tcgetattr(channel->fd, &settings) &&
	       !(settings.c_lflag & ICANON);
}

/* Returns the chunk's size, or a negated error number. */
static ssize_t fill_chunk(struct channel *channel)
{
	if (access_mode(channel) == O_WRONLY)
		return -EBADF; /* as nohup leaves it */
	for (;;) {
		ssize_t size;

		poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, -1);
		size = peeks(channel) ?
			       peek(channel) :
			       read(channel->fd, channel->input->chunk, CONSOLE_CHUNK_SIZE);
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		if (size > 0 || (!size && !is_false_end(channel)))
			return size;
	}
}

static bool has_work(struct channel *channel)
{
	const struct console_input *input = channel->input;

	return shared_load(input->finished) == input->posted &&
	       (peeks(channel) || shared_load(input->wanted) > input->posted);
}

static void *run(void *argument)
{
	struct channel *channel = argument;
	struct console_input *input = channel->input;

	for (;;) {
		while (!has_work(channel))
			channel_sleep(channel, CONSOLE_ASLEEP, has_work);
		input_consume(channel);
		shared_store(input->size, fill_chunk(channel));
		shared_store(input->posted, input->posted + 1);
		console_changed();
	}
	return NULL;
}

void input_start(struct channel *channel)
{
	struct stat file;

	if (!channel->terminal && !fstat(channel->fd, &file)) {
		/* Files in /proc have no size, and some cannot be read twice. */
		if (S_ISREG(file.st_mode) && file.st_size)
			peeking.kind = PEEK_FILE;
		/* vmsplice() would write to a pipe that is open for writing too. */
		else if (S_ISFIFO(file.st_mode) && access_mode(channel) == O_RDONLY &&
			 !pipe2(peeking.copy, O_CLOEXEC))
			peeking.kind = PEEK_PIPE;
	}
	channel_start(channel, run);
}
