// SPDX-License-Identifier: GPL-2.0
/* Reaching another process's memory, for /proc, ptrace and process_vm_readv(). */
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "calls.h"

/* Only a store takes the process's turn. */
bool store_in_page(struct vm_area_struct *vma, unsigned long address, const void *data, size_t size)
{
	struct page *pinned;

	if (lkl_get_user_page(vma, address, 1, FOLL_GET | FOLL_WRITE, &pinned))
		return false;
	memcpy((void *)address, data, size);
	put_page(pinned);
	return true;
}

static bool load(struct vm_area_struct *vma, unsigned long address, void *data, size_t size,
		 bool is_forced)
{
	void *page __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);

	if (!page || !(vma->vm_flags & (is_forced ? VM_ACCESS_FLAGS : VM_READ)) ||
	    address < visible_start(vma) || read_mapped_page(vma, address & PAGE_MASK, page))
		return false;
	watchers_conceal(vma, address & PAGE_MASK, page);
	memcpy(data, page + offset_in_page(address), size);
	return true;
}

static bool access_page(struct mm_struct *mm, unsigned long address, void *data, size_t size,
			unsigned int gup_flags)
{
	bool is_forced = gup_flags & FOLL_FORCE, writes = gup_flags & FOLL_WRITE, is_done;
	struct vm_area_struct *vma;

	if (!writes && address >= vdso_start() && address < vdso_end()) {
		memcpy(data, (void *)address, size);
		return true;
	}
	if (mmap_read_lock_killable(mm))
		return false;
	vma = vma_at(mm, address);
	is_done = vma && (writes ? store_in_page(vma, address, data, size) :
				   load(vma, address, data, size, is_forced));
	mmap_read_unlock(mm);
	return is_done || (writes && is_forced && force_store(mm, address, data, size));
}

int access_remote_vm(struct mm_struct *mm, unsigned long address, void *buffer, int size,
		     unsigned int gup_flags)
{
	int done = 0;

	while (done < size) {
		unsigned long at = address + done;
		int piece = min_t(unsigned long, size - done, PAGE_SIZE - offset_in_page(at));

		if (!access_page(mm, at, buffer + done, piece, gup_flags))
			break;
		done += piece;
	}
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

/* The two processes may not have their turns at once, so each piece waits in the kernel. */
#define PIECE_SIZE SZ_32K

/* Returns whether all of the range went through. */
static bool transfer_range(struct mm_struct *mm, const struct iovec *range, struct iov_iter *local,
			   void *buffer, ssize_t *total)
{
	for (size_t done = 0; done < range->iov_len && iov_iter_count(local);) {
		unsigned long address = (unsigned long)range->iov_base + done;
		size_t size =
			min3(range->iov_len - done, iov_iter_count(local), (size_t)PIECE_SIZE);
		size_t moved;

		if (iov_iter_rw(local) == ITER_SOURCE)
			moved = access_remote_vm(mm, address, buffer,
						 copy_from_iter(buffer, size, local), FOLL_WRITE);
		else
			moved = copy_to_iter(buffer, access_remote_vm(mm, address, buffer, size, 0),
					     local);
		done += moved;
		*total += moved;
		if (moved < size)
			return false;
		cond_resched();
	}
	return true;
}

static ssize_t transfer(pid_t pid, const struct iovec *ranges, unsigned long count,
			struct iov_iter *local)
{
	void *buffer __free(kfree) = kmalloc(PIECE_SIZE, GFP_KERNEL);
	struct task_struct *task;
	struct mm_struct *mm;
	ssize_t total = 0;
	bool whole = true;

	if (!buffer)
		return -ENOMEM;
	task = find_get_task_by_vpid(pid);
	if (!task)
		return -ESRCH;
	mm = mm_access(task, PTRACE_MODE_ATTACH_REALCREDS);
	put_task_struct(task);
	if (IS_ERR_OR_NULL(mm))
		return !mm ? -ESRCH : PTR_ERR(mm) == -EACCES ? -EPERM : PTR_ERR(mm);
	for (unsigned long i = 0; whole && i < count; i++)
		whole = transfer_range(mm, &ranges[i], local, buffer, &total);
	mmput(mm);
	return total || whole ? total : -EFAULT;
}

static ssize_t transfer_vectors(pid_t pid, const struct iovec __user *local,
				unsigned long local_count, const struct iovec __user *remote,
				unsigned long remote_count, unsigned long flags, int direction)
{
	struct iovec few_local[UIO_FASTIOV], few_remote[UIO_FASTIOV], *many_local = few_local,
								      *ranges;
	struct iov_iter iter;
	ssize_t result;

	if (flags)
		return -EINVAL;
	result = import_iovec(direction, local, local_count, UIO_FASTIOV, &many_local, &iter);
	if (result > 0) {
		ranges = iovec_from_user(remote, remote_count, UIO_FASTIOV, few_remote, false);
		result = IS_ERR(ranges) ? PTR_ERR(ranges) :
					  transfer(pid, ranges, remote_count, &iter);
		if (!IS_ERR(ranges) && ranges != few_remote)
			kfree(ranges);
	}
	kfree(many_local);
	return result;
}

SYSCALL_DEFINE6(process_vm_readv, pid_t, pid, const struct iovec __user *, local, unsigned long,
		local_count, const struct iovec __user *, remote, unsigned long, remote_count,
		unsigned long, flags)
{
	return transfer_vectors(pid, local, local_count, remote, remote_count, flags, ITER_DEST);
}

SYSCALL_DEFINE6(process_vm_writev, pid_t, pid, const struct iovec __user *, local, unsigned long,
		local_count, const struct iovec __user *, remote, unsigned long, remote_count,
		unsigned long, flags)
{
	return transfer_vectors(pid, local, local_count, remote, remote_count, flags, ITER_SOURCE);
}
