// SPDX-License-Identifier: GPL-2.0
/* Where a file's shared pages are, and for how long. */
#include <linux/file.h>
#include <linux/mman.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>

#include "shared_file.h"

/* By the address of the mapping. The lock keeps a lookup and a creation together. */
static DEFINE_XARRAY(files);
static DEFINE_MUTEX(files_lock);

static unsigned long key_of(const struct address_space *mapping)
{
	return (unsigned long)mapping / L1_CACHE_BYTES;
}

struct shared_file *shared_file_find(struct address_space *mapping)
{
	struct shared_file *shared;

	rcu_read_lock();
	shared = xa_load(&files, key_of(mapping));
	if (shared && !refcount_inc_not_zero(&shared->references))
		shared = NULL;
	rcu_read_unlock();
	return shared;
}

struct shared_file *shared_file_next(unsigned long *position)
{
	struct shared_file *shared;

	guard(mutex)(&files_lock);
	shared = xa_find_after(&files, position, ULONG_MAX, XA_PRESENT);
	if (shared)
		refcount_inc(&shared->references);
	return shared;
}

static struct shared_file *find_or_create(struct address_space *mapping)
{
	struct shared_file *shared = shared_file_find(mapping), *fresh;

	if (shared)
		return shared;
	fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);
	if (!fresh)
		return NULL;
	fresh->mapping = mapping;
	refcount_set(&fresh->references, 1);
	mutex_init(&fresh->placing);
	mutex_init(&fresh->contents);
	mt_init_flags(&fresh->places, MT_FLAGS_LOCK_EXTERN);
	mt_set_external_lock(&fresh->places, &fresh->placing);

	guard(mutex)(&files_lock);
	shared = shared_file_find(mapping);
	if (shared || xa_insert(&files, key_of(mapping), fresh, GFP_NOFS)) {
		kfree(fresh);
		return shared;
	}
	ihold(mapping->host);
	set_bit(AS_LKL_SHARED, &mapping->flags);
	return fresh;
}

void shared_file_put(struct shared_file *shared)
{
	if (!refcount_dec_and_mutex_lock(&shared->references, &files_lock))
		return;
	clear_bit(AS_LKL_SHARED, &shared->mapping->flags);
	xa_erase(&files, key_of(shared->mapping));
	mutex_unlock(&files_lock);
	scoped_guard(mutex, &shared->placing) __mt_destroy(&shared->places);
	if (shared->writer) {
		mapping_unmap_writable(shared->mapping);
		fput(shared->writer);
	}
	iput(shared->mapping->host);
	kfree_rcu(shared, rcu);
}

/* Each mapping holds a reference. */
static struct shared_file *file_of(const struct vm_area_struct *vma)
{
	return xa_load(&files, key_of(vma->vm_file->f_mapping));
}

void shared_file_hold(struct vm_area_struct *vma)
{
	refcount_inc(&file_of(vma)->references);
}

void shared_file_drop(struct vm_area_struct *vma)
{
	shared_file_put(file_of(vma));
}

static void set_places(struct shared_file *shared, pgoff_t first, pgoff_t last, void *entry)
{
	MA_STATE(cursor, &shared->places, first, last);

	guard(mutex)(&shared->contents);
	mas_store_gfp(&cursor, entry, GFP_NOFS | __GFP_MEMALLOC | __GFP_NOFAIL);
}

/* The address of page `first` that all pages up to `last` agree on, 0 if any, or -ENODEV if none.
 */
static unsigned long agreed_address(struct shared_file *shared, pgoff_t first, pgoff_t last)
{
	MA_STATE(cursor, &shared->places, first, first);
	void *entry, *agreed = NULL;

	mas_for_each(&cursor, entry, last) {
		if (agreed && entry != agreed)
			return -ENODEV;
		agreed = entry;
	}
	return agreed ? place_address(agreed, first) : 0;
}

/* Makes the process a user of each page that it does not map yet, or of none. */
static bool join_pages(struct shared_file *shared, struct mm_struct *mm, pgoff_t first,
		       unsigned long start, unsigned long size)
{
	unsigned long end = start + size, from, to, done;

	for (done = start; done < end; done = to) {
		pgoff_t index = first + PHYS_PFN(done - start);
		MA_STATE(cursor, &shared->places, index, index);
		bool placed = mas_walk(&cursor);

		to = done + PFN_PHYS(min(cursor.last - index, PHYS_PFN(end - done) - 1) + 1);
		if (placed)
			space_join(done, to);
		else if (!space_claim_free(SPACE_SHARED, done, to))
			break;
	}
	if (done != end) {
		/* Only what we claimed just now loses its last user, and has no pages. */
		space_leave(NULL, start, done, NULL);
		return false;
	}
	for (from = start; from < end; from = to) {
		struct vm_area_struct *own = find_vma_intersection(mm, from, end);

		to = own ? min(end, own->vm_end) : end;
		if (own)
			space_leave(NULL, max(from, own->vm_start), to, NULL);
	}
	return true;
}

static unsigned long place(struct shared_file *shared, struct vm_area_struct *vma,
			   unsigned long wanted, unsigned long size, unsigned long flags)
{
	pgoff_t first = vma->vm_pgoff, last = first + PHYS_PFN(size) - 1;
	unsigned long address = agreed_address(shared, first, last);

	if (address) {
		if (IS_ERR_VALUE(address) || (flags & ANY_FIXED && wanted != address) ||
		    !space_contains(address, address + size) ||
		    !join_pages(shared, vma->vm_mm, first, address, size))
			return -ENODEV;
		return address;
	}
	if (flags & ANY_FIXED)
		return space_claim_free(SPACE_SHARED, wanted, wanted + size) ? wanted : -ENOMEM;
	/* Next to the part before it, so that a later mapping can cover both. */
	address = first ? agreed_address(shared, first - 1, first - 1) : 0;
	if (address &&
	    space_claim_free(SPACE_SHARED, address + PAGE_SIZE, address + PAGE_SIZE + size))
		return address + PAGE_SIZE;
	return space_allocate(SPACE_SHARED, size, flags & MAP_32BIT ? PLACE_32BIT : PLACE_TO_GROW) ?:
		       -ENOMEM;
}

/* Fails for a file that has been sealed, and keeps any other from that. */
static int admit_writer(struct shared_file *shared, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED) || shared->writer)
		return 0;
	if (mapping_map_writable(shared->mapping))
		return -EPERM;
	shared->page_mkwrite = vma->vm_ops ? vma->vm_ops->page_mkwrite : NULL;
	/* Pairs with shared_file_flush(). */
	smp_store_release(&shared->writer, get_file(vma->vm_file));
	return 0;
}

/*
 * Gives a new mapping its address and a reference. The process may have some of those pages mapped
 * already. With MAP_FIXED it has none: the caller has cleared the range.
 */
unsigned long shared_file_place(struct vm_area_struct *vma, unsigned long wanted,
				unsigned long size, unsigned long flags)
{
	struct shared_file *shared = find_or_create(vma->vm_file->f_mapping);
	unsigned long address;

	if (!shared)
		return -ENOMEM;
	mutex_lock(&shared->placing);
	address = (long)admit_writer(shared, vma) ?: place(shared, vma, wanted, size, flags);
	if (!IS_ERR_VALUE(address))
		set_places(shared, vma->vm_pgoff, vma->vm_pgoff + PHYS_PFN(size) - 1,
			   place_entry(address, vma->vm_pgoff));
	mutex_unlock(&shared->placing);
	if (IS_ERR_VALUE(address))
		shared_file_put(shared);
	return address;
}

void shared_file_leave(struct vm_area_struct *vma)
{
	guard(mutex)(&file_of(vma)->placing);
	space_leave(NULL, vma->vm_start, vma->vm_end, vma);
}

/* These pages of a mapping are about to go. */
void shared_file_retire(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	pgoff_t first = linear_page_index(vma, start), last = linear_page_index(vma, end - 1);
	struct shared_file *shared = file_of(vma);

	shared_file_flush(shared, first, last);
	set_places(shared, first, last, NULL);
}

/*
 * A hole in a file that lives in memory needs no page in the cache until it is read. But where the
 * file system may fill up before the memory does, a store needs its room now, or would be lost.
 */
static bool may_stay_a_hole(struct address_space *mapping)
{
	const struct shmem_sb_info *tmpfs = mapping->host->i_sb->s_fs_info;

	if (!shmem_mapping(mapping))
		return !mapping_can_writeback(mapping);
	return !tmpfs->max_blocks || tmpfs->max_blocks >= totalram_pages();
}

/* Fills `buffer` from the page cache for as long as that has the pages. Returns how many. */
static unsigned long gather(struct address_space *mapping, pgoff_t first, unsigned long count,
			    void *buffer)
{
	loff_t file_size = i_size_read(mapping->host);
	unsigned long done;

	for (done = 0; done < count && PFN_PHYS(first + done) < file_size; done++) {
		struct folio *folio = filemap_get_folio(mapping, first + done);
		size_t size = min_t(loff_t, PAGE_SIZE, file_size - PFN_PHYS(first + done));
		void *page = buffer + PFN_PHYS(done);
		bool usable;

		if (IS_ERR(folio)) {
			usable = may_stay_a_hole(mapping);
			size = 0;
		} else {
			usable = folio_test_uptodate(folio);
			memcpy(page, page_address(folio_file_page(folio, first + done)), size);
			folio_put(folio);
		}
		if (!usable)
			break;
		memset(page + size, 0, PAGE_SIZE - size);
	}
	return done;
}

/* Only the first page must succeed. */
static int prepare_tmpfs_pages(struct address_space *mapping, pgoff_t first, unsigned long count)
{
	for (pgoff_t index = first; index < first + count; index++) {
		bool needed = index == first || !may_stay_a_hole(mapping);
		struct folio *folio;
		int error = shmem_get_folio(mapping->host, index, 0, &folio,
					    needed ? SGP_CACHE : SGP_NOALLOC);

		if (error)
			return index > first ? 0 : error == -ENOMEM ? -ENOMEM : -EFAULT;
		folio_unlock(folio);
		folio_put(folio);
	}
	return 0;
}

static int read_into_cache(struct file *file, pgoff_t first, unsigned long count)
{
	struct address_space *mapping = file->f_mapping;
	struct folio *folio;

	if (PFN_PHYS(first) >= i_size_read(mapping->host))
		return -EFAULT;
	if (shmem_mapping(mapping))
		return prepare_tmpfs_pages(mapping, first, count);
	if (mapping_can_writeback(mapping))
		page_cache_sync_readahead(mapping, &file->f_ra, file, first, count);
	filemap_invalidate_lock_shared(mapping);
	folio = read_mapping_folio(mapping, first, file);
	filemap_invalidate_unlock_shared(mapping);
	if (IS_ERR(folio))
		return PTR_ERR(folio) == -ENOMEM ? -ENOMEM : -EFAULT;
	folio_put(folio);
	return 0;
}

/* Commits some pages from `start` on, or brings that closer. A write comes wholly before or after.
 */
int shared_file_commit(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		       void *buffer)
{
	unsigned long charged = PHYS_PFN(end - start), wanted, done;
	struct shared_file *shared = file_of(vma);
	pgoff_t first = linear_page_index(vma, start);

	if (budget_charge(charged))
		return -ENOMEM;
	mutex_lock(&shared->contents);
	wanted = PHYS_PFN(next_committed(start, end) - start);
	done = gather(shared->mapping, first, wanted, buffer);
	pages_commit_copy(start, done, buffer, PAGES_ALL);
	mutex_unlock(&shared->contents);
	budget_refund(charged - done);
	return done || !wanted ? 0 : read_into_cache(vma->vm_file, first, wanted);
}
