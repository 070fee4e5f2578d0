/* SPDX-License-Identifier: GPL-2.0 */
/* The enclave image. Nothing in it is freed or made read-only later. */
#define RO_AFTER_INIT_DATA
#define RUNTIME_DISCARD_EXIT

#include <asm-generic/vmlinux.lds.h>
#include <abi/layout.h>
#include <asm/cache.h>
#include <asm/thread_info.h>

OUTPUT_FORMAT("elf64-x86-64")
OUTPUT_ARCH(i386:x86-64)
ENTRY(enclave_entry)
EXTERN(enclave_entry)
jiffies = jiffies_64;

PHDRS {
	text PT_LOAD FLAGS(5);
	rodata PT_LOAD FLAGS(4);
	data PT_LOAD FLAGS(6);
}

SECTIONS {
	. = ENCLAVE_IMAGE;
	_text = .;
	_stext = .;
	.text : {
		ENTRY_TEXT
		TEXT_TEXT
		SCHED_TEXT
		LOCK_TEXT
		IRQENTRY_TEXT
		SOFTIRQENTRY_TEXT
		*(.text.*)
	} :text
	INIT_TEXT_SECTION(16)
	.exit.text : { EXIT_TEXT }
	_etext = .;

	/* Beyond _etext, so a thread that runs here counts as being in the program. */
	. = ALIGN(PAGE_SIZE);
	.vdso : { *(.vdso) }
	. = ALIGN(PAGE_SIZE);
	lkl_executable_end = .;

	.rodata.start : { LONG(0) } :rodata
	RO_DATA(16)

	. = ALIGN(PAGE_SIZE);
	_sdata = .;
	.data..ro_after_init : {
		__start_ro_after_init = .;
		*(.data..ro_after_init)
		__end_ro_after_init = .;
	} :data
	RW_DATA(L1_CACHE_BYTES, PAGE_SIZE, THREAD_SIZE)
	EXCEPTION_TABLE(16)
	_edata = .;

	__init_begin = .;
	INIT_DATA_SECTION(16)
	.exit.data : { EXIT_DATA }
	PERCPU_SECTION(L1_CACHE_BYTES)
	__init_end = .;
	.data.rest : { *(.data.*) *(.got) *(.got.plt) }

	BSS_SECTION(0, PAGE_SIZE, 0)
	.bss.rest : { *(.bss.*) }
	. = ALIGN(PAGE_SIZE);
	_end = .;

	DWARF_DEBUG
	ELF_DETAILS
	DISCARDS
	/DISCARD/ : { *(.eh_frame) }
}

ASSERT(_end <= ENCLAVE_INITRD, "the image runs into the initramfs")
