/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records of patches, and their trampolines. They belong to a file's code at one address, and
 * not to a process: patched pages pass to forked children, and to the program's next run.
 *
 * A record does not say that its patch is in place. A page loses its patches when it is evicted,
 * and another process may have other code at the same address. Only the bytes can tell.
 */
#ifndef _LKL_PATCH_RECORDS_H
#define _LKL_PATCH_RECORDS_H

#include <linux/hashtable.h>
#include <linux/mm_types.h>

#include "patch_window.h"

/* No window starts or ends further from its site. */
#define WINDOW_REACH 32
#define MAX_AREAS 16

struct patch {
	struct patch_window window;
	unsigned long trampoline; /* 0 for a site that keeps trapping */
	u8 original[WINDOW_REACH]; /* of the whole window */
	u8 jump[JUMP_SIZE];
	u8 choice; /* the window's index among those of the site */
	bool is_last_resort; /* it is the last, and a miss costs no more than no patch would */
	bool is_retired; /* it is not put in place again, though a relative may still have it */
	bool is_changing; /* its bytes are being written */
	unsigned int misses;
	unsigned long first_miss_time;
	struct hlist_node by_site, by_trampoline;
	struct list_head link;
	struct rcu_head rcu;
};

/* It lasts as long as its view (mm/files/files.h), as do its patches and trampolines. */
struct patched_code {
	/* Held, within mmap_lock, to change what follows and to write a patch. */
	struct mutex lock;
	struct list_head patches;
	unsigned int patch_count, area_count;
	struct trampoline_area *areas[MAX_AREAS];
};

/* For a private mapping of a file. NULL if it has none yet, or without memory to `create` it. */
struct patched_code *patched_code_of(struct vm_area_struct *vma, bool create);
void free_patched_code(void *code);

/* A trampoline's room, or 0. */
unsigned long place_trampoline(struct patched_code *code, const struct patch_window *window);
/* NULL beyond the limit. The caller fills it in, and then adds it. */
struct patch *new_patch(struct patched_code *code);
void add_patch(struct patched_code *code, struct patch *patch);

/* These two need no lock, and find the patches of all processes. */
extern DECLARE_HASHTABLE(patches_by_site, 11);

#define for_each_patch_in_bucket(patch, site) \
	hash_for_each_possible_rcu_notrace(patches_by_site, patch, by_site, (site) / WINDOW_REACH)

struct patch *patch_with_trampoline_at(unsigned long address);

#endif
