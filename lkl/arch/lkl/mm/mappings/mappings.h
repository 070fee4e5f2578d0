/* SPDX-License-Identifier: GPL-2.0 */
/* Who has which addresses of the enclave's one range, and what each process has mapped there. */
#ifndef LKL_MM_MAPPINGS_H
#define LKL_MM_MAPPINGS_H

#include <linux/mman.h>

#include "../pages/pages.h"

/* A direct mapping shows the program memory of the kernel's, at the address that it already has. */
static inline bool is_direct(const struct vm_area_struct *vma)
{
	return is_kernel_ram(vma->vm_start);
}

/* The pages of such a mapping, direct ones included, stay in place for all who map them. */
static inline bool is_shared(const struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_MAYSHARE;
}

static inline bool is_shared_file(const struct vm_area_struct *vma)
{
	return is_shared(vma) && vma->vm_file && !is_direct(vma);
}

static inline enum rights rights_for(vm_flags_t flags)
{
	return flags & VM_WRITE	       ? RIGHTS_WRITE :
	       flags & VM_ACCESS_FLAGS ? RIGHTS_READ :
					 RIGHTS_NONE;
}

static inline enum rights rights_of(const struct vm_area_struct *vma)
{
	return rights_for(vma->vm_flags);
}

/* A private mapping of a file, which the program runs and cannot change without asking. */
static inline bool is_code(const struct vm_area_struct *vma)
{
	return vma->vm_file && (vma->vm_flags & (VM_EXEC | VM_WRITE | VM_MAYSHARE)) == VM_EXEC;
}

/* The flag that each page of the mapping is to have. */
static inline unsigned int lock_flag_of(const struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_LOCKED ? IS_LOCKED : 0;
}

/* owner.c */

/*
 * Addresses that are in use have an owner. That of private mappings is a family: all processes
 * whose private mappings overlap, and so most often one. Its lock guards the private pages of its
 * members, and is held, with mmap_lock, to change their mappings. So either is enough to read
 * those.
 */
struct lkl_owner {
	struct mutex lock;
	refcount_t references;
	struct rcu_head rcu;
} __aligned(64);

/* Of shared mappings; of the kernel's code; of unmapped pages that a device still refers to. */
extern struct lkl_owner shared_owner, code_owner, quarantine_owner;

/* For one that starts a block from kmalloc(). */
void owner_init(struct lkl_owner *owner);
void owner_put(struct lkl_owner *owner);

void lock_owner(struct mm_struct *mm);
void unlock_owner(struct mm_struct *mm);
DEFINE_GUARD(owner, struct mm_struct *, lock_owner(_T), unlock_owner(_T))

static inline struct lkl_owner *owner_of(const struct vm_area_struct *vma)
{
	return is_shared(vma) ? &shared_owner : vma->vm_mm->context.owner;
}

/* The first mapping that reaches into the range. For a caller who may lack that mmap_lock. */
static inline struct vm_area_struct *vma_within(struct mm_struct *mm, unsigned long start,
						unsigned long end)
{
	return start < end ? mt_find(&mm->mm_mt, &start, end - 1) : NULL;
}

static inline struct vm_area_struct *vma_at(struct mm_struct *mm, unsigned long address)
{
	return mtree_load(&mm->mm_mt, address);
}

/* The body may split its mapping, but not free it. */
#define for_each_mapping(vma, mm, start, end) \
	for (vma = vma_within(mm, start, end); vma; vma = vma_within(mm, vma->vm_end, end))

/* space.c: a user is a process that maps an address. A family's lock is held to change its own. */

bool space_contains(unsigned long start, unsigned long end);

/* The users at `start`. Lowers *end, so that all addresses before it have the very same ones. */
unsigned long space_users(unsigned long start, unsigned long *end, struct lkl_owner **owner);
bool space_is_exclusive(unsigned long start, unsigned long end);

bool space_claim_free(struct lkl_owner *owner, unsigned long start, unsigned long end);
/*
 * Adds a user even where the family has one. Fails with -EAGAIN and a reference to another family
 * that is in the way, or with -ENOMEM if that is no family.
 */
int space_claim(struct lkl_owner *owner, unsigned long start, unsigned long end,
		struct lkl_owner **rival);
/* These two are for addresses that have a user. */
void space_join(unsigned long start, unsigned long end);
void space_hand_over(unsigned long start, unsigned long end, struct lkl_owner *owner);

/*
 * Takes a user from the addresses from `start` on, and lowers *end to where it stopped. If that is
 * their last, it returns true instead. Then the caller sees to the pages, and calls space_free().
 */
bool space_leave(unsigned long start, unsigned long *end);
void space_free(unsigned long start, unsigned long end);

/* For placement.c, which searches and takes in one step. */
extern struct mutex space_lock;
unsigned long space_lowest_gap(unsigned long low, unsigned long high, unsigned long size);
unsigned long space_highest_gap(unsigned long low, unsigned long high, unsigned long size);
bool space_is_free(unsigned long start, unsigned long end);
unsigned long space_take(struct lkl_owner *owner, unsigned long start, unsigned long size);

/* placement.c: these claim addresses, and return 0 if there are none. */

enum placement {
	PLACE_MEMORY,
	PLACE_FILE,
	PLACE_STACK,
	PLACE_RESERVATION,
	PLACE_32BIT,
	/* These two get room to grow. */
	PLACE_HEAP,
	PLACE_SHARED_FILE,
};

unsigned long place(struct lkl_owner *owner, enum placement placement, unsigned long size,
		    unsigned long alignment);
/* For a part of a file. There is room for the `offset` bytes before it too, if that can be had. */
unsigned long place_shared_file(unsigned long offset, unsigned long size);
unsigned long place_at_hint(struct vm_area_struct *vma, unsigned long hint, unsigned long size);
/* Within 1 GiB of `near`. */
unsigned long place_code(unsigned long near, unsigned long size);

/* reuse.c: for addresses that only the caller has. They lock the range themselves. */

/* With `may_close`, the program is to fault if it touches them, as far as that is cheap. */
void keep_pages(unsigned long start, unsigned long end, bool may_close);
/* Makes zeros of the pages that were kept where a new mapping is. */
void reuse_as_zeros(unsigned long start, unsigned long end, enum rights rights);
/* For a new mapping that has no use for them. */
void release_kept(unsigned long start, unsigned long end);
/* Makes zeros of pages that stay mapped, and that may go back to the host if they stay unused. */
void discard_as_zeros(unsigned long start, unsigned long end, enum rights rights);
/* Removes the last user, or another. */
void leave_addresses(unsigned long start, unsigned long end, bool may_close);

/* vma.c: mmap_lock is held for writing. */

/* What a mapping of a file holds a reference to. */
struct backing {
	atomic_t mappings;
	/* The size of those in a tree that may write to the file. */
	atomic_long_t writing_pages;
	void (*put)(struct backing *backing);
};

/* Linux's own use of this field is not built. */
#define backing_of(vma) (*(struct backing **)&(vma)->vm_region)

bool is_mapped(struct mm_struct *mm, unsigned long start, unsigned long end);
void destroy_vma(struct vm_area_struct *vma);
struct vm_area_struct *duplicate_vma(struct vm_area_struct *vma);

/* The owner's lock is held for these four. */
void store_vma(struct vm_area_struct *vma);
void erase_vma(struct vm_area_struct *vma);
void grow_vma(struct vm_area_struct *vma, unsigned long end);
void change_vma_flags(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear);

/* And not for these two. */
void merge_vmas(struct mm_struct *mm, unsigned long start, unsigned long end);
int split_vmas(struct mm_struct *mm, unsigned long start, unsigned long end);

/* aliases.c: a process that maps a file's page again gets the same address, and one mapping. */
void alias_init(struct vm_area_struct *vma);
void alias_add(struct vm_area_struct *old, struct vm_area_struct *new);
bool has_aliases(const struct vm_area_struct *vma);
/* Whether an munmap() of the range, at whose ends mappings are split, means one that may write. */
bool means_writing_alias(struct mm_struct *mm, unsigned long start, unsigned long end);
void alias_remove(struct vm_area_struct *vma, bool may_write);

/* stack.c: the first stack is mapped whole, but exists only from its floor up. */

/* Its lowest bytes are never touched, so that a large frame does not reach the next mapping. */
#define STACK_GUARD SZ_1M
#define MIN_STACK SZ_128K

static inline unsigned long visible_start(const struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_GROWSDOWN))
		return vma->vm_start;
	return clamp(READ_ONCE(vma->vm_mm->context.stack_floor), vma->vm_start, vma->vm_end);
}

/* How large a stack with this limit may ever get. If `is_generous`, it can grow to a higher one. */
unsigned long stack_room(unsigned long limit, bool is_generous);
/* False if the address is below the floor, and the limit does not let the stack grow that far. */
bool stack_reaches(struct vm_area_struct *vma, unsigned long address);

/* usage.c: a process's count of its private pages, which eviction leaves too high for a while. */

static inline void count_pages(struct mm_struct *mm, long pages)
{
	add_mm_counter(mm, MM_ANONPAGES, pages);
}

/* For pages that are about to go. */
void uncount_range(struct mm_struct *mm, unsigned long start, unsigned long end);
/* These hold mmap_lock, and do not sleep. */
void recount_pages(struct mm_struct *mm);
void recount_pages_if_due(struct mm_struct *mm);

/* lent.c: the vDSO is in the kernel's image, and in no process's tree. */
unsigned long vdso_start(void);
unsigned long vdso_end(void);

/* watchers.c: these call the hooks of every struct lkl_code_watcher. */
void watchers_restore(struct vm_area_struct *vma, unsigned long start, unsigned long end);
void watchers_forget(struct vm_area_struct *vma, unsigned long start, unsigned long end);
void watchers_conceal(struct vm_area_struct *vma, unsigned long address, u8 *page);
void watchers_fork(struct mm_struct *parent, struct mm_struct *child);
void watchers_free_records(void *records);

#endif
