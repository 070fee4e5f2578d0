// SPDX-License-Identifier: GPL-2.0
/* mprotect() takes effect on a buffer whose direct read is just ending. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "programs/faults.h"

#define SIZE (256 << 10)
#define RW (PROT_READ | PROT_WRITE)

int main(void)
{
	char *buffer = mmap(NULL, SIZE, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open("pinned", O_RDWR | O_CREAT | O_DIRECT, 0600);
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_fildes = fd,
				.aio_buf = (uintptr_t)buffer,
				.aio_nbytes = SIZE };
	aio_context_t context = 0;
	struct io_event event;

	CHECK_EQ(write(fd, buffer, SIZE), SIZE);
	CHECK_EQ(syscall(SYS_io_setup, 1, &context), 0);
	for (int round = 0; round < 20; round++) {
		CHECK_EQ(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }), 1);
		CHECK_EQ(mprotect(buffer, SIZE, PROT_READ), 0);
		CHECK_EQ(syscall(SYS_io_getevents, context, 1, 1, &event, NULL), 1);
		CHECK_EQ(event.res, SIZE);
		CHECK_EQ(try_store(buffer + SIZE - 1, 1), SIGSEGV);
		CHECK_EQ(mprotect(buffer, SIZE, RW), 0);
	}
	return 0;
}
