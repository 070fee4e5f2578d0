// SPDX-License-Identifier: GPL-2.0
/* Crashes with memory of every kind, for a core dump. With an argument, a forked child does. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "check.h"

#define PAGE 4096
#define RESERVED (1L << 34)

/* Not static, so that the compiler keeps what only a debugger reads. */
char in_data[16] = "as linked", *in_heap, *in_shared, *in_reserved, *not_dumped;
static atomic_int sleeper;

static char *map(size_t size, int flags)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static void *wait_for_ever(void *unused)
{
	/* Until the call's site is patched, so that the thread waits in a trampoline. */
	for (int i = 0; i < 100; i++)
		usleep(1);
	sleeper = syscall(SYS_gettid);
	while (sleeper)
		usleep(100000000);
	return unused;
}

static void __attribute__((noipa)) crash(volatile int *nowhere, int number, double half)
{
	__asm__ volatile("" : : "x"(half));
	*nowhere = number;
}

static void fill(const char *who)
{
	sprintf(in_data, "%s data", who);
	sprintf(in_heap, "%s heap", who);
	sprintf(in_reserved, "%s far", who);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status;

	(void)argv;
	in_heap = malloc(32);
	in_shared = strcpy(map(PAGE, MAP_SHARED), "shared");
	in_reserved = map(RESERVED, MAP_PRIVATE | MAP_NORESERVE) + RESERVED / 64;
	not_dumped = map(PAGE, MAP_PRIVATE);
	memset(not_dumped, '#', PAGE);
	CHECK_EQ(madvise(not_dumped, PAGE, MADV_DONTDUMP), 0);
	fill("first");
	if (argc > 1 && fork()) {
		/* The two take turns, and the parent's pages are in place half of the time. */
		while (!waitpid(-1, &status, WNOHANG))
			fill("parent");
		printf("%s\n", WCOREDUMP(status) ? "dumped" : "not dumped");
		return 0;
	}
	fill("own");
	CHECK_EQ(pthread_create(&thread, NULL, wait_for_ever, NULL), 0);
	while (!sleeper)
		usleep(1000);
	usleep(20000);
	crash(NULL, 42, argc / 2.0);
	return 1;
}
