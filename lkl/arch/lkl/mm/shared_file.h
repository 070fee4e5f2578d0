/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file's shared pages. A page has only one address, so all processes map a part of a file at the
 * same place. What is there is a second copy beside the page cache, which coherence.c keeps equal.
 *
 * Locks nest as: placing, the mapping's invalidate_lock, a folio, contents.
 */
#ifndef LKL_MM_SHARED_FILE_H
#define LKL_MM_SHARED_FILE_H

#include <linux/backing-dev.h>
#include <linux/maple_tree.h>
#include <linux/pagemap.h>
#include <asm/shared_file.h>

#include "internal.h"

struct shared_file {
	struct address_space *mapping;
	refcount_t references;
	/* Held to give pages an address or to take it away. */
	struct mutex placing;
	/* Held to change `places`, and for the kernel to fill, read or write the pages. */
	struct mutex contents;
	/*
	 * By page of the file: the number of its page in the enclave, less that of its own. Either
	 * lock is enough to read it, but lockdep knows only of `placing`.
	 */
	struct maple_tree places;
	/* Of a mapping that could be written, if there has been one. */
	struct file *writer;
	vm_fault_t (*page_mkwrite)(struct vm_fault *fault);
	struct rcu_head rcu;
};

/* Entries of `places` have 63 bits, of which addresses need only the lower 52. */
#define place_entry(address, index) xa_mk_value((PHYS_PFN(address) - (index)) & LONG_MAX)
#define place_address(entry, index) ((unsigned long)PFN_PHYS(xa_to_value(entry) + (index)))

struct shared_file *shared_file_find(struct address_space *mapping);
struct shared_file *shared_file_next(unsigned long *position);
void shared_file_put(struct shared_file *shared);
void shared_file_flush(struct shared_file *shared, pgoff_t first, pgoff_t last);

#endif
