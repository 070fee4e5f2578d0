// SPDX-License-Identifier: GPL-2.0
/*
 * Processes share one address range. Those whose private mappings overlap, after a fork or because
 * both have fixed addresses, take turns: each contested range holds the pages of one of them.
 *
 * A task whose process has lost its turn has TIF_NO_TURN. It runs on in the kernel, and waits for
 * the turn when it touches the program's memory or returns there, as it would for a page fault. The
 * kernel is not preempted and takes interrupts only at known points, so once every CPU that runs
 * the process has answered an interrupt, no such access is under way.
 */
#include <linux/delay.h>
#include <linux/oom.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <asm/mmu_context.h>

#include "internal.h"

/* A busy process keeps its turn this long, so that most of the time goes into its work. */
#define MIN_TURN_NS (4 * NSEC_PER_MSEC)
#define TURN_PER_COST 4
#define COST_PER_PAUSE 4

#define MIN_POLL_US 10
#define MAX_POLL_US 1000
/* What we wait for may be waiting for us, so give up after this long and try again. */
#define PATIENCE (HZ / 10)

/* Held to move pages between processes, and for `waiters`. */
static DEFINE_MUTEX(swap_lock);

/* In the order of their arrival. */
static LIST_HEAD(waiters);
struct waiter {
	struct list_head list;
	struct task_struct *task;
	unsigned long
		address; /* the first that it lacks: those who want the same pages agree on it */
};

/* The process whose holds the owner of swap_lock is waiting out. Only compared. */
static struct mm_struct *being_stopped;

static DEFINE_PER_CPU(struct mm_struct *, running_mm);

/* To lockdep all turns are one lock. A hold has it, and whoever needs a turn waits for it. */
#ifdef CONFIG_LOCKDEP
static struct lockdep_map turn_map = STATIC_LOCKDEP_MAP_INIT("turn", &turn_map);
#endif

static void update_flag(struct task_struct *task, struct mm_struct *mm)
{
	bool lost = !READ_ONCE(mm->context.turn.is_ours);

	if (unlikely(lost != test_tsk_thread_flag(task, TIF_NO_TURN)))
		update_tsk_thread_flag(task, TIF_NO_TURN, lost);
}

void switch_mm(struct mm_struct *prev, struct mm_struct *next, struct task_struct *task)
{
	/* Either end_turn() sees this CPU, or we see that the turn is over. */
	if (this_cpu_read(running_mm) != next)
		smp_store_mb(*this_cpu_ptr(&running_mm), next);
	update_flag(task, next);
}

void enter_lazy_tlb(struct mm_struct *mm, struct task_struct *task)
{
	this_cpu_write(running_mm, NULL);
}

int init_new_context(struct task_struct *task, struct mm_struct *mm)
{
	mm->context = (mm_context_t){
		.saved = kmalloc(sizeof(struct xarray), GFP_KERNEL),
		.turn.is_ours = true,
	};
	if (!mm->context.saved)
		return -ENOMEM;
	xa_init(mm->context.saved);
	mutex_init(&mm->context.commit_lock);
	return 0;
}

void destroy_context(struct mm_struct *mm)
{
	kfree(mm->context.saved);
	put_pid(mm->context.turn.taker);
}

static bool runs_mm(int cpu, void *mm)
{
	return READ_ONCE(per_cpu(running_mm, cpu)) == mm;
}

static void notice(void *mm)
{
	if (current->mm == mm)
		update_flag(current, mm);
}

/*
 * Takes every CPU of the process out of the program, to a point where the kernel has interrupts on.
 * What it runs from then on sees the stores that came before.
 */
void lkl_interrupt_process(struct mm_struct *mm)
{
	/* Pairs with switch_mm(). */
	smp_mb();
	on_each_cpu_cond(runs_mm, notice, mm, true);
}

/* Afterwards only those that hold the turn touch the process's memory. */
void end_turn(struct mm_struct *mm)
{
	WRITE_ONCE(mm->context.turn.is_ours, false);
	lkl_interrupt_process(mm);
}

/* The caller has swap_lock, or the only hold. `cost` is what it took to get here. */
static void begin_turn(struct mm_struct *mm, struct pid *taker, u64 cost)
{
	struct lkl_turn *turn = &mm->context.turn;

	put_pid(turn->taker);
	turn->taker = get_pid(taker);
	turn->cost = cost;
	turn->since = turn->last_busy = ktime_get_ns();
	/* After the pages. */
	smp_store_release(&turn->is_ours, true);
}

/* While others wait, a child gets only what is left of the turn, or a chain of forks would starve
 * them. */
void pass_turn(struct mm_struct *parent, struct mm_struct *child, u64 cost)
{
	if (READ_ONCE(being_stopped) == parent)
		return;
	begin_turn(child, NULL, cost);
	if (!list_empty(&waiters))
		child->context.turn.since = parent->context.turn.since;
}

/* A child that has yet to run counts as busy, as does waiting for a disk. */
static bool is_busy(const struct lkl_turn *turn)
{
	struct task_struct *task, *thread;
	bool busy = false;

	rcu_read_lock();
	task = pid_task(turn->taker, PIDTYPE_PID);
	if (task)
		for_each_thread(task, thread)
			busy |= task_is_running(thread) || thread->in_iowait;
	rcu_read_unlock();
	return busy || !turn->taker;
}

/* An idle process is left alone for a part of what it would take to bring it back. */
static bool may_displace(struct lkl_turn *turn)
{
	u64 now = ktime_get_ns();

	if (!turn->is_ours || now - turn->since >= MIN_TURN_NS + turn->cost * TURN_PER_COST)
		return true;
	if (!is_busy(turn))
		return now - turn->last_busy >= turn->cost / COST_PER_PAUSE;
	turn->last_busy = now;
	return false;
}

/* A child names itself, so that it is not waited for once it blocks. */
void lkl_note_first_run(void)
{
	struct lkl_turn *turn = &current->mm->context.turn;

	if (!READ_ONCE(turn->cost) || READ_ONCE(turn->taker))
		return;
	guard(mutex)(&swap_lock);
	turn->taker = turn->taker ?: get_pid(task_pid(current));
}

/* If not, reminds the one that is. */
static bool is_first_in_line(const struct waiter *waiter)
{
	const struct waiter *first;

	list_for_each_entry(first, &waiters, list)
		if (first->address == waiter->address)
			break;
	if (first != waiter)
		wake_up_process(first->task);
	return first == waiter;
}

/*
 * Gets each range of a process that is not in place, with the process that is there, if any.
 * -ESTALE asks for the same range again.
 */
typedef int (*visit_t)(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		       struct mm_struct *rival, struct waiter *waiter);

static int for_absent_ranges(struct mm_struct *mm, visit_t visit, struct waiter *waiter)
{
	VMA_ITERATOR(cursor, mm, 0);
	struct vm_area_struct *vma;
	unsigned long start, end;
	int error = 0;

	while ((vma = next_frozen_vma(&cursor, TASK_SIZE))) {
		if (is_shared(vma))
			continue;
		for (start = vma->vm_start; !error && start < vma->vm_end; start = end) {
			struct mm_struct *rival;

			end = vma->vm_end;
			if (!space_grab_owner(start, &end, &rival))
				return -EAGAIN;
			if (rival != mm)
				error = visit(vma, start, end, rival, waiter);
			if (rival)
				mmdrop(rival);
			if (error == -ESTALE) {
				error = 0;
				end = start;
			}
		}
		if (error)
			break;
	}
	return error;
}

static int check_rival(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		       struct mm_struct *rival, struct waiter *waiter)
{
	if (!waiter->address) {
		waiter->address = start;
		if (!is_first_in_line(waiter))
			return -EAGAIN;
	}
	return !rival || may_displace(&rival->context.turn) ? 0 : -EAGAIN;
}

static int stop_rival(struct mm_struct *rival)
{
	unsigned long deadline = jiffies + PATIENCE;

	/* This is a full barrier, which pairs with try_hold(). */
	if (rival->context.turn.is_ours)
		end_turn(rival);
	while (atomic_read_acquire(&rival->context.turn.holds)) {
		if (time_after(jiffies, deadline))
			return -EAGAIN;
		usleep_range(MIN_POLL_US, 4 * MIN_POLL_US);
	}
	return 0;
}

static int take_range(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		      struct mm_struct *rival, struct waiter *waiter)
{
	int error;

	WRITE_ONCE(being_stopped, rival);
	error = rival ? stop_rival(rival) : 0;
	WRITE_ONCE(being_stopped, NULL);
	if (error)
		return error;
	/* It may have unmapped some of the range, or forked, while it still had a hold. */
	if (rival && !space_is_owner(rival, start, end))
		return -ESTALE;
	/* I/O in flight names an address, and must not land in our pages, even if its process is
	 * gone. */
	return wait_until_unpinned(start, end, PATIENCE) ?: swap_range(rival, vma, start, end);
}

static int try_to_take_turn(struct mm_struct *mm, struct waiter *waiter)
{
	u64 start = ktime_get_ns();
	int error;

	if (mm->context.turn.is_ours)
		return 0;
	if (atomic_read_acquire(&mm->context.turn.holds))
		return -EAGAIN;
	waiter->address = 0;
	error = for_absent_ranges(mm, check_rival, waiter) ?:
			for_absent_ranges(mm, take_range, waiter);
	if (!error)
		begin_turn(mm, task_pid(current), ktime_get_ns() - start);
	return error;
}

/* Nothing waits for memory under swap_lock: the process that would free some may need the lock. */
static int take_turn(struct mm_struct *mm)
{
	unsigned long pause_us = MIN_POLL_US;
	struct waiter waiter = { .task = current };
	int error;

	lock_map_acquire(&turn_map);
	mutex_lock(&swap_lock);
	list_add_tail(&waiter.list, &waiters);
	while ((error = try_to_take_turn(mm, &waiter))) {
		if (fatal_signal_pending(current) || tsk_is_oom_victim(current))
			break;
		mutex_unlock(&swap_lock);
		if (error == -ENOMEM && !budget_charge(PHYS_PFN(2 * SWAP_CHUNK)))
			budget_refund(PHYS_PFN(2 * SWAP_CHUNK));
		set_current_state(TASK_KILLABLE);
		schedule_hrtimeout_range(&(ktime_t){ pause_us * NSEC_PER_USEC },
					 pause_us * NSEC_PER_USEC, HRTIMER_MODE_REL);
		pause_us = min(pause_us + pause_us / 2, MAX_POLL_US);
		mutex_lock(&swap_lock);
	}
	list_del(&waiter.list);
	mutex_unlock(&swap_lock);
	lock_map_release(&turn_map);
	return error ? -EINTR : 0;
}

bool lkl_await_turn(void)
{
	struct mm_struct *mm = current->mm;

	while (mm) {
		update_flag(current, mm);
		if (!test_thread_flag(TIF_NO_TURN))
			break;
		if (faulthandler_disabled() || irqs_disabled() || take_turn(mm))
			return false;
	}
	return true;
}

void lkl_might_await_turn(void)
{
	if (!current->mm || faulthandler_disabled() || irqs_disabled())
		return;
	might_sleep();
	/* For a page fault. */
	might_lock_read(&current->mm->mmap_lock);
	lock_map_acquire(&turn_map);
	lock_map_release(&turn_map);
}

static bool try_hold(struct mm_struct *mm)
{
	/* A full barrier: either a rival sees the hold, or we see that the turn is over. */
	atomic_inc_return(&mm->context.turn.holds);
	if (READ_ONCE(mm->context.turn.is_ours))
		return true;
	atomic_dec(&mm->context.turn.holds);
	return false;
}

int lkl_hold_turn(struct mm_struct *mm)
{
	while (!current->thread.turn_holds && !try_hold(mm))
		if (take_turn(mm))
			return -EINTR;
	if (!current->thread.turn_holds++)
		lock_map_acquire(&turn_map);
	return 0;
}

void lkl_release_turn(struct mm_struct *mm)
{
	if (--current->thread.turn_holds)
		return;
	lock_map_release(&turn_map);
	atomic_dec_return_release(&mm->context.turn.holds);
}

/* Keeps swaps away from a process that has ended, which need not get its turn back for that. */
void without_swaps(struct mm_struct *mm, void (*function)(struct mm_struct *mm))
{
	lock_map_acquire(&turn_map);
	if (try_hold(mm)) {
		function(mm);
		atomic_dec_return_release(&mm->context.turn.holds);
	} else {
		guard(mutex)(&swap_lock);
		function(mm);
	}
	lock_map_release(&turn_map);
}
