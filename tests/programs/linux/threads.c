// SPDX-License-Identifier: GPL-2.0
/* Threads, futexes and the scheduler. */
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <semaphore.h>
#include <xmmintrin.h>

#include "programs/cases.h"

#define THREADS 8

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int tid, word;

static long futex(void *address, int operation, int value, const void *timeout, void *other,
		  int value3)
{
	return syscall(SYS_futex, address, operation, value, timeout, other, value3);
}

static void run_threads(void *(*function)(void *))
{
	pthread_t threads[THREADS];

	for (long i = 0; i < THREADS; i++)
		threads[i] = start(function, (void *)i);
	for (int i = 0; i < THREADS; i++)
		join(threads[i]);
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK_EQ(sched_setaffinity(0, sizeof(set), &set), 0);
}

static long counter;

static void *count_under_lock(UNUSED void *argument)
{
	for (int i = 0; i < 2000; i++) {
		long seen;

		CHECK_EQ(pthread_mutex_lock(&mutex), 0);
		seen = counter;
		if (i % 100 == 0)
			sched_yield();
		counter = seen + 1;
		CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
	}
	return NULL;
}

CASE(mutex_excludes)
{
	run_threads(count_under_lock);
	CHECK_EQ(counter, THREADS * 2000);
}

CASE(priority_inheritance_mutex_excludes)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	CHECK_EQ(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT), 0);
	CHECK_EQ(pthread_mutex_init(&mutex, &attributes), 0);
	case_mutex_excludes();
}

static void *die_holding_lock(UNUSED void *argument)
{
	CHECK_EQ(pthread_mutex_lock(&mutex), 0);
	word = 1;
	await_sleep(&tid);
	syscall(SYS_exit, 0);
	return NULL;
}

CASE(robust_mutex_reports_dead_owner)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	CHECK_EQ(pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST), 0);
	CHECK_EQ(pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED), 0);
	CHECK_EQ(pthread_mutex_init(&mutex, &attributes), 0);
	start(die_holding_lock, NULL);
	while (!word)
		usleep(200);
	tid = thread_id();
	CHECK_EQ(pthread_mutex_lock(&mutex), EOWNERDEAD);
}

static sem_t turn[THREADS];
static __thread long own = 7;

/* Each thread has its own TLS and rounding mode across every switch. */
static void *pass_token(void *argument)
{
	long index = (long)argument;
	unsigned int rounding = index % 4 << 13;

	CHECK_EQ(own, 7);
	own = index;
	_MM_SET_ROUNDING_MODE(rounding);
	for (int i = 0; i < 200; i++) {
		CHECK_EQ(sem_wait(&turn[index]), 0);
		CHECK_EQ(counter++ % THREADS, own);
		CHECK_EQ(_MM_GET_ROUNDING_MODE(), rounding);
		CHECK_EQ(sem_post(&turn[(index + 1) % THREADS]), 0);
	}
	return NULL;
}

CASE(threads_keep_their_own_state)
{
	for (int i = 0; i < THREADS; i++)
		sem_init(&turn[i], 0, i == 0);
	run_threads(pass_token);
	CHECK_EQ(counter, THREADS * 200);
}

static void *get_rounding(UNUSED void *argument)
{
	return (void *)(long)_MM_GET_ROUNDING_MODE();
}

CASE(new_thread_inherits_rounding_mode)
{
	_MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
	CHECK_EQ(join(start(get_rounding, NULL)), _MM_ROUND_UP);
}

static pthread_barrier_t barrier;

static void *meet(UNUSED void *argument)
{
	for (int round = 1; round <= 50; round++) {
		word++;
		pthread_barrier_wait(&barrier);
		CHECK_EQ(word, round * THREADS);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

CASE(barrier_wakes_all)
{
	pthread_barrier_init(&barrier, NULL, THREADS);
	run_threads(meet);
}

static void *count_once(void *argument)
{
	word++;
	return argument;
}

CASE(threads_come_and_go)
{
	for (long i = 0; i < 100; i++) {
		CHECK_EQ(join(start(count_once, (void *)i)), i);
		CHECK_EQ(pthread_detach(start(count_once, NULL)), 0);
	}
	while (word < 200)
		usleep(200);
}

static void *meet_once(UNUSED void *argument)
{
	pthread_barrier_wait(&barrier);
	return NULL;
}

CASE(many_threads_at_once)
{
	pthread_t threads[300];

	pthread_barrier_init(&barrier, NULL, COUNT(threads));
	for (size_t i = 0; i < COUNT(threads); i++)
		threads[i] = start(meet_once, NULL);
	for (size_t i = 0; i < COUNT(threads); i++)
		join(threads[i]);
}

static void *wait_on_word(UNUSED void *argument)
{
	tid = thread_id();
	return (void *)futex(&word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL, 2);
}

CASE(futex_operations)
{
	const struct timespec brief = { .tv_nsec = MILLISECOND };
	pthread_t thread = start(wait_on_word, NULL);
	static int other = 5;

	await_sleep(&tid);
	SHOW(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, NULL, 1));
	SHOW(futex(&word, FUTEX_CMP_REQUEUE_PRIVATE, 0, (void *)1, &other, 1));
	SHOW(futex(&word, FUTEX_CMP_REQUEUE_PRIVATE, 0, (void *)1, &other, 0));
	SHOW(futex(&word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0));
	SHOW(futex(&word, FUTEX_WAKE_OP_PRIVATE, 1, (void *)1, &other,
		   FUTEX_OP(FUTEX_OP_ADD, 2, FUTEX_OP_CMP_EQ, 5)));
	SHOW(other);
	SHOW(join(thread));
	for (int operation = FUTEX_OP_SET; operation <= FUTEX_OP_XOR; operation++) {
		other = 12;
		futex(&word, FUTEX_WAKE_OP, 0, NULL, &other, FUTEX_OP(operation, 10, 0, 0));
		SHOW(other);
	}
	SHOW(futex(&word, FUTEX_WAIT, 1, NULL, NULL, 0));
	SHOW(futex(&word, FUTEX_WAIT, 0, &brief, NULL, 0));
	SHOW(futex((char *)&word + 1, FUTEX_WAIT, 0, NULL, NULL, 0));
}

CASE(futex_on_untouched_and_bad_memory)
{
	char *fresh = map(16 * MIB, PROT_READ | PROT_WRITE), *none = map(PAGE, PROT_NONE);

	SHOW(futex(fresh, FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0));
	SHOW(futex(&word, FUTEX_WAKE_OP_PRIVATE, 0, NULL, fresh + 4 * MIB, FUTEX_OP(0, 3, 0, 0)));
	SHOW(fresh[4 * MIB]);
	SHOW(futex(fresh + 8 * MIB, FUTEX_LOCK_PI_PRIVATE, 0, NULL, NULL, 0));
	CHECK_EQ(*(int *)(fresh + 8 * MIB), thread_id());
	SHOW(futex(none, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0));
	SHOW(futex(none, FUTEX_LOCK_PI_PRIVATE, 0, NULL, NULL, 0));
	SHOW(futex(&word, FUTEX_WAKE_OP_PRIVATE, 0, NULL, none, FUTEX_OP(0, 3, 0, 0)));
	SHOW(futex(NULL, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0));
}

static void *spin_in_turn(void *argument)
{
	for (int i = (long)argument; i < 10; i += 2) {
		while (word != i)
			;
		word++;
	}
	return NULL;
}

CASE(spinning_threads_share_one_cpu)
{
	pthread_t thread;

	pin(sched_getcpu());
	thread = start(spin_in_turn, (void *)1);
	spin_in_turn(0);
	join(thread);
}

static void *spin_for_ever(UNUSED void *argument)
{
	for (word++;;)
		;
	return NULL;
}

static void start_spinners(int count)
{
	for (int i = 0; i < count; i++)
		start(spin_for_ever, NULL);
	while (word < count)
		usleep(200);
}

CASE(exit_ends_spinning_threads)
{
	start_spinners(3);
}

CASE(membarrier_reaches_spinning_threads)
{
	start_spinners(2);
	SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0));
	for (int i = 0; i < 5; i++)
		CHECK_EQ(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0), 0);
}

CASE(runs_on_every_cpu)
{
	cpu_set_t allowed;

	CHECK_EQ(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	own = 42;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		unsigned int by_call;

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		pin(cpu);
		CHECK_EQ(syscall(SYS_getcpu, &by_call, NULL, NULL), 0);
		CHECK_EQ(by_call, cpu);
		CHECK_EQ(sched_getcpu(), cpu);
		CHECK_EQ(*(volatile long *)&own, 42);
	}
}

static void note_cleanup(UNUSED void *argument)
{
	counter++;
}

static void *block_in_read(void *fd)
{
	char byte;

	pthread_cleanup_push(note_cleanup, NULL);
	tid = thread_id();
	CHECK_EQ(read((long)fd, &byte, 1), 1);
	pthread_cleanup_pop(0);
	return NULL;
}

/* More than once, so that the call has been patched. glibc unwinds from its signal handler. */
CASE(cancel_blocked_thread)
{
	int fds[2];

	CHECK_EQ(pipe(fds), 0);
	for (int i = 1; i <= 3; i++) {
		pthread_t thread;

		tid = 0;
		thread = start(block_in_read, (void *)(long)fds[0]);
		await_sleep(&tid);
		CHECK_EQ(pthread_cancel(thread), 0);
		CHECK(join(thread) == PTHREAD_CANCELED);
		CHECK_EQ(counter, i);
	}
}

static void *call_for_ever(UNUSED void *argument)
{
	pthread_cleanup_push(note_cleanup, NULL);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (word = 1;;) {
		getppid();
		syscall(SYS_getppid);
	}
	pthread_cleanup_pop(0);
	return NULL;
}

CASE(cancel_running_thread)
{
	for (int i = 1; i <= 10; i++) {
		pthread_t thread;

		word = 0;
		thread = start(call_for_ever, NULL);
		while (!word)
			usleep(200);
		CHECK_EQ(pthread_cancel(thread), 0);
		CHECK(join(thread) == PTHREAD_CANCELED);
		CHECK_EQ(counter, i);
	}
}

static void *outlive(void *main_thread)
{
	join((pthread_t)main_thread);
	exit(5);
}

HELPER(main_thread_exits_first)
{
	start(outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

CASE(process_outlives_main_thread)
{
	CHECK_EQ(reap(spawn("main_thread_exits_first")), 5);
}

CASE(stack_bounds_are_known)
{
	pthread_attr_t attributes;
	char *base, *here = __builtin_frame_address(0);
	size_t size;

	CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
	CHECK_EQ(pthread_attr_getstack(&attributes, (void **)&base, &size), 0);
	CHECK(base <= here && here < base + size);
}
