/* SPDX-License-Identifier: GPL-2.0 */
/* What a fresh disk stores, and where. docs/reference/fresh-format.md is the specification. */
#ifndef LKL_DRIVERS_BLOCK_FRESH_FORMAT_H
#define LKL_DRIVERS_BLOCK_FRESH_FORMAT_H

#include "system.h"

#define FRESH_MAGIC "rktfresh"
#define FRESH_VERSION 1
#define FRESH_BLOCK 4096
#define FRESH_ID_SIZE 16

/* Data is at level 0. A node has the entries of the level below. */
#define FANOUT_BITS 7
#define FANOUT (1 << FANOUT_BITS)
#define LEAF_LEVEL 1
#define ROOT_LEVEL 5
#define MAX_BLOCKS (1ULL << (FANOUT_BITS * ROOT_LEVEL))

/* A place is a block of the device, counted from the end of the LUKS header. */
#define SUPERBLOCK_PLACE(copy) (128 * (copy))
#define JOURNAL_PLACE 256
#define JOURNAL_RECORDS 2048
#define FIRST_GROUP_PLACE 2304
#define GROUP_BLOCKS (FANOUT * FANOUT)
#define GROUP_NODE_PLACES 288

#define RECORD_CHANGES 100
#define COUNTER_BITS 30

/* What it takes to find a block, to decrypt it, and to know that it is the latest. */
struct entry {
	u8 tag[16];
	u8 salt[12];
	u32 counter : COUNTER_BITS, side : 1, is_present : 1;
};

enum label_kind {
	LABEL_BLOCK,
	LABEL_RECORD,
	LABEL_SUPERBLOCK
};

/* The associated data, which says what a ciphertext is. */
struct label {
	u8 kind, level, zeros[6];
	u64 index;
	u8 epoch[FRESH_ID_SIZE]; /* for a record */
};

struct change {
	u64 block;
	struct entry entry;
};

struct record {
	struct entry seal;
	struct record_body {
		u64 commit;
		u32 count, is_last;
		struct change changes[RECORD_CHANGES];
		u8 zeros[48];
	} body;
};

struct superblock {
	char magic[8];
	u64 version;
	u64 blocks; /* the label's index */
	u8 zeros[8];
	struct entry seal;
	struct checkpoint {
		u64 generation, commit;
		u8 run[FRESH_ID_SIZE];
		u8 epoch[FRESH_ID_SIZE]; /* random; it ties the journal's records to this */
		struct entry root;
	} body;
	u8 more_zeros[FRESH_BLOCK - 144];
};

static_assert(sizeof(struct entry) * FANOUT == FRESH_BLOCK && sizeof(struct label) == 32);
static_assert(sizeof(struct record) == FRESH_BLOCK && sizeof(struct superblock) == FRESH_BLOCK);

static inline struct label block_label(unsigned int level, u64 index)
{
	return (struct label){ .kind = LABEL_BLOCK, .level = level, .index = index };
}

/* A node above a group's own lies in the first group that it covers. */
static inline u64 place_of(unsigned int level, u64 index, unsigned int side)
{
	u64 group = (index << (FANOUT_BITS * level)) / GROUP_BLOCKS;
	u64 start = FIRST_GROUP_PLACE + group * (GROUP_NODE_PLACES + 2 * GROUP_BLOCKS);

	if (!level)
		return start + GROUP_NODE_PLACES + side * GROUP_BLOCKS + index % GROUP_BLOCKS;
	if (level == LEAF_LEVEL)
		return start + side * FANOUT + index % FANOUT;
	return start + 2 * FANOUT + 2 * (level - 2) + side;
}

static inline u64 places_for(u64 blocks)
{
	return place_of(0, blocks - 1, 1) + 1;
}

#endif
