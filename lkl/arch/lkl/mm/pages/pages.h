/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pages of programs. Each lies at its address in the program, outside the page allocator, and
 * has a state in the ledger. The enclave's addresses hold, from the bottom:
 *
 *	programs that need low addresses	ENCLAVE_FLOOR
 *	the measured pages			ENCLAVE_IMAGE
 *	a bit for each page of the kernel's	ENCLAVE_MEASURED_END
 *	the page allocator's memory		lkl_ram_start
 *	all other mappings of all programs	lkl_ram_end
 *	struct pages				TASK_SIZE
 *
 * Ranges are whole pages. Whoever changes a page, or counts on it to stay, holds a lock on its
 * range.
 */
#ifndef LKL_MM_PAGES_H
#define LKL_MM_PAGES_H

#include <linux/mm.h>
#include <enclave/sgx1.h>
#include <asm/memory.h>

extern unsigned long lkl_ram_start, lkl_ram_end;

static inline bool is_kernel_ram(unsigned long address)
{
	return address >= lkl_ram_start && address < lkl_ram_end;
}

/* The ends of the two ranges that programs can map, in either layout. */
#define LOW_SPACE_END (enclave_is_sgx1() ? (unsigned long)sgx1_layout->low_end : ENCLAVE_IMAGE)
#define HIGH_SPACE_END (enclave_is_sgx1() ? (unsigned long)sgx1_layout->high_end : TASK_SIZE)

/* The bytes that all programs together can map on SGX1. */
static inline unsigned long sgx1_heap_size(void)
{
	return LOW_SPACE_END - ENCLAVE_FLOOR + HIGH_SPACE_END - lkl_ram_end;
}

/* The state of a page is 0, or else IS_COMMITTED and some of the others. */
#define IS_COMMITTED 0x01
#define IS_READABLE 0x02
#define IS_WRITABLE 0x04
/* It is not writable, and a fault would bring the same bytes again. Its note says from where. */
#define IS_CLEAN 0x08
/* It was zeroed without being asked for. Nobody has looked since whether it is in use. */
#define IS_LAZY 0x10
/* No mapping has it, and it waits for the next. It may hold anything. */
#define IS_KEPT 0x20
/* By mlock(). */
#define IS_LOCKED 0x40
/* It is clean but for patches, and so does only for a mapping that runs it. */
#define IS_PATCHED 0x80

/* What the processor allows, the kernel too. All that can be read can be run. */
enum rights {
	RIGHTS_NONE = 0,
	RIGHTS_READ = IS_READABLE,
	RIGHTS_WRITE = IS_READABLE | IS_WRITABLE,
};

#define rights_in(state) ((enum rights)((state)&RIGHTS_WRITE))

/* The notes of clean pages, apart from the numbers of views. */
#define NOTE_ZEROS 0
#define NOTE_SHARED U32_MAX

/* The most pages to change at once, since others may be waiting: 6 ms of work on SGX. */
#define BATCH_SIZE SZ_2M
#define BATCH_PAGES (BATCH_SIZE / PAGE_SIZE)

/* ranges.c: the innermost lock that sleeps. Its holder waits neither for memory nor for a disk. */
struct range_lock {
	struct list_head link;
	unsigned long start, end;
};

void range_lock(struct range_lock *lock, unsigned long start, unsigned long end);
bool range_trylock(struct range_lock *lock, unsigned long start, unsigned long end);
void range_unlock(struct range_lock *lock);

#define guard_range(start, end)                            \
	struct range_lock __range __cleanup(range_unlock); \
	range_lock(&__range, start, end)

/* ledger.c: reading needs no lock, and may be done in any context. */
unsigned int page_state(unsigned long address);
u32 page_note(unsigned long address);
/* Within a run: where the pages end that have the same note as its first. */
unsigned long end_of_note(unsigned long from, unsigned long to);

/* The first such page from `start` on, or `end`. */
unsigned long next_committed(unsigned long start, unsigned long end);
unsigned long next_uncommitted(unsigned long start, unsigned long end);

bool find_run(unsigned long *from, unsigned long *to, unsigned long end, unsigned int with,
	      unsigned int without);

/*
 * Sets [from, to) to each run of committed pages that have all of some flags and none of others. No
 * run is longer than BATCH_SIZE. The body may lower `to`.
 */
#define for_each_run(from, to, start, end, with, without) \
	for (to = (start); from = to, find_run(&from, &to, end, with, without);)

unsigned long pages_count(unsigned long start, unsigned long end, unsigned int with,
			  unsigned int without);

/* These two leave out pages that are not committed. One that stops being clean loses its note. */
void pages_mark(unsigned long start, unsigned long end, unsigned int set, unsigned int clear);
void pages_set_note(unsigned long start, unsigned long end, u32 note);

/* commit.c */

/*
 * Commits pages from `start` on, from `source` or as zeros, with these rights and flags. Returns
 * where it stopped for lack of budget, or `end`.
 */
unsigned long pages_commit(unsigned long start, unsigned long end, const void *source,
			   unsigned int state);
/* Gives those pages that are not pinned back to the host, and returns how many. */
unsigned long pages_release(unsigned long start, unsigned long end, unsigned int with,
			    unsigned int without);

/* Raise or lower the rights of pages to these. Pinned pages keep what a driver needs. */
void pages_grant(unsigned long start, unsigned long end, enum rights rights);
void pages_limit(unsigned long start, unsigned long end, enum rights rights);

bool is_all_zeros(const void *page);

/* evict.c */

/* Takes IS_LAZY from the pages that have been stored to. */
void pages_settle(unsigned long start, unsigned long end);
/* Releases the others, and returns how many. */
unsigned long pages_release_lazy(unsigned long start, unsigned long end);

/* pins.c: a pin is a reference by which a driver may use the page at any time. */
#define PIN_PATIENCE (2 * HZ)

int pin_page(unsigned long address, unsigned int gup_flags);
/* The first page whose pins need more than these rights, or `end`. */
unsigned long next_pinned_beyond(unsigned long start, unsigned long end, enum rights rights);

static inline unsigned long next_pinned(unsigned long start, unsigned long end)
{
	return next_pinned_beyond(start, end, RIGHTS_NONE);
}

static inline bool is_pinned(unsigned long address)
{
	return next_pinned(address, address + PAGE_SIZE) == address;
}

/* Sleeps for a moment. Fails with -EAGAIN after the deadline, or if the task is killed. */
int pause_for_pins(unsigned long deadline);
int wait_for_pins(unsigned long start, unsigned long end, enum rights rights);

/* budget.c */

/*
 * Sets aside up to this many pages, and one at least, for the current task's next commits. It may
 * kill a process for them, so the caller holds nothing but mmap_lock. Fails only for a dying task.
 */
int budget_reserve(unsigned long pages);
void budget_unreserve(void);
bool budget_is_tight(void);

/* shortage.c */

/* A call fails with ENOMEM, and would not with a larger --memory, or with more addresses. */
extern atomic_long_t memory_refusals, address_refusals;

/* Adds to what is done before a process is killed for memory. It may write files, and wait. */
void on_squeeze(void (*write_back)(void));

/* For a small allocation under a lock that a process needs in order to exit. */
#define GFP_RECORDS (GFP_NOIO | __GFP_MEMALLOC | __GFP_NOFAIL)

#endif
