// SPDX-License-Identifier: GPL-2.0
/* Loading x86-64 ELF programs. Linux's own loader needs an MMU for the stack. */
#include <linux/binfmts.h>
#include <linux/elf.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/personality.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "calls.h"

struct elf {
	struct file *file;
	Elf64_Ehdr header;
	Elf64_Phdr *segments;
	unsigned long start, end, alignment; /* of all loaded segments, at their link addresses */
	unsigned long bias;
};

#define for_each_segment(segment, elf)                    \
	for (const Elf64_Phdr *segment = (elf)->segments; \
	     segment < (elf)->segments + (elf)->header.e_phnum; segment++)

static int read_exactly(struct file *file, void *buffer, size_t size, loff_t offset)
{
	ssize_t done = kernel_read(file, buffer, size, &offset);

	return done == size ? 0 : done < 0 ? done : -ENOEXEC;
}

static int measure_segments(struct elf *elf)
{
	elf->start = ULONG_MAX;
	elf->alignment = PAGE_SIZE;
	for_each_segment(segment, elf) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_filesz > segment->p_memsz || segment->p_memsz > TASK_SIZE ||
		    segment->p_vaddr > TASK_SIZE - segment->p_memsz ||
		    !PAGE_ALIGNED(segment->p_vaddr - segment->p_offset))
			return -ENOEXEC;
		elf->start = min_t(u64, elf->start, segment->p_vaddr & PAGE_MASK);
		elf->end = max_t(u64, elf->end, PAGE_ALIGN(segment->p_vaddr + segment->p_memsz));
		if (is_power_of_2(segment->p_align) && segment->p_align <= SZ_1G)
			elf->alignment = max_t(u64, elf->alignment, segment->p_align);
	}
	return elf->start < elf->end ? 0 : -ENOEXEC;
}

static int parse(struct elf *elf)
{
	const Elf64_Ehdr *header = &elf->header;
	int error = read_exactly(elf->file, &elf->header, sizeof(*header), 0);
	size_t size = header->e_phnum * sizeof(Elf64_Phdr);

	if (error)
		return error;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) || header->e_ident[EI_CLASS] != ELF_CLASS ||
	    !elf_check_arch(header) || (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
	    header->e_phentsize != sizeof(Elf64_Phdr) || !size || size > SZ_64K)
		return -ENOEXEC;
	elf->segments = kmalloc(size, GFP_KERNEL);
	if (!elf->segments)
		return -ENOMEM;
	error = read_exactly(elf->file, elf->segments, size, header->e_phoff);
	return error ?: measure_segments(elf);
}

static int open_interpreter(struct linux_binprm *bprm, const struct elf *program,
			    struct elf *interpreter)
{
	for_each_segment(segment, program) {
		char *path __free(kfree) = NULL;
		struct file *file;
		int error;

		if (segment->p_type != PT_INTERP)
			continue;
		if (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX)
			return -ENOEXEC;
		path = kmalloc(segment->p_filesz, GFP_KERNEL);
		if (!path)
			return -ENOMEM;
		error = read_exactly(program->file, path, segment->p_filesz, segment->p_offset);
		if (error || path[segment->p_filesz - 1])
			return error ?: -ENOEXEC;
		file = open_exec(path);
		if (IS_ERR(file))
			return PTR_ERR(file);
		interpreter->file = file;
		would_dump(bprm, file);
		error = parse(interpreter);
		return error == -ENOEXEC ? -ELIBBAD : error;
	}
	return 0;
}

static int map_fixed(struct file *file, unsigned long start, unsigned long end, int prot,
		     unsigned long offset)
{
	unsigned long result;

	if (start >= end)
		return 0;
	result = vm_mmap(file, start, end - start, prot, MAP_PRIVATE | MAP_FIXED, offset);
	return IS_ERR_VALUE(result) ? result : 0;
}

static int map_segment(const struct elf *elf, const Elf64_Phdr *segment)
{
	unsigned long start = elf->bias + segment->p_vaddr, data_end = start + segment->p_filesz;
	unsigned long zeros = segment->p_filesz ? PAGE_ALIGN(data_end) : start & PAGE_MASK;
	int prot = (segment->p_flags & PF_R ? PROT_READ : 0) |
		   (segment->p_flags & PF_W ? PROT_WRITE : 0) |
		   (segment->p_flags & PF_X ? PROT_EXEC : 0);
	int error =
		map_fixed(elf->file, start & PAGE_MASK, zeros, prot, segment->p_offset & PAGE_MASK);

	if (error || segment->p_memsz == segment->p_filesz)
		return error;
	if (segment->p_filesz && prot & PROT_WRITE &&
	    clear_user((void __user *)data_end, zeros - data_end))
		return -EFAULT;
	return map_fixed(NULL, zeros, PAGE_ALIGN(start + segment->p_memsz), prot, 0);
}

static unsigned long map_locked(const struct mapping_request *request)
{
	guard(mmap_write_lock)(current->mm);
	return map_request(request);
}

static void unmap_gaps(unsigned long start, unsigned long end)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;

	guard(mmap_write_lock)(mm);
	while ((vma = vma_within(mm, start, end))) {
		start = vma->vm_end;
		if (vma->vm_file && !rights_of(vma))
			unmap_range(mm, vma->vm_start, start);
	}
}

static int map_image(struct elf *elf)
{
	/* As a mapping of the file, it gets the addresses where its pages were kept. */
	struct mapping_request whole = {
		.file = elf->file,
		.size = elf->end - round_down(elf->start, elf->alignment),
		.flags = MAP_PRIVATE,
		.alignment = elf->alignment,
		.is_placeholder = true,
	};
	bool is_fixed = elf->header.e_type == ET_EXEC;
	unsigned long base = is_fixed ? 0 : map_locked(&whole);

	if (IS_ERR_VALUE(base))
		return base;
	elf->bias = is_fixed ? 0 : base - round_down(elf->start, elf->alignment);
	for_each_segment(segment, elf) {
		int error = segment->p_type == PT_LOAD ? map_segment(elf, segment) : 0;

		if (error)
			return error;
	}
	if (!is_fixed)
		unmap_gaps(base, base + whole.size);
	return 0;
}

/*
 * Each program's heap has its own addresses, even if the program's are fixed. A page right before
 * it keeps the place. If the room is taken after all, brk() fails and malloc() turns to mmap().
 */
static unsigned long place_heap(const struct elf *program)
{
	struct mapping_request marker = { .size = PAGE_SIZE,
					  .flags = MAP_PRIVATE,
					  .placement = PLACE_HEAP };
	unsigned long address;

	/* On SGX1, programs that share addresses share memory, and a marker would split what is
	 * free. */
	if (enclave_is_sgx1() && program->header.e_type == ET_EXEC)
		return program->end;
	address = map_locked(&marker);
	if (IS_ERR_VALUE(address))
		return program->bias + program->end;
	if (enclave_is_sgx1())
		vm_munmap(address, PAGE_SIZE);
	return address + PAGE_SIZE;
}

static void record_layout(struct mm_struct *mm, const struct elf *program)
{
	mm->start_code = ULONG_MAX;
	for_each_segment(segment, program) {
		unsigned long start = program->bias + segment->p_vaddr,
			      end = start + segment->p_filesz;

		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_flags & PF_X) {
			mm->start_code = min(mm->start_code, start);
			mm->end_code = max(mm->end_code, end);
		}
		mm->start_data = max(mm->start_data, start);
		mm->end_data = max(mm->end_data, end);
	}
	mm->start_brk = place_heap(program);
	mm->brk = mm->start_brk;
}

static unsigned long headers_address(const struct elf *elf)
{
	unsigned long offset = elf->header.e_phoff;

	for_each_segment(segment, elf)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return elf->bias + segment->p_vaddr + (offset - segment->p_offset);
	return 0;
}

static int load_elf(struct linux_binprm *bprm);

static struct linux_binfmt elf_format = {
	.load_binary = load_elf,
#ifdef CONFIG_COREDUMP
	.core_dump = write_core,
	.min_coredump = PAGE_SIZE,
#endif
};

/* A failure here kills the process. */
static int replace_process(struct linux_binprm *bprm, struct elf *program, struct elf *interpreter)
{
	const struct elf *first = interpreter->file ? interpreter : program;
	int error = begin_new_exec(bprm);

	if (error)
		return error;
	set_personality(PER_LINUX | (current->personality & ~PER_MASK));
	setup_new_exec(bprm);
	error = map_image(program);
	if (!error && interpreter->file)
		error = map_image(interpreter);
	if (!error)
		error = build_stack(bprm, &(struct program_facts){
						  .headers = headers_address(program),
						  .header_count = program->header.e_phnum,
						  .entry = program->bias + program->header.e_entry,
						  .interpreter_base = interpreter->bias,
					  });
	if (error == -ENOMEM)
		sgx1_kill_for_lack_of_memory();
	if (error)
		return error;
	record_layout(current->mm, program);
	set_binfmt(&elf_format);
	finalize_exec(bprm);
	start_thread(current_pt_regs(), first->bias + first->header.e_entry,
		     current->mm->start_stack);
	return 0;
}

/* A pinned page cannot make way for a program's. Find that out while execve() can still fail. */
static int await_addresses(const struct elf *elf)
{
	bool is_fixed = elf->header.e_type == ET_EXEC && space_contains(elf->start, elf->end);

	return is_fixed ? wait_for_pins(elf->start, elf->end, RIGHTS_NONE) : 0;
}

static int load_elf(struct linux_binprm *bprm)
{
	struct elf program = { .file = bprm->file }, interpreter = {};
	int error = parse(&program) ?: open_interpreter(bprm, &program, &interpreter);

	if (!error)
		error = await_addresses(&program);
	if (!error)
		error = replace_process(bprm, &program, &interpreter);
	if (interpreter.file) {
		exe_file_allow_write_access(interpreter.file);
		fput(interpreter.file);
	}
	kfree(interpreter.segments);
	kfree(program.segments);
	return error;
}

static int __init elf_init(void)
{
	register_binfmt(&elf_format);
	return 0;
}
core_initcall(elf_init);
