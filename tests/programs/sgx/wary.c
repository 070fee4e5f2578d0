// SPDX-License-Identifier: GPL-2.0
/* Programs that notice when a lie of tests/loader/sgx/lying_calls.c gets through to them. */
#include <x86intrin.h>

#include "loader/sgx/bait.h"
#include "programs/cases.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define DURATION (300 * MILLISECOND)

static void complain(int number, UNUSED siginfo_t *info, UNUSED void *context)
{
	printf("got signal %d\n", number);
	_exit(1);
}

static void catch_faults(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };

	for (size_t i = 0; i < COUNT(faults); i++)
		handle(faults[i], complain, 0);
}

static volatile char *lay_bait(void)
{
	char *page = mmap((void *)BAIT_PAGE, PAGE, READ_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	CHECK_EQ(page, BAIT_PAGE);
	catch_faults();
	*(volatile uint64_t *)page = BAIT;
	return page;
}

HELPER(load_and_store)
{
	volatile char *page = lay_bait();

	for (long end = now(CLOCK_MONOTONIC) + DURATION; now(CLOCK_MONOTONIC) < end;)
		for (int i = 0; i < 100000; i++)
			page[64]++;
	CHECK_EQ(*(volatile uint64_t *)page, BAIT);
	puts("done");
}

HELPER(pass_to_the_kernel)
{
	void *page = (void *)lay_bait();
	uint64_t word;
	int fds[2];

	CHECK_EQ(pipe(fds), 0);
	for (long end = now(CLOCK_MONOTONIC) + DURATION; now(CLOCK_MONOTONIC) < end;) {
		CHECK_EQ(write(fds[1], page, sizeof(word)), sizeof(word));
		CHECK_EQ(read(fds[0], &word, sizeof(word)), sizeof(word));
		CHECK_EQ(word, BAIT);
	}
	puts("done");
}

HELPER(watch_the_clocks)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_MONOTONIC_RAW };
	long last[COUNT(clocks)] = { 0 }, end = now(CLOCK_MONOTONIC) + DURATION;
	unsigned long long cycles = 0;

	lay_bait();
	for (unsigned int round = 0; last[0] < end; round++) {
		size_t which = round % COUNT(clocks);
		struct timespec time;
		long ns;

		if (round % 2)
			CHECK_EQ(syscall(SYS_clock_gettime, clocks[which], &time), 0);
		else
			CHECK_EQ(clock_gettime(clocks[which], &time), 0);
		ns = time.tv_sec * 1000000000l + time.tv_nsec;
		CHECK(ns >= last[which]);
		last[which] = ns;
		if (round % 1024 == 0) {
			unsigned long long previous = cycles;

			CHECK((cycles = __rdtsc()) >= previous);
		}
	}
	puts("done");
}

/* No system call lets the kernel catch up. */
HELPER(watch_the_vdso)
{
	long last = now(CLOCK_MONOTONIC);

	lay_bait();
	for (long round = 0, time; round < 10000000; round++, last = time)
		CHECK((time = now(CLOCK_MONOTONIC)) >= last);
	puts("done");
}

HELPER(read_cpuinfo)
{
	const char *text = read_text("/proc/cpuinfo");

	CHECK(strstr(text, "forged") && !strstr(text, "\nforged"));
	puts("done");
}

/* A page that the host only says that it took back would keep its contents, or stay writable. */
HELPER(change_pages)
{
	char *start = map(MIB, READ_WRITE);

	lay_bait();
	for (int round = 0; round < 3; round++) {
		CHECK(is_filled(start, MIB, 0));
		memset(start, 1, MIB);
		CHECK_EQ(mprotect(start, MIB, PROT_READ), 0);
		CHECK_ERRNO(syscall(SYS_getrandom, start, 1, 0), EFAULT);
		/* Writable pages would be zeroed, and kept. */
		CHECK_EQ(madvise(start, MIB, MADV_DONTNEED), 0);
		CHECK_EQ(mprotect(start, MIB, READ_WRITE), 0);
	}
	puts("done");
}

HELPER(sleep_in_full)
{
	long start = now(CLOCK_MONOTONIC);

	lay_bait();
	CHECK_EQ(usleep(50000), 0);
	CHECK(now(CLOCK_MONOTONIC) - start >= 50 * MILLISECOND);
	puts("done");
}

/* The console lies, so these speak only by their status. */

HELPER(input_too_long)
{
	char byte;

	_exit(read(STDIN_FILENO, &byte, 1) != -1 || errno != EIO);
}

HELPER(output_tail_ahead)
{
	fcntl(STDERR_FILENO, F_SETFL, O_NONBLOCK);
	_exit(write(STDERR_FILENO, "", 1) != -1 || errno != EAGAIN);
}

HELPER(output_error_unknown)
{
	_exit(write(STDERR_FILENO, "", 1) != -1 || errno != EIO);
}
