/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What stands in for the fresh disk's system.h: tasks that take turns at random, at every lock and
 * every wait, and memory that may run short.
 */
#ifndef TESTS_FRESH_MACHINE_H
#define TESTS_FRESH_MACHINE_H
#define LKL_DRIVERS_BLOCK_FRESH_SYSTEM_H

#include <assert.h>
#include <linux/list.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <ucontext.h>

#include "check.h"

static u64 chance_state;

static u64 chance(void)
{
	u64 value = chance_state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static bool one_in(unsigned int count)
{
	return count && chance() % count == 0;
}

#define MAX_TASKS 8
#define STACK_SIZE (64 << 10)

/* Each calls `run` whenever `is_due` says so. */
static struct task {
	bool (*is_due)(void);
	void (*run)(void);
	bool is_running, is_asleep;
	ucontext_t context;
	char stack[STACK_SIZE];
} tasks[MAX_TASKS], *current;
static unsigned int task_count;
static ucontext_t scheduler;
/* How rarely a task gives way at a lock, or 0 for never. */
static unsigned int switch_rarity;
static bool is_locked;

static void give_way(void)
{
	CHECK(!is_locked);
	if (current)
		swapcontext(&current->context, &scheduler);
}

static void run_task(void)
{
	for (;; give_way()) {
		current->is_running = true;
		current->run();
		current->is_running = false;
	}
}

static void add_task(bool (*is_due)(void), void (*run)(void))
{
	struct task *task = &tasks[task_count++];

	task->is_due = is_due;
	task->run = run;
	getcontext(&task->context);
	task->context.uc_stack = (stack_t){ .ss_sp = task->stack, .ss_size = STACK_SIZE };
	makecontext(&task->context, run_task, 0);
}

/* Runs one task for a while. False if none has anything to do. */
static bool step(void)
{
	unsigned int first = chance() % task_count;

	for (unsigned int i = 0; i < task_count; i++) {
		struct task *task = &tasks[(first + i) % task_count];

		if (task->is_running ? task->is_asleep : !task->is_due())
			continue;
		current = task;
		swapcontext(&scheduler, &task->context);
		current = NULL;
		return true;
	}
	return false;
}

static void might_sleep(void)
{
	CHECK(!is_locked);
	if (one_in(switch_rarity))
		give_way();
}

typedef struct {
} spinlock_t, wait_queue_head_t;

#define spin_lock_init(lock) ((void)0)
#define init_waitqueue_head(queue) ((void)0)
#define spin_lock_irq(lock) ((void)(lock), might_sleep(), is_locked = true)
#define spin_unlock_irq(lock) ((void)(lock), is_locked = false)
#define spin_lock_irqsave(lock, flags) (flags = 0, spin_lock_irq(lock))
#define spin_unlock_irqrestore(lock, flags) ((void)flags, spin_unlock_irq(lock))
#define cond_resched might_sleep

/* A wake-up that is missing leaves a task asleep, which the test takes for a deadlock. */
#define wait_event_lock_irq(queue, condition, lock) \
	while (!(condition)) {                      \
		current->is_asleep = true;          \
		is_locked = false;                  \
		give_way();                         \
		is_locked = true;                   \
	}

static void wake_up_all(wait_queue_head_t *queue __maybe_unused)
{
	for (unsigned int i = 0; i < task_count; i++)
		tasks[i].is_asleep = false;
}

#undef GFP_KERNEL
#define GFP_KERNEL 0
#define GFP_NOWAIT 1
#define __GFP_NOWARN 0

static unsigned int shortage_rarity;
static long allocation_count;

static void *kmalloc(size_t size, gfp_t gfp)
{
	if (gfp == GFP_NOWAIT && one_in(shortage_rarity))
		return NULL;
	CHECK(gfp == GFP_NOWAIT || !is_locked);
	allocation_count++;
	return malloc(size);
}

static void *kzalloc(size_t size, gfp_t gfp)
{
	void *bytes = kmalloc(size, gfp);

	return bytes ? memset(bytes, 0, size) : NULL;
}

static void kfree(void *bytes)
{
	allocation_count -= !!bytes;
	free(bytes);
}

#define kcalloc(count, size, gfp) kzalloc((count) * (size), gfp)
#define kfree_sensitive kfree

static void get_random_bytes(void *bytes, size_t size)
{
	while (size--)
		((u8 *)bytes)[size] = chance();
}

#define hweight64 __builtin_popcountll
#define hash_64(value, bits) ((value)*0x61c8864680b583ebULL >> (64 - (bits)))
#define fls(value) (32 - __builtin_clz(value))
#ifndef min_t
#define min_t(type, a, b) min((type)(a), (type)(b))
#endif

#endif
