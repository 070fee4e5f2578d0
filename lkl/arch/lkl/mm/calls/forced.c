// SPDX-License-Identifier: GPL-2.0
/* A debugger's stores to a private mapping that the program itself cannot write to. */
#include "calls.h"

/* As if the process had called mprotect() twice. Without `data` it only gets a page of its own. */
static bool store_while_writable(struct vm_area_struct *vma, unsigned long address,
				 const void *data, size_t size)
{
	vm_flags_t access = vma->vm_flags & VM_ACCESS_FLAGS;
	bool is_done;

	if (set_protection(vma, access | VM_WRITE))
		return false;
	is_done = data ? store_in_page(vma, address, data, size) :
			 !lkl_populate(vma, address, address + size, true);
	/* The debugger is being killed. The next change of protection makes up for the rest. */
	if (set_protection(vma, access)) {
		guard(owner)(vma->vm_mm);
		change_vma_flags(vma, access, VM_ACCESS_FLAGS);
	}
	return is_done;
}

bool force_store(struct mm_struct *mm, unsigned long address, const void *data, size_t size)
{
	struct vm_area_struct *vma;
	bool is_done = false;

	if (mmap_write_lock_killable(mm))
		return false;
	vma = vma_at(mm, address);
	/* The page comes first, so that no relative can patch it again. */
	if (vma && !is_shared(vma) && rights_of(vma) && vma->vm_flags & VM_MAYWRITE &&
	    (!is_code(vma) || store_while_writable(vma, address, NULL, size))) {
		watchers_restore(vma, address, address + size);
		is_done = store_while_writable(vma, address, data, size);
	}
	mmap_write_unlock(mm);
	return is_done;
}
