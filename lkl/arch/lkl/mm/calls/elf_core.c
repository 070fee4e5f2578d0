// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a core dump as x86-64 Linux does. Its own writer comes with its loader, and both need an
 * MMU. The other threads of the process wait for the dump, so nothing changes its mappings.
 */
#include <linux/binfmts.h>
#include <linux/coredump.h>
#include <linux/elf.h>
#include <linux/elfcore.h>
#include <linux/regset.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "calls.h"

#define NOTE_ALIGNMENT 4

struct core {
	struct coredump_params *dump;
	/* The notes are gone through twice, since their size comes before them. */
	bool only_measures;
	size_t notes_size;
	/* NT_FILE. Names could change between the two times. */
	void *files;
	size_t files_size;
	u8 *page;
};

#define for_each_part(part, dump)                               \
	for (struct core_vma_metadata *part = (dump)->vma_meta; \
	     part < (dump)->vma_meta + (dump)->vma_count; part++)

static bool note(struct core *core, int type, const void *data, size_t size)
{
	const char *name = type == NT_X86_XSTATE ? "LINUX" : "CORE";
	Elf64_Nhdr header = { .n_namesz = strlen(name) + 1, .n_descsz = size, .n_type = type };
	struct coredump_params *dump = core->dump;

	if (core->only_measures) {
		core->notes_size += sizeof(header) + ALIGN(header.n_namesz, NOTE_ALIGNMENT) +
				    ALIGN(size, NOTE_ALIGNMENT);
		return true;
	}
	return dump_emit(dump, &header, sizeof(header)) && dump_emit(dump, name, header.n_namesz) &&
	       dump_align(dump, NOTE_ALIGNMENT) && dump_emit(dump, data, size) &&
	       dump_align(dump, NOTE_ALIGNMENT);
}

/* The first set has the general registers. */
static bool note_thread(struct core *core, struct task_struct *task)
{
	const struct user_regset_view *view = task_user_regset_view(task);
	struct elf_prstatus status;

	memset(&status, 0, sizeof(status));
	status.common.pr_info.si_signo = status.common.pr_cursig = core->dump->siginfo->si_signo;
	status.common.pr_sigpend = task->pending.signal.sig[0];
	status.common.pr_sighold = task->blocked.sig[0];
	status.common.pr_pid = task_pid_vnr(task);
	status.pr_fpvalid = true;
	if (regset_get(task, view->regsets, sizeof(status.pr_reg), &status.pr_reg) < 0 ||
	    !note(core, NT_PRSTATUS, &status, sizeof(status)))
		return false;
	for (unsigned int i = 1; i < view->n; i++) {
		int size = regset_get(task, &view->regsets[i], PAGE_SIZE, core->page);

		if (size < 0 || !note(core, view->regsets[i].core_note_type, core->page, size))
			return false;
	}
	return true;
}

static bool note_process(struct core *core)
{
	struct mm_struct *mm = current->mm;
	struct elf_prpsinfo process;
	size_t size;

	memset(&process, 0, sizeof(process));
	process.pr_sname = 'R';
	process.pr_pid = task_tgid_vnr(current);
	process.pr_uid = from_kuid_munged(current_user_ns(), current_uid());
	process.pr_gid = from_kgid_munged(current_user_ns(), current_gid());
	get_task_comm(process.pr_fname, current->group_leader);
	size = access_remote_vm(mm, mm->arg_start, process.pr_psargs,
				min_t(size_t, mm->arg_end - mm->arg_start, ELF_PRARGSZ - 1), 0);
	while (size--)
		process.pr_psargs[size] = process.pr_psargs[size] ?: ' ';
	return note(core, NT_PRPSINFO, &process, sizeof(process));
}

static bool note_all(struct core *core)
{
	const unsigned long *auxv = current->mm->saved_auxv;
	size_t words = 2;
	siginfo_t signal;

	while (auxv[words - 2] != AT_NULL)
		words += 2;
	copy_siginfo_to_external(&signal, core->dump->siginfo);
	/* Debuggers take the first thread for the one that got the signal. */
	if (!note_thread(core, current) || !note_process(core) ||
	    !note(core, NT_SIGINFO, &signal, sizeof(signal)) ||
	    !note(core, NT_AUXV, auxv, words * sizeof(*auxv)) ||
	    (core->files && !note(core, NT_FILE, core->files, core->files_size)))
		return false;
	for (struct core_thread *other = current->signal->core_state->dumper.next; other;
	     other = other->next) {
		if (!note_thread(core, other->task))
			return false;
	}
	return true;
}

/* A count, the page size, each mapping's start, end and page offset, and then their paths. */
static bool list_files(struct core *core, unsigned long count, size_t room)
{
	unsigned long *words __free(kvfree) = kvmalloc(room, GFP_KERNEL | __GFP_NOWARN);
	unsigned long *next = words;
	size_t size = (2 + 3 * count) * sizeof(*words);

	if (!words || size > room)
		return false;
	*next++ = count;
	*next++ = PAGE_SIZE;
	for_each_part(part, core->dump)
	{
		const char *path;

		if (!part->file)
			continue;
		path = d_path(file_user_path(part->file), core->page, PAGE_SIZE);
		if (IS_ERR(path) || strscpy((char *)words + size, path, room - size) < 0)
			return false;
		size += strlen(path) + 1;
		*next++ = part->start;
		*next++ = part->end;
		*next++ = part->pgoff;
	}
	core->files = no_free_ptr(words);
	core->files_size = size;
	return true;
}

/* A dump can do without them. */
static void find_files(struct core *core)
{
	unsigned long count = 0;

	for_each_part(part, core->dump) count += !!part->file;
	for (size_t room = SZ_16K; room <= core_file_note_size_limit; room *= 2) {
		if (list_files(core, count, room))
			break;
	}
}

/* Without an MMU, Linux would dump all of every private mapping. */
static void trim(struct core_vma_metadata *part)
{
	struct vm_area_struct *vma;
	unsigned long used_end;

	guard(mmap_read_lock)(current->mm);
	vma = vma_at(current->mm, part->start);
	part->start = visible_start(vma);
	if (!part->dump_size || is_direct(vma)) {
		part->dump_size = 0;
	} else if (!vma->vm_file) {
		used_end = part->start;
		for (unsigned long at; (at = next_committed(used_end, part->end)) < part->end;)
			used_end = next_uncommitted(at, part->end);
		part->dump_size = used_end - part->start;
	} else if (!is_shared(vma) && !pages_count(part->start, part->end, 0, IS_CLEAN)) {
		/* The file has all this. Its first page tells a debugger which build that was. */
		part->dump_size = part->pgoff || !rights_of(vma) ? 0 : PAGE_SIZE;
	}
}

static bool write_segment(struct coredump_params *dump, const struct core_vma_metadata *part,
			  loff_t *offset)
{
	Elf64_Phdr segment = {
		.p_type = PT_LOAD,
		.p_flags = (part->flags & VM_READ ? PF_R : 0) |
			   (part->flags & VM_WRITE ? PF_W : 0) | (part->flags & VM_EXEC ? PF_X : 0),
		.p_offset = *offset,
		.p_vaddr = part->start,
		.p_filesz = part->dump_size,
		.p_memsz = part->end - part->start,
		.p_align = PAGE_SIZE,
	};

	*offset += part->dump_size;
	return dump_emit(dump, &segment, sizeof(segment));
}

/* As the program wrote it, without our patches. False for a page that cannot be read. */
static bool read_page(unsigned long address, u8 *to)
{
	struct vm_area_struct *vma;

	guard(mmap_read_lock)(current->mm);
	vma = vma_at(current->mm, address);
	if (read_mapped_page(vma, address, to))
		return false;
	watchers_conceal(vma, address, to);
	return true;
}

/* Zeros become holes. */
static bool write_pages(struct core *core, const struct core_vma_metadata *part)
{
	unsigned long end = part->start + part->dump_size;

	for (unsigned long at = part->start; at < end; at += PAGE_SIZE) {
		unsigned long next = part->file ? at : next_committed(at, end);

		dump_skip(core->dump, next - at);
		at = next;
		if (at == end)
			break;
		if (!read_page(at, core->page) || is_all_zeros(core->page))
			dump_skip(core->dump, PAGE_SIZE);
		else if (!dump_emit(core->dump, core->page, PAGE_SIZE))
			return false;
		if (fatal_signal_pending(current))
			return false;
		cond_resched();
	}
	return true;
}

static bool write_all(struct core *core)
{
	struct coredump_params *dump = core->dump;
	const struct core_vma_metadata vdso = {
		.start = vdso_start(),
		.end = vdso_end(),
		.flags = VM_READ | VM_EXEC,
		.dump_size = vdso_end() - vdso_start(),
	};
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELF_CLASS, ELF_DATA, EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = ELF_ARCH,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = dump->vma_count + 2,
	};
	Elf64_Phdr notes = {
		.p_type = PT_NOTE,
		.p_offset = sizeof(header) + header.e_phnum * sizeof(notes),
		.p_filesz = core->notes_size,
		.p_align = NOTE_ALIGNMENT,
	};
	loff_t first = PAGE_ALIGN(notes.p_offset + notes.p_filesz), offset = first;
	bool is_whole = dump_emit(dump, &header, sizeof(header)) &&
			dump_emit(dump, &notes, sizeof(notes)) &&
			write_segment(dump, &vdso, &offset);

	for_each_part(part, dump) is_whole = is_whole && write_segment(dump, part, &offset);
	if (!is_whole || !note_all(core))
		return false;
	dump_skip_to(dump, first);
	is_whole = dump_emit(dump, (void *)vdso.start, vdso.dump_size);
	for_each_part(part, dump) is_whole = is_whole && write_pages(core, part);
	return is_whole;
}

/* As on Linux, a dump that the limit has cut short counts as one. */
int write_core(struct coredump_params *dump)
{
	u8 *page __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);
	struct core core = { .dump = dump, .only_measures = true, .page = page };
	bool has_begun;

	if (!page || dump->vma_count + 2 >= PN_XNUM)
		return false;
	for_each_part(part, dump) trim(part);
	find_files(&core);
	has_begun = note_all(&core);
	core.only_measures = false;
	if (has_begun)
		write_all(&core);
	kvfree(core.files);
	return has_begun;
}
