// SPDX-License-Identifier: GPL-2.0
/* mmap(). */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/major.h>
#include <linux/memfd.h>
#include <linux/mount.h>
#include <linux/net.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>

#include "calls.h"

#define DEV_ZERO MKDEV(MEM_MAJOR, 5)
/* Linux would refuse more as well. */
#define LINUX_TASK_SIZE BIT(47)

unsigned long refuse_for_addresses(bool is_writable)
{
	/* There addresses are memory. Programs often try to reserve more than they will use. */
	if (!enclave_is_sgx1())
		atomic_long_inc(&address_refusals);
	else if (is_writable)
		atomic_long_inc(&memory_refusals);
	return -ENOMEM;
}

bool may_map_more(struct mm_struct *mm, unsigned long size)
{
	return mm->total_vm + PFN_UP(size) <= PHYS_PFN(rlimit(RLIMIT_AS));
}

void reuse_pages(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		 bool is_loading)
{
	if (next_committed(start, end) == end)
		return;
	if (vma->vm_file)
		private_file_reuse(vma, start, end, is_loading);
	else if (is_shared(vma) && rights_of(vma) != RIGHTS_WRITE)
		release_kept(start, end);
	else
		reuse_as_zeros(start, end, rights_of(vma));
	mark_locked(vma, start, end);
	if (!is_shared(vma))
		count_pages(vma->vm_mm, pages_count(start, end, 0, 0));
}

static enum placement placement_of(const struct mapping_request *request)
{
	if (request->placement)
		return request->placement;
	if (request->flags & MAP_32BIT)
		return PLACE_32BIT;
	return request->file ? PLACE_FILE : request->prot ? PLACE_MEMORY : PLACE_RESERVATION;
}

/* For addresses that nobody has. `file` is that of a private mapping. */
static unsigned long claim_free(struct vm_area_struct *vma, struct mapped_file *file,
				const struct mapping_request *request, unsigned long size)
{
	unsigned long alignment = max(request->alignment, PAGE_SIZE), address = request->address;

	if (request->flags & ANY_FIXED) {
		if (space_claim_free(owner_of(vma), address, address + size))
			return address;
		return request->flags & MAP_FIXED_NOREPLACE &&
				       space_contains(address, address + size) ?
			       -EEXIST :
			       -ENOMEM;
	}
	address = place_at_hint(vma, address, size);
	if (!address && file && placement_of(request) == PLACE_FILE)
		address = view_place_again(file, vma, size, alignment);
	address = address ?: place(owner_of(vma), placement_of(request), size, alignment);
	return address ?: refuse_for_addresses(vma->vm_flags & VM_WRITE);
}

static unsigned long map_at_free_addresses(struct vm_area_struct *vma, struct mapped_file *file,
					   const struct mapping_request *request,
					   unsigned long size)
{
	bool is_home = !(request->flags & ANY_FIXED);
	unsigned long address;

	guard(owner)(vma->vm_mm);
	address = claim_free(vma, file, request, size);
	if (IS_ERR_VALUE(address))
		return address;
	vma->vm_start = address;
	vma->vm_end = address + size;
	if (file)
		view_attach(file, vma, is_home);
	store_vma(vma);
	/* Linux ignores that flag, and only glibc's dynamic linker still passes it. */
	if (!request->is_placeholder)
		reuse_pages(vma, address, address + size,
			    is_home && request->flags & MAP_DENYWRITE);
	return address;
}

/* Enters a copy of a shared mapping wherever the process does not have those pages already. */
static int store_shared(struct vm_area_struct *vma)
{
	unsigned long start = vma->vm_start, end = vma->vm_end, first = vma->vm_pgoff;
	struct mm_struct *mm = vma->vm_mm;
	int error = split_vmas(mm, start, end);

	alias_init(vma);
	for (; vma->vm_start < end; vma->vm_start = vma->vm_end) {
		struct vm_area_struct *old = vma_within(mm, vma->vm_start, end), *copy;

		vma->vm_pgoff = first + PHYS_PFN(vma->vm_start - start);
		if (old && old->vm_start <= vma->vm_start) {
			vma->vm_end = old->vm_end;
			if (!error) {
				guard(owner)(mm);
				alias_add(old, vma);
			}
			continue;
		}
		vma->vm_end = old ? old->vm_start : end;
		copy = error ? NULL : duplicate_vma(vma);
		if (copy) {
			scoped_guard(owner, mm)
				store_vma(copy);
			continue;
		}
		error = -ENOMEM;
		if (!is_direct(vma))
			shared_file_leave(vma, false);
	}
	return error;
}

static bool is_packet_socket(struct file *file)
{
	struct socket *socket = sock_from_file(file);

	return socket && socket->ops->family == PF_PACKET;
}

/*
 * The rings of AIO, io_uring and packet sockets: the kernel has them in one piece, where they
 * cannot be run.
 */
static unsigned long place_direct(struct vm_area_struct *vma, const struct mapping_request *request,
				  unsigned long size)
{
	struct file *file = vma->vm_file;
	unsigned long address = -ENODEV;

	if (!is_shared(vma) || vma->vm_flags & VM_EXEC)
		return -ENODEV;
	if (is_packet_socket(file))
		address = (unsigned long)vma->vm_private_data;
	else if (file->f_op->get_unmapped_area)
		address = file->f_op->get_unmapped_area(file, 0, size, vma->vm_pgoff, MAP_SHARED);
	if (IS_ERR_VALUE(address))
		return address;
	if (!is_kernel_ram(address) || (request->flags & ANY_FIXED && request->address != address))
		return -ENODEV;
	vm_flags_clear(vma, VM_MAYEXEC);
	return address;
}

/* `file` is NULL for a direct mapping. The tree gets copies of `vma`. */
static unsigned long map_shared_file(struct vm_area_struct *vma, struct mapped_file *file,
				     const struct mapping_request *request, unsigned long size)
{
	unsigned long address =
		file ? shared_file_place(file, vma, request->address, size, request->flags) :
		       place_direct(vma, request, size);

	if (address == -ENOMEM && !(request->flags & ANY_FIXED))
		return refuse_for_addresses(vma->vm_flags & VM_WRITE);
	if (IS_ERR_VALUE(address))
		return address;
	vma->vm_start = address;
	vma->vm_end = address + size;
	return store_shared(vma) ?: address;
}

static unsigned long map_over(struct vm_area_struct *vma, struct mapped_file *file,
			      unsigned long address, unsigned long size)
{
	vma->vm_start = address;
	vma->vm_end = address + size;
	if (file)
		view_attach(file, vma, false);
	return replace_range(vma) ?: address;
}

static bool has_contents(const struct file *file)
{
	umode_t mode = file_inode(file)->i_mode;

	return (S_ISREG(mode) || S_ISBLK(mode)) &&
	       (file->f_mapping->a_ops->read_folio || shmem_mapping(file->f_mapping));
}

static int prepare_fixed(struct vm_area_struct *vma, unsigned long start, unsigned long size,
			 unsigned long flags)
{
	if (start < ENCLAVE_FLOOR)
		return -EPERM;
	if (start > TASK_SIZE || !space_contains(start, start + size))
		return -ENOMEM;
	if (flags & MAP_FIXED_NOREPLACE)
		return vma_within(vma->vm_mm, start, start + size) ? -EEXIST : 0;
	return is_shared(vma) ? clear_range(vma->vm_mm, start, start + size) : 0;
}

/* Only a fixed private mapping ever overlaps another process's. */
static unsigned long map(struct vm_area_struct *vma, const struct mapping_request *request,
			 unsigned long size)
{
	struct mapped_file *file = NULL;
	int error;

	if (vma->vm_file && !has_contents(vma->vm_file))
		return map_shared_file(vma, NULL, request, size);
	if (vma->vm_file && !(file = mapped_file_get(vma->vm_file->f_mapping)))
		return -ENOMEM;
	error = request->flags & ANY_FIXED ?
			prepare_fixed(vma, request->address, size, request->flags) :
			0;
	if (error)
		return error;
	if (file && is_shared(vma))
		return map_shared_file(vma, file, request, size);
	if ((request->flags & ANY_FIXED) == MAP_FIXED && !is_shared(vma))
		return map_over(vma, file, request->address, size);
	return map_at_free_addresses(vma, file, request, size);
}

/* Adds what the descriptor allows to the mapping's flags, and lets the file have its say. */
static int attach_file(struct vm_area_struct *vma, struct file *file)
{
	vm_flags_t sealed;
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
	sealed = vma->vm_flags;
	error = memfd_check_seals_mmap(file, &sealed);
	if (error)
		return error;
	if (!(sealed & VM_MAYWRITE))
		vm_flags_clear(vma, VM_MAYWRITE | VM_SHARED);
	if (S_ISCHR(file_inode(file)->i_mode) && file_inode(file)->i_rdev == DEV_ZERO)
		return 0;
	/* Without an MMU, TCP leaves the operation behind a socket's mmap() unset. */
	if (!file->f_op->mmap || (S_ISSOCK(file_inode(file)->i_mode) && !is_packet_socket(file)))
		return -ENODEV;

	/* overlayfs puts the real file here. Without an MMU, ENOSYS asks for a copy. */
	vma->vm_file = get_file(file);
	error = call_mmap(file, vma);
	if (error)
		vma->vm_ops = NULL;
	return error == -ENOSYS ? 0 : error;
}

static int check_request(const struct mapping_request *request)
{
	unsigned long size = request->size, flags = request->flags;
	struct mm_struct *mm = current->mm;

	if (!size || (flags & ANY_FIXED && !PAGE_ALIGNED(request->address)) || flags & MAP_HUGETLB)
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
	if (size >= LINUX_TASK_SIZE || mm->map_count > sysctl_max_map_count)
		return -ENOMEM;
	if (size > TASK_SIZE)
		return refuse_for_addresses(request->prot & PROT_WRITE);
	if (!(flags & MAP_FIXED) && !(request->vm_flags & VM_GROWSDOWN) && !may_map_more(mm, size))
		return rlimit(RLIMIT_AS) == task_rlimit(&init_task, RLIMIT_AS) ?
			       refuse_for_addresses(request->prot & PROT_WRITE) :
			       -ENOMEM;
	if (request->file && request->pgoff > PHYS_PFN(MAX_LFS_FILESIZE - size))
		return -EOVERFLOW;
	if (flags & MAP_LOCKED || mm->def_flags & VM_LOCKED) {
		int error = check_lock_limit(mm, size);

		return error == -ENOMEM ? -EAGAIN : error;
	}
	return 0;
}

/* As Linux's default: refuse only what could never fit. The pages of a file can be evicted. */
static bool is_hopeless(const struct mapping_request *request)
{
	return request->prot & PROT_WRITE && !request->file && !(request->flags & MAP_NORESERVE) &&
	       sysctl_overcommit_memory != OVERCOMMIT_ALWAYS &&
	       PHYS_PFN(request->size) > totalram_pages();
}

static vm_flags_t flags_for(const struct mapping_request *request)
{
	vm_flags_t flags = request->vm_flags | calc_vm_prot_bits(request->prot, 0) | VM_MAYREAD |
			   VM_MAYWRITE | VM_MAYEXEC | current->mm->def_flags;

	if ((request->flags & MAP_TYPE) != MAP_PRIVATE)
		flags |= VM_SHARED | VM_MAYSHARE;
	return request->flags & MAP_LOCKED ? flags | VM_LOCKED : flags;
}

unsigned long map_request(const struct mapping_request *request)
{
	unsigned long size = PAGE_ALIGN(request->size), address;
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	long error = check_request(request);

	if (error)
		return error;
	if (is_hopeless(request) || !(vma = vm_area_alloc(mm))) {
		atomic_long_inc(&memory_refusals);
		return -ENOMEM;
	}
	vm_flags_init(vma, flags_for(request));
	vma_set_anonymous(vma);
	vma->vm_end = size;
	vma->vm_pgoff = request->file ? request->pgoff : 0;
	error = request->file ? attach_file(vma, request->file) : 0;
	address = error ?: map(vma, request, size);
	if (IS_ERR_VALUE(address) || vma_at(mm, address) != vma)
		destroy_vma(vma);
	if (IS_ERR_VALUE(address))
		return address;
	merge_vmas(mm, address, address + size);
	error = request->vm_flags & VM_GROWSDOWN ? 0 : sgx1_fill_range(mm, address, address + size);
	if (error)
		unmap_range(mm, address, address + size);
	return error ?: address;
}

unsigned long do_mmap(struct file *file, unsigned long address, unsigned long size,
		      unsigned long prot, unsigned long flags, vm_flags_t vm_flags,
		      unsigned long pgoff, unsigned long *populate, struct list_head *unused)
{
	struct mapping_request request = { file, address, size, prot, flags, pgoff, vm_flags };
	bool is_wanted = (flags & (MAP_POPULATE | MAP_NONBLOCK)) == MAP_POPULATE ||
			 (flags_for(&request) & VM_LOCKED_MASK) == VM_LOCKED;

	address = map_request(&request);
	*populate = is_wanted && !IS_ERR_VALUE(address) ? size : 0;
	return address;
}

/* ramfs asks before it truncates. */
int nommu_shrink_inode_mappings(struct inode *inode, size_t size, size_t new_size)
{
	return 0;
}
