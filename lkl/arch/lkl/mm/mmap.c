// SPDX-License-Identifier: GPL-2.0
/* Making and removing mappings. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/major.h>
#include <linux/mman.h>
#include <linux/mount.h>
#include <linux/sched/signal.h>
#include <linux/syscalls.h>
#include <asm/patch.h>

#include "internal.h"

#define DEV_ZERO MKDEV(MEM_MAJOR, 5)
#define ANY_FIXED (MAP_FIXED | MAP_FIXED_NOREPLACE)

/* Makes a range `mm`'s, with nothing mapped in it. */
int claim_and_clear(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	int error;

	if (!space_is_available(mm, start, end))
		return -ENOMEM;
	error = wait_until_unpinned(start, end) ?: split_vmas(mm, start, end);
	if (error)
		return error;
	return space_claim(mm, start, end) ? remove_vmas(mm, start, end) : -ENOMEM;
}

static unsigned long place(struct mm_struct *mm, unsigned long address, unsigned long size,
			   unsigned long flags)
{
	if (flags & ANY_FIXED) {
		if (address < ENCLAVE_FLOOR)
			return -EPERM;
		if (address + size < address)
			return -ENOMEM;
		if (flags & MAP_FIXED_NOREPLACE &&
		    (find_vma_intersection(mm, address, address + size) ||
		     (space_contains(address, address + size) &&
		      !space_is_available(mm, address, address + size))))
			return -EEXIST;
		return claim_and_clear(mm, address, address + size) ?: address;
	}
	address &= PAGE_MASK;
	if (space_contains(address, address + size) &&
	    !find_vma_intersection(mm, address, address + size) &&
	    space_claim(mm, address, address + size))
		return address;
	return space_allocate(mm, size, flags & MAP_32BIT ? PLACE_32BIT : PLACE_HIGH) ?: -ENOMEM;
}

/* Adds what the descriptor allows to the mapping's flags, and lets the file have its say. */
static int attach_file(struct vm_area_struct *vma, struct file *file)
{
	int error;

	if (!(file->f_mode & FMODE_READ))
		return -EACCES;
	if (vma->vm_flags & VM_MAYSHARE && !(file->f_mode & FMODE_WRITE)) {
		if (vma->vm_flags & VM_WRITE)
			return -EACCES;
		vm_flags_clear(vma, VM_MAYWRITE | VM_SHARED);
	}
	if (vma->vm_flags & VM_SHARED && IS_APPEND(file_inode(file)))
		return -EACCES;
	if (path_noexec(&file->f_path)) {
		if (vma->vm_flags & VM_EXEC)
			return -EPERM;
		vm_flags_clear(vma, VM_MAYEXEC);
	}
	if (S_ISCHR(file_inode(file)->i_mode) && file_inode(file)->i_rdev == DEV_ZERO)
		return 0;
	if (!file->f_op->mmap)
		return -ENODEV;

	/* overlayfs puts the real file here. Without an MMU, ENOSYS asks for a copy. */
	vma->vm_file = get_file(file);
	error = call_mmap(file, vma);
	if (error)
		vma->vm_ops = NULL;
	return error == -ENOSYS ? 0 : error;
}

/* Where the kernel holds the mapped part of a file in one piece, or 0. */
static unsigned long direct_address(struct vm_area_struct *vma, unsigned long size)
{
	struct file *file = vma->vm_file;
	unsigned long address;

	if (!file || !(vma->vm_flags & VM_MAYSHARE) || !file->f_op->get_unmapped_area)
		return 0;
	address = file->f_op->get_unmapped_area(file, 0, size, vma->vm_pgoff, MAP_SHARED);
	return is_kernel_ram(address) ? address : 0;
}

static unsigned long choose_address(struct vm_area_struct *vma, unsigned long address,
				    unsigned long size, unsigned long flags)
{
	unsigned long direct = direct_address(vma, size);

	if (direct) {
		/* A page has one address, and the kernel's cannot be run. */
		if ((flags & ANY_FIXED && address != direct) || vma->vm_flags & VM_EXEC ||
		    find_vma_intersection(vma->vm_mm, direct, direct + size))
			return -ENODEV;
		vm_flags_clear(vma, VM_MAYEXEC);
		return direct;
	}
	/* Stores into a copy would never reach the file. */
	if (vma->vm_file &&
	    (vma->vm_flags & VM_SHARED || !vma->vm_file->f_mapping->a_ops->read_folio))
		return -ENODEV;
	return place(vma->vm_mm, address, size, flags);
}

static int check_request(struct file *file, unsigned long address, unsigned long size,
			 unsigned long flags, unsigned long pgoff)
{
	struct mm_struct *mm = current->mm;

	if (!size || (flags & ANY_FIXED && !PAGE_ALIGNED(address)) || flags & MAP_HUGETLB)
		return -EINVAL;
	switch (flags & MAP_TYPE) {
	case MAP_SHARED_VALIDATE:
		if (flags & ~(LEGACY_MAP_MASK | MAP_FIXED_NOREPLACE))
			return -EOPNOTSUPP;
		break;
	case MAP_SHARED:
	case MAP_PRIVATE:
		break;
	default:
		return -EINVAL;
	}
	if (size > TASK_SIZE || mm->map_count > sysctl_max_map_count ||
	    (!(flags & MAP_FIXED) && mm->total_vm + PFN_UP(size) > PHYS_PFN(rlimit(RLIMIT_AS))))
		return -ENOMEM;
	if (file && pgoff > PHYS_PFN(MAX_LFS_FILESIZE - size))
		return -EOVERFLOW;
	return 0;
}

/* As Linux's default: refuse only what could never fit. */
static bool is_hopeless(vm_flags_t vm_flags, unsigned long size, unsigned long flags)
{
	return vm_flags & VM_WRITE && !(flags & MAP_NORESERVE) &&
	       sysctl_overcommit_memory != OVERCOMMIT_ALWAYS && PHYS_PFN(size) > totalram_pages();
}

unsigned long do_mmap(struct file *file, unsigned long address, unsigned long size,
		      unsigned long prot, unsigned long flags, vm_flags_t vm_flags,
		      unsigned long pgoff, unsigned long *populate, struct list_head *unused)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	long error;

	*populate = 0;
	error = check_request(file, address, size, flags, pgoff);
	if (error)
		return error;
	size = PAGE_ALIGN(size);
	vm_flags |= calc_vm_prot_bits(prot, 0) | VM_MAYREAD | VM_MAYWRITE | VM_MAYEXEC;
	if ((flags & MAP_TYPE) != MAP_PRIVATE)
		vm_flags |= VM_SHARED | VM_MAYSHARE;
	if (is_hopeless(vm_flags, size, flags) || !(vma = vm_area_alloc(mm)))
		return -ENOMEM;
	vm_flags_init(vma, vm_flags);
	vma_set_anonymous(vma);
	vma->vm_end = size;
	vma->vm_pgoff = file ? pgoff : 0;

	error = file ? attach_file(vma, file) : 0;
	if (error)
		goto destroy;
	address = choose_address(vma, address, size, flags);
	if (IS_ERR_VALUE(address)) {
		error = address;
		goto destroy;
	}
	vma->vm_start = address;
	vma->vm_end = address + size;
	error = hold_backing(vma);
	if (error) {
		space_release(mm, address, address + size);
		goto destroy;
	}
	store_vma(vma);
	if (flags & (MAP_POPULATE | MAP_LOCKED) && !(flags & MAP_NONBLOCK) &&
	    vma_is_accessible(vma))
		lkl_populate(vma, address, address + size);
	merge_vmas(mm, address, address + size);
	return address;

destroy:
	destroy_vma(vma);
	return error;
}

int do_munmap(struct mm_struct *mm, unsigned long start, size_t size, struct list_head *unused)
{
	unsigned long end;
	int error;

	if (!size || !page_range(start, size, &end))
		return -EINVAL;
	error = remove_vmas(mm, start, end);
	if (!error)
		space_release(mm, start, end);
	return error;
}

void exit_mmap(struct mm_struct *mm)
{
	lkl_patch_exit(mm);
	mmap_write_lock(mm);
	/* Splits nothing, so it cannot fail. */
	do_munmap(mm, 0, TASK_SIZE, NULL);
	__mt_destroy(&mm->mm_mt);
	mmap_write_unlock(mm);
}

static bool move_brk(struct mm_struct *mm, unsigned long brk)
{
	unsigned long old = PAGE_ALIGN(mm->brk), new = PAGE_ALIGN(brk), unused;

	if (brk < mm->start_brk || brk > TASK_SIZE || brk - mm->start_brk > rlimit(RLIMIT_DATA))
		return false;
	if (new < old)
		return !do_munmap(mm, new, old - new, NULL);
	return new == old || do_mmap(NULL, old, new - old, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_FIXED_NOREPLACE, 0, 0, &unused, NULL) == old;
}

SYSCALL_DEFINE1(brk, unsigned long, brk)
{
	struct mm_struct *mm = current->mm;

	mmap_write_lock(mm);
	if (move_brk(mm, brk))
		mm->brk = brk;
	brk = mm->brk;
	mmap_write_unlock(mm);
	return brk;
}

/* ramfs asks before it truncates. A direct mapping holds its own references. */
int nommu_shrink_inode_mappings(struct inode *inode, size_t size, size_t new_size)
{
	return 0;
}
