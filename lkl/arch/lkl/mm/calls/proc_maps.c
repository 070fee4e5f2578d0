// SPDX-License-Identifier: GPL-2.0
/* /proc/PID/maps, smaps and smaps_rollup, in the forms of x86-64. */
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>

#include "calls.h"
#include <fs/proc/internal.h>

/* The column before a mapping's name. */
#define NAME_MARGIN 72

/* Stands in the listings for the vDSO, where debuggers look for its size. It has no process. */
static struct vm_area_struct vdso __ro_after_init;

static int __init describe_vdso(void)
{
	vdso.vm_start = vdso_start();
	vdso.vm_end = vdso_end();
	vm_flags_init(&vdso, VM_READ | VM_EXEC | VM_MAYREAD | VM_MAYEXEC);
	return 0;
}
arch_initcall(describe_vdso);

/* In KiB. With no accessed bits, every page counts as referenced. */
struct sizes {
	unsigned long resident, proportional, proportional_dirty, anonymous, locked;
	/* By whether they are shared, and then whether they are dirty. */
	unsigned long kinds[2][2];
};

static void add_sizes(struct sizes *sizes, struct vm_area_struct *vma)
{
	struct residence residence = residence_of(vma);
	unsigned long resident = residence.pages * (PAGE_SIZE / SZ_1K), end = vma->vm_end;
	unsigned long dirty = resident - residence.clean * (PAGE_SIZE / SZ_1K);
	unsigned long users = max(space_users(vma->vm_start, &end, NULL), 1UL);

	sizes->resident += resident;
	sizes->proportional += resident / users;
	sizes->proportional_dirty += dirty / users;
	sizes->kinds[users > 1][false] += resident - dirty;
	sizes->kinds[users > 1][true] += dirty;
	sizes->anonymous += is_shared(vma) ? 0 : dirty;
	sizes->locked += vma->vm_flags & VM_LOCKED ? resident / users : 0;
}

static void show_size(struct seq_file *file, const char *label, unsigned long size)
{
	seq_printf(file, "%-16s%8lu kB\n", label, size);
}

static void show_sizes(struct seq_file *file, const struct sizes *sizes)
{
	show_size(file, "Rss:", sizes->resident);
	show_size(file, "Pss:", sizes->proportional);
	show_size(file, "Pss_Dirty:", sizes->proportional_dirty);
	show_size(file, "Shared_Clean:", sizes->kinds[true][false]);
	show_size(file, "Shared_Dirty:", sizes->kinds[true][true]);
	show_size(file, "Private_Clean:", sizes->kinds[false][false]);
	show_size(file, "Private_Dirty:", sizes->kinds[false][true]);
	show_size(file, "Referenced:", sizes->resident);
	show_size(file, "Anonymous:", sizes->anonymous);
	show_size(file, "LazyFree:", 0);
	show_size(file, "AnonHugePages:", 0);
	show_size(file, "Swap:", 0);
	show_size(file, "SwapPss:", 0);
	show_size(file, "Locked:", sizes->locked);
}

static void start_line(struct seq_file *file, unsigned long start, unsigned long end,
		       vm_flags_t flags, u64 offset, const struct inode *inode)
{
	dev_t device = inode ? inode->i_sb->s_dev : 0;

	seq_setwidth(file, NAME_MARGIN);
	seq_printf(file, "%08lx-%08lx %c%c%c%c %08llx %02x:%02x %lu ", start, end,
		   flags & VM_READ ? 'r' : '-', flags & VM_WRITE ? 'w' : '-',
		   flags & VM_EXEC ? 'x' : '-', flags & VM_MAYSHARE ? 's' : 'p', offset,
		   MAJOR(device), MINOR(device), inode ? inode->i_ino : 0);
}

static int show_map(struct seq_file *file, void *item)
{
	struct vm_area_struct *vma = item;
	struct file *mapped = vma->vm_file;
	const char *role = vma == &vdso		     ? "[vdso]" :
			   vma_is_initial_heap(vma)  ? "[heap]" :
			   vma_is_initial_stack(vma) ? "[stack]" :
						       NULL;

	start_line(file, visible_start(vma), vma->vm_end, vma->vm_flags,
		   mapped ? PFN_PHYS(vma->vm_pgoff) : 0, mapped ? file_user_inode(mapped) : NULL);
	if (mapped || role)
		seq_pad(file, ' ');
	if (mapped)
		seq_path(file, file_user_path(mapped), "\n");
	else if (role)
		seq_puts(file, role);
	seq_putc(file, '\n');
	return 0;
}

static void show_flags(struct seq_file *file, vm_flags_t flags)
{
	static const struct {
		vm_flags_t flag;
		const char *name;
	} known[] = {
		{ VM_READ, "rd" },	  { VM_WRITE, "wr" },	  { VM_EXEC, "ex" },
		{ VM_SHARED, "sh" },	  { VM_MAYREAD, "mr" },	  { VM_MAYWRITE, "mw" },
		{ VM_MAYEXEC, "me" },	  { VM_MAYSHARE, "ms" },  { VM_DONTCOPY, "dc" },
		{ VM_WIPEONFORK, "wf" },  { VM_GROWSDOWN, "gd" }, { VM_LOCKED, "lo" },
		{ VM_LOCKONFAULT, "lf" }, { VM_RAND_READ, "rr" }, { VM_DONTDUMP, "dd" },
	};

	seq_puts(file, "VmFlags: ");
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (flags & known[i].flag)
			seq_printf(file, "%s ", known[i].name);
	seq_putc(file, '\n');
}

static int show_smap(struct seq_file *file, void *item)
{
	struct vm_area_struct *vma = item;
	struct sizes sizes = {};

	if (vma != &vdso)
		add_sizes(&sizes, vma);
	show_map(file, vma);
	show_size(file, "Size:", visible_pages(vma) * (PAGE_SIZE / SZ_1K));
	show_size(file, "KernelPageSize:", PAGE_SIZE / SZ_1K);
	show_size(file, "MMUPageSize:", PAGE_SIZE / SZ_1K);
	show_sizes(file, &sizes);
	show_flags(file, vma->vm_flags);
	return 0;
}

struct reader {
	struct mm_struct *mm; /* NULL for a kernel thread or a zombie */
	bool locked;
};

/* Gets the first mapping, and sums up all. */
static int show_rollup(struct seq_file *file, void *item)
{
	struct vm_area_struct *first = item, *vma;
	VMA_ITERATOR(cursor, ((struct reader *)file->private)->mm, 0);
	struct sizes sizes = {};
	unsigned long end = 0;

	for_each_vma(cursor, vma) {
		add_sizes(&sizes, vma);
		end = vma->vm_end;
	}
	start_line(file, first->vm_start, end, 0, 0, NULL);
	seq_pad(file, ' ');
	seq_puts(file, "[rollup]\n");
	show_sizes(file, &sizes);
	return 0;
}

/* A position is an address, so that a change between two reads repeats or skips no other line. */
static void *find(struct reader *reader, loff_t position)
{
	struct vm_area_struct *vma;

	for_each_mapping(vma, reader->mm, position, TASK_SIZE)
		if (visible_pages(vma))
			break;
	return position < vdso.vm_end && (!vma || vma->vm_start > vdso.vm_start) ? &vdso : vma;
}

static void *start(struct seq_file *file, loff_t *position)
{
	struct reader *reader = file->private;

	if (!reader->mm || !mmget_not_zero(reader->mm))
		return NULL;
	if (mmap_read_lock_killable(reader->mm)) {
		mmput(reader->mm);
		return ERR_PTR(-EINTR);
	}
	reader->locked = true;
	return find(reader, *position);
}

static void *next(struct seq_file *file, void *item, loff_t *position)
{
	*position = ((struct vm_area_struct *)item)->vm_end;
	return find(file->private, *position);
}

static void *no_next(struct seq_file *file, void *item, loff_t *position)
{
	*position = TASK_SIZE;
	return NULL;
}

static void stop(struct seq_file *file, void *item)
{
	struct reader *reader = file->private;

	if (reader->locked) {
		reader->locked = false;
		mmap_read_unlock(reader->mm);
		mmput(reader->mm);
	}
}

static int open_with(struct inode *inode, struct file *file, const struct seq_operations *walk)
{
	struct reader *reader = __seq_open_private(file, walk, sizeof(*reader));
	struct mm_struct *mm;

	if (!reader)
		return -ENOMEM;
	mm = proc_mem_open(inode, PTRACE_MODE_READ);
	if (IS_ERR(mm)) {
		seq_release_private(inode, file);
		return PTR_ERR(mm);
	}
	reader->mm = mm;
	return 0;
}

static int release(struct inode *inode, struct file *file)
{
	struct reader *reader = ((struct seq_file *)file->private_data)->private;

	if (reader->mm)
		mmdrop(reader->mm);
	return seq_release_private(inode, file);
}

#define DEFINE_LISTING(name, show_item, next_item)                     \
	static int open_##name(struct inode *inode, struct file *file) \
	{                                                              \
		static const struct seq_operations walk = {            \
			.start = start,                                \
			.next = next_item,                             \
			.stop = stop,                                  \
			.show = show_item,                             \
		};                                                     \
                                                                       \
		return open_with(inode, file, &walk);                  \
	}                                                              \
	const struct file_operations proc_pid_##name##_operations = {  \
		.open = open_##name,                                   \
		.read = seq_read,                                      \
		.llseek = seq_lseek,                                   \
		.release = release,                                    \
	}

DEFINE_LISTING(maps, show_map, next);
DEFINE_LISTING(smaps, show_smap, next);
DEFINE_LISTING(smaps_rollup, show_rollup, no_next);
