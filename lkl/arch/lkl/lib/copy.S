/* SPDX-License-Identifier: GPL-2.0 */
/* Copying and filling memory without vector registers. */
#include <linux/linkage.h>

/* From here on a string instruction is faster than a loop. */
#define LONG_COPY 256

/* An instruction that continues at `fixup`, if there is one, when it faults. */
.macro access fixup, instruction:vararg
.Laccess\@:
	\instruction
.ifnc \fixup, none
	.pushsection __ex_table, "a"
	.balign 8
	.quad .Laccess\@, \fixup
	.popsection
.endif
.endm

/*
 * Copies rdx < LONG_COPY bytes from rsi to rdi and returns, keeping those three and rax. The first
 * and last pieces may overlap. Up to 32 bytes are all loaded before any is stored.
 */
.macro short_copy fixup
	cmp	$16, %rdx
	ja	3f
	cmp	$8, %edx
	jb	1f
	access \fixup, mov (%rsi), %r8
	access \fixup, mov -8(%rsi,%rdx), %r9
	access \fixup, mov %r8, (%rdi)
	access \fixup, mov %r9, -8(%rdi,%rdx)
	ret
1:	cmp	$4, %edx
	jb	2f
	access \fixup, mov (%rsi), %r8d
	access \fixup, mov -4(%rsi,%rdx), %r9d
	access \fixup, mov %r8d, (%rdi)
	access \fixup, mov %r9d, -4(%rdi,%rdx)
	ret
2:	test	%edx, %edx
	jz	5f
	mov	%edx, %ecx
	shr	%ecx
	access \fixup, movzbl (%rsi), %r8d
	access \fixup, movzbl (%rsi,%rcx), %r9d
	access \fixup, movzbl -1(%rsi,%rdx), %r10d
	access \fixup, mov %r8b, (%rdi)
	access \fixup, mov %r9b, (%rdi,%rcx)
	access \fixup, mov %r10b, -1(%rdi,%rdx)
	ret
3:	access \fixup, mov -16(%rsi,%rdx), %r10
	access \fixup, mov -8(%rsi,%rdx), %r11
	mov	$16, %ecx
4:	access \fixup, mov -16(%rsi,%rcx), %r8
	access \fixup, mov -8(%rsi,%rcx), %r9
	access \fixup, mov %r8, -16(%rdi,%rcx)
	access \fixup, mov %r9, -8(%rdi,%rcx)
	add	$16, %ecx
	cmp	%edx, %ecx
	jb	4b
	access \fixup, mov %r10, -16(%rdi,%rdx)
	access \fixup, mov %r11, -8(%rdi,%rdx)
5:	ret
.endm

	.text

/* Also right for overlapping ranges if rdi is the lower. */
SYM_FUNC_START(memcpy)
	mov	%rdi, %rax
	cmp	$LONG_COPY, %rdx
	jae	.Llong_copy
	short_copy none
.Llong_copy:
	mov	%rdx, %rcx
	rep movsb
	ret
SYM_FUNC_END(memcpy)

SYM_FUNC_START(memmove)
	mov	%rdi, %rax
	sub	%rsi, %rax
	cmp	%rdx, %rax
	jae	memcpy
	mov	%rdi, %rax
1:	cmp	$8, %rdx
	jb	2f
	sub	$8, %rdx
	mov	(%rsi,%rdx), %rcx
	mov	%rcx, (%rdi,%rdx)
	jmp	1b
2:	sub	$1, %rdx
	jc	3f
	movzbl	(%rsi,%rdx), %ecx
	mov	%cl, (%rdi,%rdx)
	jmp	2b
3:	ret
SYM_FUNC_END(memmove)

SYM_FUNC_START(memset)
	movzbl	%sil, %eax
	mov	%rdi, %r8
	lea	-8(%rdx), %rcx
	cmp	$LONG_COPY - 8, %rcx
	jae	2f
	movabs	$0x0101010101010101, %rsi
	imul	%rsi, %rax
1:	mov	%rax, (%rdi,%rcx)
	sub	$8, %rcx
	jg	1b
	mov	%rax, (%rdi)
	mov	%r8, %rax
	ret
2:	mov	%rdx, %rcx
	rep stosb
	mov	%r8, %rax
	ret
SYM_FUNC_END(memset)

/* Returns how many bytes were not copied. After a fault, a short copy starts again to find out. */
SYM_FUNC_START(lkl_copy_user)
	xor	%eax, %eax
	cmp	$LONG_COPY, %rdx
	jae	lkl_copy_user_exactly
	short_copy lkl_copy_user_again
SYM_INNER_LABEL(lkl_copy_user_exactly, SYM_L_GLOBAL)
	mov	%rdx, %rcx
	access .Lremainder, rep movsb
.Lremainder:
	mov	%rcx, %rax
	ret
SYM_FUNC_END(lkl_copy_user)

/* In units of 8 bytes, as host memory needs. Returns how many were not copied. */
SYM_FUNC_START(lkl_copy_user_units)
	mov	%rdx, %rcx
	access .Lremainder, rep movsq
	jmp	.Lremainder
SYM_FUNC_END(lkl_copy_user_units)

SYM_FUNC_START(lkl_clear_user)
	xor	%eax, %eax
	mov	%rsi, %rcx
	access .Lremainder, rep stosb
	jmp	.Lremainder
SYM_FUNC_END(lkl_clear_user)
