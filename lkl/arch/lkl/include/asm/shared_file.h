/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks that keep a file and its shared mappings the same. Ranges are in bytes, ends included. */
#ifndef _ASM_LKL_SHARED_FILE_H
#define _ASM_LKL_SHARED_FILE_H

#include <linux/fs.h>

/* In address_space.flags: some process has a shared mapping. */
#define AS_LKL_SHARED 48

void __lkl_shared_flush(struct address_space *mapping, loff_t start, loff_t last);
void __lkl_shared_reload(struct address_space *mapping, loff_t start, loff_t last);
void __lkl_shared_store(struct address_space *mapping, loff_t start, loff_t last, const void *data);

#define lkl_has_shared(mapping) unlikely(test_bit(AS_LKL_SHARED, &(mapping)->flags))

/* Before the file is read or synced: brings in what programs stored in their mappings. */
static inline void lkl_shared_flush(struct address_space *mapping, loff_t start, loff_t last)
{
	if (lkl_has_shared(mapping))
		__lkl_shared_flush(mapping, start, last);
}

void lkl_shared_flush_all(void);

/* After the file has changed behind the page cache. */
static inline void lkl_shared_reload(struct address_space *mapping, loff_t start, loff_t last)
{
	if (lkl_has_shared(mapping))
		__lkl_shared_reload(mapping, start, last);
}

/* After `data` went into a folio that is still locked, or with NULL, after a truncation. */
static inline void lkl_shared_store(struct address_space *mapping, loff_t start, loff_t last,
				    const void *data)
{
	if (lkl_has_shared(mapping))
		__lkl_shared_store(mapping, start, last, data);
}

#endif
