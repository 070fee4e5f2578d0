// SPDX-License-Identifier: GPL-2.0
/* mincore(). */
#include <linux/syscalls.h>
#include <linux/uaccess.h>

#include "calls.h"

#define PIECE_PAGES 256

struct piece {
	unsigned long start;
	u8 resident[PIECE_PAGES];
};

bool is_resident(struct vm_area_struct *vma, unsigned long address)
{
	unsigned int state = page_state(address);

	if (vma->vm_file)
		return is_direct(vma) || state || cache_has_page(vma, address);
	return state && !(state & (IS_LAZY | IS_CLEAN));
}

static int look(struct vm_area_struct *vma, unsigned long start, unsigned long end,
		unsigned long argument)
{
	struct piece *piece = (struct piece *)argument;

	guard_range(start, end);
	pages_settle(start, end);
	for (; start < end; start += PAGE_SIZE)
		piece->resident[PHYS_PFN(start - piece->start)] = is_resident(vma, start);
	return 0;
}

SYSCALL_DEFINE3(mincore, unsigned long, start, size_t, size, unsigned char __user *, resident)
{
	int error = visit_mappings(start, size, NULL, 0);
	struct piece piece;

	for (unsigned long done = 0, count; !error && done < PFN_UP(size); done += count) {
		count = min_t(unsigned long, PFN_UP(size) - done, PIECE_PAGES);
		piece.start = start + PFN_PHYS(done);
		error = visit_mappings(piece.start, PFN_PHYS(count), look, (unsigned long)&piece);
		if (!error && copy_to_user(resident + done, piece.resident, count))
			error = -EFAULT;
		cond_resched();
	}
	return error;
}
