/* SPDX-License-Identifier: GPL-2.0 */
/* Describes the programs that this kernel runs: ELF files for x86-64. */
#ifndef _ASM_LKL_ELF_H
#define _ASM_LKL_ELF_H

#include <asm/ptrace.h>

#define ELF_CLASS ELFCLASS64
#define ELF_DATA ELFDATA2LSB
#define ELF_ARCH EM_X86_64
#define ELF_EXEC_PAGESIZE 4096
#define ELF_NGREG 27
#define CORE_DUMP_USE_REGSET

typedef unsigned long elf_greg_t;
typedef elf_greg_t elf_gregset_t[ELF_NGREG];
typedef struct {
	unsigned char fxsave[512];
} elf_fpregset_t;

#define elf_check_arch(header) ((header)->e_machine == EM_X86_64)

/* The most that a signal takes of a stack, on this processor. */
unsigned long lkl_signal_frame_size(void);

#endif
