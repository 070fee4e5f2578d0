// SPDX-License-Identifier: GPL-2.0
/* mprotect() of pages that I/O holds either takes effect, or fails. */
#include <linux/aio_abi.h>
#include <sys/uio.h>

#include "programs/mappings.h"

#define SIZE (64 * PAGE)

static int direct_file(void)
{
	int fd = filled_file(SIZE, 1);

	CHECK_EQ(fcntl(fd, F_SETFL, O_DIRECT), 0);
	return fd;
}

HELPER(direct_read_is_waited_for)
{
	char *buffer = map(SIZE, RW);
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_fildes = direct_file(),
				.aio_buf = (uintptr_t)buffer,
				.aio_nbytes = SIZE };
	aio_context_t context = 0;
	struct io_event event;

	CHECK_EQ(fsync(request.aio_fildes), 0);
	CHECK_EQ(syscall(SYS_io_setup, 1, &context), 0);
	for (int round = 0; round < 20; round++) {
		CHECK_EQ(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }), 1);
		CHECK_EQ(mprotect(buffer, SIZE, PROT_READ), 0);
		CHECK_EQ(syscall(SYS_io_getevents, context, 1, 1, &event, NULL), 1);
		CHECK_EQ(event.res, SIZE);
		CHECK_EQ(try_store(buffer + SIZE - 1, 1), SIGSEGV);
		CHECK_EQ(mprotect(buffer, SIZE, RW), 0);
	}
}

/* Gives the end to read. The page was once held for writing, which must not count any more. */
static int put_in_pipe(char *page)
{
	int ends[2];

	CHECK_EQ(pread(direct_file(), page, PAGE, 0), PAGE);
	CHECK(!mprotect(page, PAGE, PROT_NONE) && !mprotect(page, PAGE, RW) && !pipe(ends));
	CHECK_EQ(vmsplice(ends[1], &(struct iovec){ memset(page, 2, PAGE), PAGE }, 1, 0), PAGE);
	return ends[0];
}

static void drain(int fd)
{
	char copy[PAGE];

	CHECK(read(fd, copy, PAGE) == PAGE && is_filled(copy, PAGE, 2));
}

HELPER(page_in_a_pipe_becomes_read_only)
{
	int file = filled_file(PAGE, 0);
	char *pages[] = { map_file(-1, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS),
			  map_file(file, PAGE, RW, MAP_SHARED) };

	for (size_t i = 0; i < COUNT(pages); i++) {
		int fd = put_in_pipe(pages[i]);

		CHECK_EQ(mprotect(pages[i], PAGE, PROT_READ), 0);
		CHECK_EQ(try_store(pages[i], 3), SIGSEGV);
		drain(fd);
	}
	CHECK_EQ(byte_at(file, 0), 2);
}

HELPER(page_in_a_pipe_cannot_be_closed)
{
	char *page = map_file(-1, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS);
	int fd = put_in_pipe(page);

	CHECK_ERRNO(mprotect(page, PAGE, PROT_NONE), EAGAIN);
	CHECK_EQ(try_store(page, 2), 0);
	drain(fd);
	CHECK_EQ(mprotect(page, PAGE, PROT_NONE), 0);
	CHECK_EQ(try_load(page), SIGSEGV);
}
