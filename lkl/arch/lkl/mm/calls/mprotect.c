// SPDX-License-Identifier: GPL-2.0
/* mprotect(). */
#include <linux/syscalls.h>

#include "calls.h"

/* Another process that shares the pages gets its rights back by a fault, and so do we. */
static void protect_shared(struct vm_area_struct *vma)
{
	if (is_shared_file(vma)) {
		shared_file_limit(vma, vma->vm_start, vma->vm_end, rights_of(vma));
	} else if (!is_direct(vma)) {
		guard_range(vma->vm_start, vma->vm_end);
		pages_limit(vma->vm_start, vma->vm_end, rights_of(vma));
		pages_grant(vma->vm_start, vma->vm_end, rights_of(vma));
	}
}

int set_protection(struct vm_area_struct *vma, vm_flags_t access)
{
	struct mm_struct *mm = vma->vm_mm;

	if (is_shared(vma)) {
		scoped_guard(owner, mm)
			change_vma_flags(vma, access, VM_ACCESS_FLAGS);
		protect_shared(vma);
		return 0;
	}
	if (lock_turn(mm))
		return -EINTR;
	change_vma_flags(vma, access, VM_ACCESS_FLAGS);
	private_protect(vma);
	unlock_owner(mm);
	return 0;
}

static int protect(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		   unsigned long access)
{
	int error = 0;

	/* Each VM_MAY flag is four bits above the one that it allows. */
	if (access & ~(vma->vm_flags >> 4))
		return -EACCES;
	if (access == (vma->vm_flags & VM_ACCESS_FLAGS))
		return 0;
	/* A pinned page would keep the rights that its driver needs. */
	if (rights_for(access) < rights_of(vma) && !is_direct(vma) && !enclave_is_sgx1())
		error = wait_for_pins(start, end, rights_for(access));
	error = error ?: sgx1_fill(vma, start, end, access);
	if (error)
		return error;
	vma = isolate(vma, start, end);
	if (!vma)
		return -ENOMEM;
	watchers_restore(vma, start, end);
	watchers_forget(vma, start, end);
	return set_protection(vma, access);
}

SYSCALL_DEFINE3(mprotect, unsigned long, start, size_t, size, unsigned long, prot)
{
	if (prot & ~(PROT_READ | PROT_WRITE | PROT_EXEC | PROT_SEM | PROT_GROWSDOWN))
		return -EINVAL;
	return change_mappings(start, size, protect, calc_vm_prot_bits(prot, 0));
}
