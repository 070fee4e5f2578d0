// SPDX-License-Identifier: GPL-2.0
/* `micro getppid|semaphore` prints nanoseconds a turn. `micro busy N` prints N threads' work rate.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "check.h"

#define MAX_THREADS 64

static double now(void)
{
	struct timespec time;

	CHECK_EQ(clock_gettime(CLOCK_MONOTONIC, &time), 0);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Turns a second. The first batch is not timed: it takes the faults and patches the calls. */
static double rate(void (*turn)(void), double seconds)
{
	double start = 0, elapsed = 0;
	long turns = 0;

	while (elapsed < seconds) {
		for (int i = 0; i < 1000; i++)
			turn();
		if (!start) {
			start = now();
			continue;
		}
		turns += 1000;
		elapsed = now() - start;
	}
	return turns / elapsed;
}

static void stay_on_one_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	CHECK_EQ(sched_setaffinity(0, sizeof(set), &set), 0);
}

static void call_getppid(void)
{
	CHECK(getppid() >= 0);
}

static sem_t ping, pong;

static void *answer(void *unused)
{
	while (!sem_wait(&ping))
		sem_post(&pong);
	FAIL("sem_wait failed");
	return unused;
}

static void round_trip(void)
{
	CHECK_EQ(sem_post(&ping), 0);
	CHECK_EQ(sem_wait(&pong), 0);
}

/* Bound by latency, so that it runs as fast on two threads of one core as on two cores. */
static void compute(void)
{
	uint64_t state = 1;

	for (int i = 0; i < 1000; i++) {
		state *= state;
		__asm__ volatile("" : "+r"(state));
	}
}

static void *work(void *result)
{
	*(double *)result = rate(compute, 1);
	return NULL;
}

static double busy(int count)
{
	pthread_t threads[MAX_THREADS];
	double rates[MAX_THREADS], total = 0;

	CHECK(count >= 1 && count <= MAX_THREADS);
	for (int i = 0; i < count; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, work, &rates[i]), 0);
	for (int i = 0; i < count; i++) {
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
		total += rates[i];
	}
	return total;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 2 && !strcmp(argv[1], "getppid")) {
		stay_on_one_cpu();
		printf("%f\n", 1e9 / rate(call_getppid, 0.2));
	} else if (argc == 2 && !strcmp(argv[1], "semaphore")) {
		stay_on_one_cpu();
		CHECK(!sem_init(&ping, 0, 0) && !sem_init(&pong, 0, 0));
		CHECK_EQ(pthread_create(&thread, NULL, answer, NULL), 0);
		printf("%f\n", 1e9 / rate(round_trip, 0.2));
	} else {
		CHECK(argc == 3 && !strcmp(argv[1], "busy"));
		printf("%f\n", busy(atoi(argv[2])) / 1000);
	}
	return 0;
}
