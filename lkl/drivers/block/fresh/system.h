/* SPDX-License-Identifier: GPL-2.0 */
/* All that the core takes from Linux. The crash model puts its own in place of this file. */
#ifndef LKL_DRIVERS_BLOCK_FRESH_SYSTEM_H
#define LKL_DRIVERS_BLOCK_FRESH_SYSTEM_H

#include <linux/hash.h>
#include <linux/list.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#endif
