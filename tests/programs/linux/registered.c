// SPDX-License-Identifier: GPL-2.0
/* Buffers that are registered with io_uring work, and stand in no other process's way. */
#include <linux/io_uring.h>
#include <stddef.h>
#include <sys/uio.h>

#include "programs/cases.h"

#define RING_ENTRIES 4
/* IOU_PBUF_RING_MMAP and IORING_OFF_PBUF_RING, of Linux 6.4. The first goes after the group's id.
 */
#define MAPPED_BUFFER_RING 1
#define OFFSET_OF_BUFFER_RING 0x80000000

static char buffer[16 * PAGE] __attribute__((aligned(PAGE)));
static struct io_uring_params params;
static int ring;

static void open_ring(void)
{
	ring = syscall(SYS_io_uring_setup, RING_ENTRIES, &params);
	CHECK(ring >= 0);
}

static void register_buffer(void)
{
	struct iovec whole = { buffer, sizeof(buffer) };

	open_ring();
	CHECK_EQ(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &whole, 1), 0);
}

/* Runs one request on the registered buffer, and returns its result. */
static int transfer(int opcode, int fd, char *address, size_t size)
{
	static struct io_uring_sqe *requests;
	static char *rings;
	unsigned int done;

	if (!rings) {
		rings = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0);
		requests =
			mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
		CHECK(rings != MAP_FAILED && requests != MAP_FAILED);
	}
	*requests = (struct io_uring_sqe){
		.opcode = opcode, .fd = fd, .addr = (uintptr_t)address, .len = size
	};
	++*(atomic_uint *)(rings + params.sq_off.tail);
	CHECK_EQ(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
	done = (*(atomic_uint *)(rings + params.cq_off.head))++ % params.cq_entries;
	return ((struct io_uring_cqe *)(rings + params.cq_off.cqes))[done].res;
}

static void write_and_read_back(int flags)
{
	int fd = open("registered", O_RDWR | O_CREAT | O_TRUNC | flags, 0600);

	memset(buffer, 0, sizeof(buffer));
	SHOW(transfer(IORING_OP_WRITE_FIXED, fd, memset(buffer + PAGE, 7, PAGE), PAGE));
	SHOW(transfer(IORING_OP_READ_FIXED, fd, buffer + 3 * PAGE, PAGE));
	CHECK(is_filled(buffer + 3 * PAGE, PAGE, 7));
	SHOW(transfer(IORING_OP_READ_FIXED, fd, buffer + 15 * PAGE, 2 * PAGE));
}

HELPER(child)
{
	CHECK(is_filled(buffer, sizeof(buffer), 0));
	puts("the child ran");
}

CASE(spawn)
{
	register_buffer();
	write_and_read_back(0);
	SHOW(reap(spawn("child")));
	write_and_read_back(O_DIRECT);
}

CASE(exec)
{
	register_buffer();
	write_and_read_back(0);
	CHECK_EQ(execl(self, self, "child", NULL), 0);
}

CASE(fork)
{
	pid_t child;

	register_buffer();
	FORK(child) {
		usleep(10000);
		CHECK(is_filled(buffer, sizeof(buffer), 0));
	}
	write_and_read_back(O_DIRECT);
	SHOW(reap(child));
}

CASE(memory_that_cannot_be_written)
{
	struct iovec page = { map(PAGE, PROT_READ), PAGE };

	open_ring();
	CHECK_ERRNO(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &page, 1),
		    EFAULT);
}

HELPER(no_more_is_mapped_than_a_ring_has)
{
	struct io_uring_buf_reg buffers = { .ring_entries = 1 };
	const off_t offsets[] = { IORING_OFF_SQ_RING, IORING_OFF_CQ_RING, IORING_OFF_SQES,
				  OFFSET_OF_BUFFER_RING };

	((char *)&buffers)[offsetof(struct io_uring_buf_reg, bgid) + 2] = MAPPED_BUFFER_RING;
	open_ring();
	CHECK_EQ(syscall(SYS_io_uring_register, ring, IORING_REGISTER_PBUF_RING, &buffers, 1), 0);
	for (size_t i = 0; i < COUNT(offsets); i++) {
		CHECK_ERRNO((long)mmap(NULL, PAGE + 1, PROT_READ, MAP_SHARED, ring, offsets[i]),
			    EINVAL);
		CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, ring, offsets[i]) != MAP_FAILED);
	}
}

static void lend_a_ring_of_buffers(void)
{
	struct io_uring_buf_reg lent = { .ring_addr = (uintptr_t)buffer, .ring_entries = 1 };

	open_ring();
	CHECK_EQ(syscall(SYS_io_uring_register, ring, IORING_REGISTER_PBUF_RING, &lent, 1), 0);
}

HELPER(lend_and_exit)
{
	lend_a_ring_of_buffers();
}

/* The kernel reads such a ring at any time, so at a fixed address it cannot make way. */
HELPER(exec_over_a_ring_of_buffers)
{
	lend_a_ring_of_buffers();
	CHECK_ERRNO(execl(self, self, "child", NULL), EAGAIN);
}

/* For a position-independent build, which itself stands in nobody's way. */
HELPER(rings_at_a_fixed_address)
{
	self = "/bin/registered-glibc-nopie";
	CHECK_EQ(reap(spawn("lend_and_exit")), 0);
	CHECK_EQ(reap(spawn("child")), 0);
	CHECK_EQ(reap(spawn("exec_over_a_ring_of_buffers")), 0);
}
