// SPDX-License-Identifier: GPL-2.0
/*
 * The NUMA calls, for a machine whose only node is 0. The host decides where a page really is. So
 * a policy is checked as Linux checks it, and has no effect. Only a task's own is remembered.
 */
#include <linux/mempolicy.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>

#include "calls.h"

/* As in Debian's kernel. A set may name nodes up to here that are not online. */
#define POSSIBLE_NODES 1024
#define MAX_SET_BITS (PAGE_SIZE * BITS_PER_BYTE)
#define NODE_FLAGS (MPOL_F_STATIC_NODES | MPOL_F_RELATIVE_NODES)

struct nodes {
	bool has_ours, has_any;
};

/* The calls count one bit more than the set has. */
static int read_nodes(struct nodes *nodes, const unsigned long __user *set, unsigned long count)
{
	*nodes = (struct nodes){};
	if (!set)
		return 0;
	if (--count > MAX_SET_BITS)
		return -EINVAL;
	for (unsigned long first = 0, word; first < count; first += BITS_PER_LONG) {
		if (get_user(word, set++))
			return -EFAULT;
		if (count - first < BITS_PER_LONG)
			word &= BITMAP_LAST_WORD_MASK(count);
		if (word && first >= POSSIBLE_NODES)
			return -EINVAL;
		nodes->has_ours |= !first && word & 1;
		nodes->has_any |= !!word;
	}
	return 0;
}

static int write_nodes(unsigned long __user *set, unsigned long count, bool has_ours)
{
	unsigned long words = BITS_TO_LONGS(count - 1);

	if (!set || count == 1)
		return 0;
	if (count - 1 > MAX_SET_BITS)
		return -EINVAL;
	return clear_user(set, words * sizeof(*set)) || put_user(has_ours, set) ? -EFAULT : 0;
}

/* Returns the mode as get_mempolicy() will tell it, or an error. */
static int read_policy(int mode, const unsigned long __user *set, unsigned long count)
{
	unsigned int flags = mode & MPOL_MODE_FLAGS, kind = mode & ~MPOL_MODE_FLAGS;
	struct nodes nodes;
	int error;

	if (kind >= MPOL_MAX || (flags & NODE_FLAGS) == NODE_FLAGS ||
	    (flags & MPOL_F_NUMA_BALANCING && kind != MPOL_BIND && kind != MPOL_PREFERRED_MANY))
		return -EINVAL;
	error = read_nodes(&nodes, set, count);
	if (error)
		return error;
	if (kind == MPOL_DEFAULT)
		return nodes.has_any ? -EINVAL : MPOL_DEFAULT;
	if (kind == MPOL_LOCAL || (kind == MPOL_PREFERRED && !nodes.has_any))
		return nodes.has_any || flags ? -EINVAL : MPOL_LOCAL;
	/* Relative numbers wrap around the nodes that there are. */
	return nodes.has_ours || (nodes.has_any && flags & MPOL_F_RELATIVE_NODES) ? mode : -EINVAL;
}

SYSCALL_DEFINE3(set_mempolicy, int, mode, const unsigned long __user *, set, unsigned long, count)
{
	mode = read_policy(mode, set, count);
	if (mode < 0)
		return mode;
	current->thread.memory_policy = mode;
	return 0;
}

SYSCALL_DEFINE5(get_mempolicy, int __user *, result, unsigned long __user *, set, unsigned long,
		count, unsigned long, address, unsigned long, flags)
{
	int mode = flags & ~MPOL_F_NODE ? MPOL_DEFAULT : current->thread.memory_policy;
	int kind = mode & ~MPOL_MODE_FLAGS;

	if (set && !count)
		return -EINVAL;
	if (flags & ~(MPOL_F_NODE | MPOL_F_ADDR) && flags != MPOL_F_MEMS_ALLOWED)
		return -EINVAL;
	if (flags & MPOL_F_ADDR && visit_mappings(address & PAGE_MASK, PAGE_SIZE, NULL, 0))
		return -EFAULT;
	if (address && !(flags & ~MPOL_F_NODE))
		return -EINVAL;
	if (flags == MPOL_F_NODE && kind != MPOL_INTERLEAVE && kind != MPOL_WEIGHTED_INTERLEAVE)
		return -EINVAL;
	if (result && put_user(flags & MPOL_F_NODE ? 0 : mode, result))
		return -EFAULT;
	return write_nodes(set, count,
			   flags == MPOL_F_MEMS_ALLOWED ||
				   (kind != MPOL_DEFAULT && kind != MPOL_LOCAL));
}

static int check_moves(unsigned int flags, unsigned int known)
{
	if (flags & ~known)
		return -EINVAL;
	return flags & MPOL_MF_MOVE_ALL && !capable(CAP_SYS_NICE) ? -EPERM : 0;
}

SYSCALL_DEFINE6(mbind, unsigned long, start, unsigned long, size, unsigned long, mode,
		const unsigned long __user *, set, unsigned long, count, unsigned int, flags)
{
	int policy = read_policy(mode, set, count);
	int error = policy < 0 ? policy : check_moves(flags, MPOL_MF_VALID);
	unsigned long end;

	if (error)
		return error;
	if (!page_range(start, size, &end))
		return -EINVAL;
	if (start == end)
		return 0;
	guard(mmap_read_lock)(current->mm);
	if (policy == MPOL_DEFAULT)
		return vma_within(current->mm, start, end) ? 0 : -EFAULT;
	return is_mapped(current->mm, start, end) ? 0 : -EFAULT;
}

SYSCALL_DEFINE4(set_mempolicy_home_node, unsigned long, start, unsigned long, size, unsigned long,
		node, unsigned long, flags)
{
	unsigned long end;

	return node || flags || !page_range(start, size, &end) ? -EINVAL : 0;
}

static struct mm_struct *memory_of(pid_t pid)
{
	struct task_struct *task = pid ? find_get_task_by_vpid(pid) : get_task_struct(current);
	struct mm_struct *mm = ERR_PTR(-EPERM);

	if (!task)
		return ERR_PTR(-ESRCH);
	if (ptrace_may_access(task, PTRACE_MODE_READ_REALCREDS))
		mm = get_task_mm(task) ?: ERR_PTR(-EINVAL);
	put_task_struct(task);
	return mm;
}

SYSCALL_DEFINE4(migrate_pages, pid_t, pid, unsigned long, count, const unsigned long __user *,
		from_set, const unsigned long __user *, to_set)
{
	struct nodes from, to;
	int error = read_nodes(&from, from_set, count) ?: read_nodes(&to, to_set, count);
	struct mm_struct *mm = error ? ERR_PTR(error) : memory_of(pid);

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	mmput(mm);
	return to.has_ours ? 0 : -EINVAL;
}

static int node_of_page(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma;

	guard(mmap_read_lock)(mm);
	vma = vma_at(mm, address);
	if (!vma || address < visible_start(vma))
		return -EFAULT;
	address &= PAGE_MASK;
	guard_range(address, address + PAGE_SIZE);
	pages_settle(address, address + PAGE_SIZE);
	return is_resident(vma, address) ? 0 : -ENOENT;
}

SYSCALL_DEFINE6(move_pages, pid_t, pid, unsigned long, count, const void __user *__user *, pages,
		const int __user *, nodes, int __user *, status, int, flags)
{
	int error = check_moves(flags, MPOL_MF_MOVE | MPOL_MF_MOVE_ALL);
	struct mm_struct *mm = error ? ERR_PTR(error) : memory_of(pid);

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	for (unsigned long i = 0; !error && i < count; i++) {
		const void __user *address;
		int node = 0;

		if (get_user(address, pages + i) || (nodes && get_user(node, nodes + i)))
			error = -EFAULT;
		else if (node)
			error = -ENODEV;
		else
			node = node_of_page(mm, (unsigned long)address);
		error = error ?: put_user(node, status + i);
		cond_resched();
	}
	mmput(mm);
	return error;
}
