/* SPDX-License-Identifier: GPL-2.0 */
/* A fresh disk with all that Linux's side keeps for it. */
#ifndef LKL_DRIVERS_BLOCK_FRESH_TARGET_H
#define LKL_DRIVERS_BLOCK_FRESH_TARGET_H

#include <linux/device-mapper.h>
#include <asm/one_copy.h>

#include "fresh.h"

#define SECTORS_PER_BLOCK (FRESH_BLOCK / SECTOR_SIZE)

struct target {
	struct fresh disk;
	struct dm_dev *device;
	sector_t offset;
	struct bio_set bios;
	struct lkl_edge_key key;

	struct mapped_device *mapping;
	struct list_head link;
	struct workqueue_struct *jobs;
	struct work_struct resume, commit;
	struct delayed_work tidy, chores;
	struct shrinker *shrinker;
	bool is_suspended;
};

static inline struct target *target_of(struct fresh *disk)
{
	return container_of(disk, struct target, disk);
}

/* Fails unless the device is one of our drivers'. */
int device_init(struct target *target);

#endif
