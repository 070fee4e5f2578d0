// SPDX-License-Identifier: GPL-2.0
/* `many threads|files|mebibytes COUNT` makes, uses and ends that many, and prints µs for each. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "check.h"

#define LAPS 20
#define MIB (1L << 20)
#define PAGE 4096

struct link {
	pthread_t thread;
	sem_t token;
	struct link *next;
};

static void *pass_token(void *argument)
{
	struct link *link = argument;

	for (int lap = 0; lap < LAPS; lap++)
		CHECK(!sem_wait(&link->token) && !sem_post(&link->next->token));
	return NULL;
}

/* All are alive at once, in a ring. */
static void threads(long count)
{
	struct link *ring = calloc(count, sizeof(*ring));

	CHECK(ring);
	for (long i = 0; i < count; i++) {
		ring[i].next = &ring[(i + 1) % count];
		CHECK_EQ(sem_init(&ring[i].token, 0, 0), 0);
		CHECK_EQ(pthread_create(&ring[i].thread, NULL, pass_token, &ring[i]), 0);
	}
	CHECK_EQ(sem_post(&ring->token), 0);
	for (long i = 0; i < count; i++)
		CHECK_EQ(pthread_join(ring[i].thread, NULL), 0);
}

static const char *name_of(long number)
{
	static char name[32];

	snprintf(name, sizeof(name), "many/%ld", number);
	return name;
}

/* All in one folder. They reach the disk before they are read, and so does their removal. */
static void files(long count)
{
	int here = open(".", O_RDONLY), fd;
	long content;

	CHECK_EQ(mkdir("many", 0700), 0);
	for (long i = 0; i < count; i++) {
		fd = open(name_of(i), O_WRONLY | O_CREAT | O_EXCL, 0600);
		CHECK(write(fd, &i, sizeof(i)) == sizeof(i) && !close(fd));
	}
	CHECK_EQ(syncfs(here), 0);
	for (long i = 0; i < count; i++) {
		fd = open(name_of(i), O_RDONLY);
		CHECK(read(fd, &content, sizeof(content)) == sizeof(content) && content == i);
		CHECK(!close(fd) && !unlink(name_of(i)));
	}
	CHECK(!rmdir("many") && !syncfs(here));
}

static void mebibytes(long count)
{
	volatile long *memory =
		mmap(NULL, count * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const long words = count * MIB / sizeof(long), step = PAGE / sizeof(long);

	CHECK(memory != MAP_FAILED);
	for (long i = 0; i < words; i += step)
		memory[i] = i;
	for (long i = 0; i < words; i += step)
		CHECK_EQ(memory[i], i);
	CHECK_EQ(munmap((void *)memory, count * MIB), 0);
}

int main(int argc, char **argv)
{
	struct timespec start, end;
	long count;

	CHECK(argc == 3 && (count = atol(argv[2])) > 0);
	clock_gettime(CLOCK_MONOTONIC, &start);
	if (!strcmp(argv[1], "threads"))
		threads(count);
	else if (!strcmp(argv[1], "files"))
		files(count);
	else if (!strcmp(argv[1], "mebibytes"))
		mebibytes(count);
	else
		FAIL("no such kind");
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n",
	       ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / count);
	return 0;
}
