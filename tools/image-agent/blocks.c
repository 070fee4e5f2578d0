// SPDX-License-Identifier: GPL-2.0
/* Reads and writes the image's blocks as chunks, whatever they hold. The image is a raw disk. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent.h"

#define BLOCK 4096

static _Alignas(BLOCK) char bytes[MAX_CHUNK];

static int open_device(int mode)
{
	int fd = open(DEVICE, mode | O_DIRECT | O_CLOEXEC);

	if (fd < 0)
		fail_on(DEVICE);
	return fd;
}

static size_t end_of_run(size_t start, size_t size, bool of_zeros)
{
	static const char zeros[BLOCK];

	while (start < size && !memcmp(bytes + start, zeros, MIN(BLOCK, size - start)) == of_zeros)
		start += BLOCK;
	return MIN(start, size);
}

static void read_blocks(int fd, uint64_t offset, size_t size, bool skips)
{
	if (pread(fd, bytes, size, offset) == (ssize_t)size)
		return;
	if (!skips) {
		fprintf(stderr,
			"the %zu bytes at %llu cannot be read; run `rkt-io image check` on it",
			size, (unsigned long long)offset);
		exit(STATUS_DAMAGED);
	}
	for (size_t at = 0; at < size; at += BLOCK) {
		if (pread(fd, bytes + at, MIN(BLOCK, size - at), offset + at) >= 0)
			continue;
		if (errno != EILSEQ)
			fail_on(DEVICE);
		memset(bytes + at, 0, BLOCK);
	}
}

static void send_range(int fd, struct chunk range, bool skips)
{
	for (size_t size; range.size; range.offset += size, range.size -= size) {
		size = MIN(range.size, sizeof(bytes));
		read_blocks(fd, range.offset, size, skips);
		for (size_t start, end = 0; (start = end_of_run(end, size, true)) < size;) {
			end = end_of_run(start, size, false);
			send_bytes(&(struct chunk){ range.offset + start, end - start },
				   sizeof(struct chunk));
			send_bytes(bytes + start, end - start);
		}
	}
}

void send_blocks(const char *tags)
{
	int fd = open_device(O_RDONLY);
	uint64_t size = lseek(fd, 0, SEEK_END);
	struct chunk range;

	/* dm-integrity fails every read if it could not replay its own journal. */
	if (*tags && pread(fd, bytes, BLOCK, 0) < 0) {
		fputs("its first sector cannot be read", stderr);
		exit(STATUS_UNCLEAN);
	}
	send_bytes(&(struct chunk){ 0, size }, sizeof(range));
	for (fflush(stdout); fread(&range, sizeof(range), 1, stdin); fflush(stdout)) {
		send_range(fd, range, !strcmp(tags, "skip"));
		send_bytes(&(struct chunk){ 0 }, sizeof(range));
	}
}

void receive_blocks(void)
{
	int fd = open_device(O_WRONLY);
	struct chunk chunk;

	do {
		receive_bytes(&chunk, sizeof(chunk), sizeof(chunk));
		receive_bytes(bytes, chunk.size, sizeof(bytes));
		if (pwrite(fd, bytes, chunk.size, chunk.offset) != (ssize_t)chunk.size)
			fail("cannot write to it: %m");
	} while (chunk.size);
	if (fsync(fd))
		fail("cannot write to it: %m");
}
