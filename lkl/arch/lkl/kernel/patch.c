// SPDX-License-Identifier: GPL-2.0
/* No site is patched: every `syscall` instruction traps. */
#include <asm/patch.h>

void lkl_patch_site(struct pt_regs *regs)
{
}

void lkl_patch_redirect(struct pt_regs *regs)
{
}

void lkl_patch_unredirect(struct pt_regs *regs)
{
}

void lkl_patch_forget(struct mm_struct *mm, unsigned long start, unsigned long end)
{
}

void lkl_patch_exit(struct mm_struct *mm)
{
}
