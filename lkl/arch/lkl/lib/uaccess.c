// SPDX-License-Identifier: GPL-2.0
/* The second try of a short copy to or from a program's memory. See copy.S. */
#include <linux/uaccess.h>

/* The fault that ended the first may have slept, and a relative's page may be in place by now. */
unsigned long lkl_copy_user_again(void *to, const void *from, unsigned long size)
{
	return lkl_has_turn() ? lkl_copy_user_exactly(to, from, size) : size;
}
