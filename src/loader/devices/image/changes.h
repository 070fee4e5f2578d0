/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which parts of an image have changed, in memory that the device process shares with the loader.
 * The loader can also hold all changes up, so that the image stands still.
 */
#ifndef LOADER_DEVICES_IMAGE_CHANGES_H
#define LOADER_DEVICES_IMAGE_CHANGES_H

#include <stdbool.h>
#include <stdint.h>

struct image_range {
	uint64_t offset, size;
};

struct changes;

/* Before the fork. NULL on failure. */
struct changes *changes_create(uint64_t image_size);

/* For the device's thread. */

/* Before a change starts. False while changes are held up; ask again after a wake-up. */
bool changes_begin(struct changes *changes);
/* Once it is over, also if it failed. */
void changes_end(struct changes *changes, const struct image_range *ranges, unsigned int count);

/* For the loader. */

/* Notes the changes that end from now on. False if another thread has asked for that. */
bool changes_watch(struct changes *changes);
void changes_unwatch(struct changes *changes);

/* The bytes that changes_take() has yet to return, or a little more. */
uint64_t changes_pending(const struct changes *changes);
/* Moves `range` on to the next that has changed, and forgets that it has. Start with zeroes. */
bool changes_take(struct changes *changes, struct image_range *range);

/* Wake the device after letting go. */
void changes_hold(struct changes *changes, bool is_held);
bool changes_are_under_way(const struct changes *changes);

#endif
