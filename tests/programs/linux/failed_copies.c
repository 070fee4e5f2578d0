// SPDX-License-Identifier: GPL-2.0
/* While a system call's copy faults, the turn passes to a relative that has the page open. */
#include <sys/uio.h>

#include "programs/mappings.h"

#define SHARED (MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE)
#define SIZE (8 * MIB)
#define ROUNDS 4
#define STEP_US 10000

static struct {
	atomic_bool is_remapping, is_over;
} * shared;

static char *page;
static int holder[2];

/*
 * In the enclave it sleeps with the mappings locked, until the pipe lets go of the old page. Then
 * it is long at filling the new ones, for which it needs no turn.
 */
static void *remap(void *unused)
{
	struct iovec piece = { map_file(-1, SIZE, RW, SHARED), PAGE };

	CHECK_EQ(vmsplice(holder[1], &piece, 1, 0), PAGE);
	shared->is_remapping = true;
	CHECK(mmap(piece.iov_base, SIZE, RW, SHARED | MAP_FIXED, -1, 0) == piece.iov_base);
	return unused;
}

static void follow_the_remapper(int steps)
{
	while (!shared->is_remapping)
		usleep(200);
	usleep(steps * STEP_US);
}

/* Wakes both threads, and is busy while they go on. */
static void be_relative(void)
{
	char copy[PAGE];

	follow_the_remapper(2);
	memset(page, 'c', PAGE);
	CHECK_EQ(read(holder[0], copy, PAGE), PAGE);
	while (!shared->is_over)
		;
	CHECK(is_filled(page, PAGE, 'c'));
}

static void copy_beside_a_relative(bool is_store)
{
	int file = filled_file(1, 'f');
	pthread_t remapper;
	pid_t child;

	shared = (void *)map_file(-1, PAGE, RW, SHARED);
	page = map_filled(PAGE, 'p');
	CHECK_EQ(pipe(holder), 0);
	FORK(child) {
		alarm(CASE_SECONDS);
		be_relative();
	}
	CHECK_EQ(mprotect(page, PAGE, PROT_NONE), 0);
	remapper = start(remap, NULL);
	follow_the_remapper(1);
	if (is_store)
		CHECK_ERRNO(pread(file, page, 1, 0), EFAULT);
	else
		CHECK_ERRNO(syscall(SYS_rt_sigprocmask, SIG_BLOCK, page, NULL, 8), EFAULT);
	shared->is_over = true;
	join(remapper);
	CHECK_EQ(reap(child), 0);
}

CASE(store)
{
	for (int round = 0; round < ROUNDS; round++)
		copy_beside_a_relative(true);
}

CASE(load)
{
	for (int round = 0; round < ROUNDS; round++)
		copy_beside_a_relative(false);
}
