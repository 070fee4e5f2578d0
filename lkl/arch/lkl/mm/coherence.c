// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a file's shared pages and its page cache the same. A change to the file is copied to the
 * pages at once. Stores into the pages leave no trace, so they are found by comparing, before the
 * file is read or synced and when its pages go.
 */
#include <linux/shmem_fs.h>

#include "shared_file.h"

/* The address of the first committed page in [*index, last], or 0. Needs `contents`. */
static unsigned long find_committed(struct shared_file *shared, pgoff_t *index, pgoff_t last)
{
	MA_STATE(cursor, &shared->places, *index, *index);
	void *entry;

	if (*index > last)
		return 0;
	guard(rcu)();
	mas_for_each(&cursor, entry, last) {
		pgoff_t first = max(*index, cursor.index);
		unsigned long start = place_address(entry, first);
		unsigned long end = place_address(entry, min(last, cursor.last) + 1);
		unsigned long address = next_committed(start, end);

		if (address < end) {
			*index = first + PHYS_PFN(address - start);
			return address;
		}
	}
	return 0;
}

static bool next_page(struct shared_file *shared, pgoff_t *index, pgoff_t last)
{
	guard(mutex)(&shared->contents);
	return find_committed(shared, index, last);
}

/* How many bytes of a page are within the file. */
static size_t bytes_in_file(struct shared_file *shared, pgoff_t index)
{
	return clamp_t(loff_t, i_size_read(shared->mapping->host) - PFN_PHYS(index), 0, PAGE_SIZE);
}

/* Locked and up to date, or NULL where there is nothing but zeros. */
static struct folio *lock_folio(struct shared_file *shared, pgoff_t index, bool create)
{
	struct address_space *mapping = shared->mapping;
	struct folio *folio;

	if (shmem_mapping(mapping)) {
		int error = shmem_get_folio(mapping->host, index, 0, &folio,
					    create ? SGP_CACHE : SGP_READ);

		/* EINVAL is its word for the end of the file. */
		return !error ? folio : error == -EINVAL ? NULL : ERR_PTR(error);
	}
	for (;;) {
		if (!bytes_in_file(shared, index) ||
		    (!create && !mapping_can_writeback(mapping) &&
		     !filemap_range_has_page(mapping, PFN_PHYS(index), PFN_PHYS(index))))
			return NULL;
		filemap_invalidate_lock_shared(mapping);
		folio = read_mapping_folio(mapping, index, NULL);
		filemap_invalidate_unlock_shared(mapping);
		if (IS_ERR(folio))
			return folio;
		folio_lock(folio);
		if (folio->mapping == mapping)
			return folio;
		folio_unlock(folio);
		folio_put(folio);
	}
}

static void release_folio(struct folio *folio)
{
	if (folio) {
		folio_unlock(folio);
		folio_put(folio);
	}
}

static void *data_of(struct folio *folio, pgoff_t index)
{
	return folio ? page_address(folio_file_page(folio, index)) : empty_zero_page;
}

static bool differs(struct shared_file *shared, pgoff_t index, struct folio *folio)
{
	const u64 *cached = data_of(folio, index), *page;
	size_t size = bytes_in_file(shared, index), words = size / sizeof(u64);
	u64 difference = 0;

	guard(mutex)(&shared->contents);
	page = (const u64 *)find_committed(shared, &index, index);
	if (!page)
		return false;
	for (size_t i = 0; i < words; i++)
		difference |= page[i] ^ cached[i];
	return difference || memcmp(page + words, cached + words, size % sizeof(u64));
}

/* Tells the file system, as a write fault would. Takes a locked folio, and leaves it so. */
static int make_writable(struct shared_file *shared, pgoff_t index, struct folio *folio)
{
	struct vm_area_struct vma = { .vm_file = shared->writer };
	struct vm_fault fault = {
		.vma = &vma,
		.pgoff = index,
		.page = folio_file_page(folio, index),
		.flags = FAULT_FLAG_WRITE | FAULT_FLAG_MKWRITE,
	};
	vm_fault_t result;

	if (!shared->page_mkwrite)
		return 0;
	folio_unlock(folio);
	result = shared->page_mkwrite(&fault);
	if (!(result & VM_FAULT_LOCKED))
		folio_lock(folio);
	if (result & VM_FAULT_ERROR)
		return result & VM_FAULT_OOM ? -ENOMEM : -EIO;
	return result & VM_FAULT_NOPAGE || folio->mapping != shared->mapping ? -EAGAIN : 0;
}

static int flush_page(struct shared_file *shared, pgoff_t index)
{
	struct folio *folio = lock_folio(shared, index, false);
	unsigned long page;
	int error;

	if (!folio && differs(shared, index, NULL))
		folio = lock_folio(shared, index, true);
	if (IS_ERR_OR_NULL(folio))
		return PTR_ERR_OR_ZERO(folio);
	if (!differs(shared, index, folio)) {
		release_folio(folio);
		return 0;
	}
	error = make_writable(shared, index, folio);
	if (!error) {
		mutex_lock(&shared->contents);
		page = find_committed(shared, &index, index);
		if (page)
			memcpy(data_of(folio, index), (void *)page, bytes_in_file(shared, index));
		mutex_unlock(&shared->contents);
		folio_mark_dirty(folio);
	}
	release_folio(folio);
	balance_dirty_pages_ratelimited(shared->mapping);
	return error;
}

/* An error waits in the file for the next fsync(), as that of any writeback does. */
void shared_file_flush(struct shared_file *shared, pgoff_t first, pgoff_t last)
{
	int error;

	if (!smp_load_acquire(&shared->writer))
		return;
	for (pgoff_t index = first; next_page(shared, &index, last); index++) {
		while ((error = flush_page(shared, index)) == -EAGAIN)
			cond_resched();
		mapping_set_error(shared->mapping, error);
		cond_resched();
	}
}

void __lkl_shared_flush(struct address_space *mapping, loff_t start, loff_t last)
{
	struct shared_file *shared = start <= last ? shared_file_find(mapping) : NULL;

	if (shared) {
		shared_file_flush(shared, PHYS_PFN(start), PHYS_PFN(last));
		shared_file_put(shared);
	}
}

void lkl_shared_flush_all(void)
{
	struct shared_file *shared;
	unsigned long position = 0;

	while ((shared = shared_file_next(&position))) {
		if (mapping_can_writeback(shared->mapping))
			shared_file_flush(shared, 0, PHYS_PFN(LLONG_MAX));
		shared_file_put(shared);
	}
}

/* Only these bytes: a program may be storing to the others. */
static void store_bytes(struct shared_file *shared, loff_t start, loff_t last, const void *data)
{
	unsigned long page;

	guard(mutex)(&shared->contents);
	for (pgoff_t index = PHYS_PFN(start);
	     (page = find_committed(shared, &index, PHYS_PFN(last))); index++) {
		loff_t from = max_t(loff_t, start, PFN_PHYS(index));
		size_t size = min_t(loff_t, last, PFN_PHYS(index) + PAGE_SIZE - 1) - from + 1;
		void *to = (void *)page + offset_in_page(from);

		if (data)
			memcpy(to, data + (from - start), size);
		else
			memset(to, 0, size);
	}
}

void __lkl_shared_store(struct address_space *mapping, loff_t start, loff_t last, const void *data)
{
	struct shared_file *shared = start <= last ? shared_file_find(mapping) : NULL;

	if (shared) {
		store_bytes(shared, start, last, data);
		shared_file_put(shared);
	}
}

void __lkl_shared_reload(struct address_space *mapping, loff_t start, loff_t last)
{
	struct shared_file *shared = shared_file_find(mapping);

	if (!shared)
		return;
	for (pgoff_t index = PHYS_PFN(start); next_page(shared, &index, PHYS_PFN(last)); index++) {
		struct folio *folio = lock_folio(shared, index, false);
		loff_t from = max_t(loff_t, start, PFN_PHYS(index));

		if (IS_ERR(folio)) {
			mapping_set_error(mapping, PTR_ERR(folio));
			continue;
		}
		store_bytes(shared, from, min_t(loff_t, last, PFN_PHYS(index) + PAGE_SIZE - 1),
			    data_of(folio, index) + offset_in_page(from));
		release_folio(folio);
		cond_resched();
	}
	shared_file_put(shared);
}
