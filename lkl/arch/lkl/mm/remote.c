// SPDX-License-Identifier: GPL-2.0
/* Reaching another process's memory, for /proc and ptrace. That takes its turn. */
#include <linux/sched/mm.h>
#include <linux/uaccess.h>

#include "internal.h"

int access_remote_vm(struct mm_struct *mm, unsigned long address, void *buffer, int size,
		     unsigned int gup_flags)
{
	bool write = gup_flags & FOLL_WRITE;
	vm_flags_t needed = write ? VM_WRITE : VM_READ;
	int done = 0;

	if (mmap_read_lock_killable(mm))
		return 0;
	if (lkl_hold_turn(mm))
		goto unlock;
	while (done < size) {
		unsigned long at = address + done;
		int piece = min_t(unsigned long, size - done, PAGE_SIZE - offset_in_page(at));
		struct vm_area_struct *vma = vma_lookup(mm, at);

		if (!vma || !(vma->vm_flags & needed) || lkl_populate(vma, at, at + piece))
			break;
		memcpy(write ? (void *)at : buffer + done, write ? buffer + done : (void *)at,
		       piece);
		done += piece;
	}
	lkl_release_turn(mm);
unlock:
	mmap_read_unlock(mm);
	return done;
}

int access_process_vm(struct task_struct *task, unsigned long address, void *buffer, int size,
		      unsigned int gup_flags)
{
	struct mm_struct *mm = get_task_mm(task);

	if (!mm)
		return 0;
	size = access_remote_vm(mm, address, buffer, size, gup_flags);
	mmput(mm);
	return size;
}
