/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fresh disk: each block has two places, and a tree of tags says which one is current.
 * docs/internals/fresh-disk.md has the protocol.
 *
 *   target.c, device.c, cipher.c       Linux's side: device-mapper, bios, keys
 *   open.c, chores.c, tidy.c           recovery; punching; tidying
 *   commit.c, journal.c, superblock.c  what makes changes last
 *   request.c, stage.c                 reads and writes, and their order; small writes
 *   tree.c, batch.c                    the cache of nodes; waiting for the device
 *
 * All but the first line is the core, which reaches Linux only through system.h and the last part
 * of this file.
 */
#ifndef LKL_DRIVERS_BLOCK_FRESH_FRESH_H
#define LKL_DRIVERS_BLOCK_FRESH_FRESH_H

#include "anchor.h"
#include "slots.h"

/* How many blocks of its own the core reads or writes at once. */
#define SCRATCH_BLOCKS 32
#define STAGES 8
#define STAGE_BLOCKS 8
/* In commands. Tidying a leaf whose sides are random takes 64. */
#define WASTE_WORTH_TIDYING 48

/* A claim only takes blocks for itself. Its `done` is called once it has them. */
enum operation {
	OP_READ,
	OP_WRITE,
	OP_FLUSH,
	OP_DISCARD,
	OP_CLAIM
};

/* Of the device's own blocks, as they are stored. */
struct transfer {
	void (*done)(struct transfer *transfer, int error);
};

/* Transfers or requests that a task waits for. */
struct batch {
	struct transfer transfer;
	struct fresh *disk;
	unsigned int pending;
	int error;
};

struct node {
	struct fresh *disk;
	struct node *parent; /* held; NULL while this is blank */
	struct entry *entries;
	u64 index;
	unsigned int level;
	/* By children, requests, being dirty, and waiting to be punched. */
	unsigned int holds;
	bool is_loading, is_dirty; /* dirty: it differs from the last checkpoint */
	int error; /* of its load */
	struct transfer load;
	struct hlist_node hash_link;
	struct list_head link; /* among the unheld or the dirty */
	struct list_head waiting; /* requests */

	/* The rest is for leaves. */
	struct list_head active; /* requests */
	slots_t changed; /* since the latest commit began */
	slots_t committing; /* by the commit under way, and so not to be changed */
	slots_t freed; /* their unused places are to be punched */
	slots_t forged; /* their tags have failed an active read */
	bool is_to_punch, awaits_commit;
	unsigned int waste; /* commands that its mixed sides have cost */
	unsigned long written_in; /* a round of the chores, or 0 */
	struct list_head changed_link, committing_link, freed_link, untidy_link;
};

/* It concerns blocks of one leaf, or none if it is a flush. */
struct fresh_request {
	struct fresh *disk;
	enum operation operation;
	bool is_durable; /* a write that ends like a flush */
	u64 block;
	unsigned int count;
	void (*done)(struct fresh_request *request, int error);

	/* The core's own, which start as zeros. */
	struct node *node; /* held: its leaf, or what it waits for */
	struct list_head link;
	unsigned int parts, era;
	bool is_staged;
	int error;
	u64 commit;
};

/* A write that has ended for its sender, and is on its way to the device. */
struct stage {
	struct fresh_request request;
	struct transfer transfer;
	u8 (*blocks)[FRESH_BLOCK];
};

struct fresh {
	struct cipher *cipher;
	bool is_writable;
	u64 places, blocks; /* the device's size, and the disk's */
	u8 run[FRESH_ID_SIZE];
	struct checkpoint found; /* with the commit that recovery reached */

	/* These belong to the commit job, once the disk is open. */
	struct checkpoint checkpoint;
	unsigned int next_record, first_copy;
	void *scratch;

	/* It guards the rest, and all of a node but the entries that a request has claimed. */
	spinlock_t lock;
	wait_queue_head_t events;
	int error; /* after which nothing more is written */
	u64 forgeries;
	bool salvages;

	struct node top; /* the root's parent */
	struct hlist_head *buckets;
	unsigned int bucket_bits;
	unsigned long node_count, dirty_count;
	struct list_head unheld, dirty[ROOT_LEVEL + 1];

	/* Requests that wait: for the resume job, a node, a checkpoint, a commit, the anchor. */
	struct list_head resumed, starved, held, flushes, unconfirmed;
	/* Writes in flight, and how many of those are staged. Each commit begins a new era. */
	unsigned int writes[2], staged[2], era;
	struct stage stages[STAGES];
	unsigned int taken_stages;
	struct list_head changed, committing;
	unsigned long change_count;
	bool has_begun; /* this run has made its first checkpoint */
	bool wants_checkpoint, is_committing;
	u64 commit, allowed;
	struct fresh_anchor *anchor;

	struct list_head freed, untidy, wasteful;
	unsigned long round;
	bool is_in_use, has_chores_due;
};

/* Sparse cannot tell that the loop below runs once, so these two hide the lock from it. */
static inline unsigned long take_lock(struct fresh *disk)
{
	unsigned long flags;

	spin_lock_irqsave(&disk->lock, flags);
	__release(&disk->lock);
	return flags;
}

static inline void drop_lock(struct fresh *disk, unsigned long flags)
{
	__acquire(&disk->lock);
	spin_unlock_irqrestore(&disk->lock, flags);
}

/* Do not jump out of it. */
#define with_lock(disk)                                                \
	for (unsigned long flags_ = take_lock(disk), once_ = 1; once_; \
	     drop_lock(disk, flags_), once_ = 0)

static inline slots_t slots_of(const struct fresh_request *request)
{
	return slot_range(request->block % FANOUT, request->count);
}

/* Those that may still get new tags: a driver seals a write again if it must repeat it. */
static inline unsigned int unsealed_writes(const struct fresh *disk, unsigned int era)
{
	return disk->writes[era] - disk->staged[era];
}

static inline u64 block_at(const struct node *node, unsigned int slot)
{
	return node->index * FANOUT + slot;
}

/* open.c */

enum order {
	ORDER_OPEN,
	ORDER_FORMAT, /* makes an empty disk of `blocks` */
	ORDER_GROW, /* to `blocks` */
	ORDER_VERIFY, /* reads every node */
	ORDER_SALVAGE, /* goes back to before a damaged record, and replaces damaged nodes */
};

/* The caller zeroes the disk, and sets its first three fields. Close it even if this fails. */
int fresh_open(struct fresh *disk, enum order order, u64 blocks);
/* With no request under way: leaves the journal empty. */
void fresh_settle(struct fresh *disk);
/* With no job due either. */
void fresh_close(struct fresh *disk);

/* chores.c */

void fresh_chores_job(struct fresh *disk);
void chores_punch(struct fresh *disk);

/* tidy.c */

void fresh_tidy_job(struct fresh *disk);
void tidy_cold_leaves(struct fresh *disk);

/* commit.c */

void fresh_commit_job(struct fresh *disk);
int commit_checkpoint(struct fresh *disk);

/* journal.c and superblock.c, which use the scratch blocks */

int journal_append(struct fresh *disk, unsigned long change_count);
int journal_fill(struct fresh *disk);

struct journal_survey {
	unsigned int last_start, end; /* the positions of the last whole commit, and after it */
	u64 commit;
	bool is_last_flushed; /* a later record shows that */
	bool has_gap; /* a commit that was complete is missing */
};

int journal_survey(struct fresh *disk, struct journal_survey *survey);
/* Reads one that the survey has seen. */
int journal_read(struct fresh *disk, unsigned int position, struct record *record);

/* Sets *are_equal unless a checkpoint was cut short. */
int superblock_read(struct fresh *disk, bool *are_equal);
int superblock_write(struct fresh *disk);

/* request.c */

/* May sleep. `done` is called in any context, perhaps before this returns. */
void fresh_submit(struct fresh_request *request);
void fresh_resume_job(struct fresh *disk);
/* For each call of device_carry(). */
void fresh_part_done(struct fresh_request *request, int error);
void fresh_note_forgery(struct node *leaf, unsigned int slot);

/* With the lock held: */
void request_resume_all(struct fresh *disk, struct list_head *requests);
void request_fail_disk(struct fresh *disk, int error);
/* Takes all of the leaf's blocks, unless a request has one of them. */
bool request_claim_leaf(struct fresh_request *claim, struct node *leaf);
/* Sends these claimed slots to their spare places, unless writes must wait. */
bool request_begin_write(struct fresh_request *request, slots_t slots);
void request_end_claim(struct fresh_request *request, int error);
void request_note_freed(struct node *leaf, slots_t slots);
void request_plan_chores(struct fresh *disk);

/* stage.c */

int stages_init(struct fresh *disk);
void stages_await(struct fresh *disk);
void stages_free(struct fresh *disk);
/* Takes an admitted write off the request's hands, if it can. May sleep. */
bool stage_write(struct fresh_request *request, const slots_t sides[2]);

/* tree.c */

int tree_init(struct fresh *disk);
void tree_free(struct fresh *disk);
void tree_load(struct node *node);
/* Stores the dirty nodes in their spare places. Every write must have its tag. */
int tree_write(struct fresh *disk);
/* For the shrinker. */
unsigned long fresh_spare_nodes(const struct fresh *disk);
unsigned long fresh_drop_nodes(struct fresh *disk, unsigned long most);

/* With the lock held: */
void node_hold(struct node *node);
void node_release(struct node *node);
/*
 * Holds the leaf, or else the node on the way to it that is being loaded. If *is_new is set, call
 * tree_load() on that. NULL while all nodes are in use.
 */
struct node *tree_descend(struct fresh *disk, u64 leaf_index, bool *is_new);
bool tree_is_too_dirty(const struct fresh *disk);
/* False for lack of memory. */
bool tree_mark_dirty(struct node *node);
void tree_mark_clean(struct fresh *disk);
slots_t node_slots_on(const struct node *node, unsigned int side, slots_t among);

/* batch.c */

void batch_init(struct batch *batch, struct fresh *disk);
void batch_expect(struct batch *batch);
void batch_note_done(struct batch *batch, int error);
void batch_add(struct batch *batch, enum operation operation, u64 place, void *blocks,
	       unsigned int count);
/* Returns the first error so far. More can be added afterwards. */
int batch_wait(struct batch *batch);
int transfer_now(struct fresh *disk, enum operation operation, u64 place, void *blocks,
		 unsigned int count);

/* What the core needs of Linux's side. */

/* Seals with a new nonce. It leaves the entry's side and presence alone. */
void cipher_seal(struct cipher *cipher, struct entry *entry, const struct label *label,
		 const void *from, void *to, size_t size);
/* If the tag fails, `to` is zeroed. */
bool cipher_open(struct cipher *cipher, const struct entry *entry, const struct label *label,
		 const void *from, void *to, size_t size);

/* These three may sleep. */
void device_transfer(struct fresh *disk, struct transfer *transfer, enum operation operation,
		     u64 place, void *blocks, unsigned int count);
/*
 * Seals and writes these slots of the request, or reads and opens those of them that are on this
 * side.
 */
void device_carry(struct fresh_request *request, unsigned int side, unsigned int first,
		  unsigned int count);
void device_zero(struct fresh_request *request, unsigned int first, unsigned int count);
/* Copies a write's plaintext. */
void device_fetch(struct fresh_request *request, void *to);

enum job {
	JOB_RESUME,
	JOB_COMMIT,
	JOB_TIDY, /* in a moment */
	JOB_CHORES,
	JOB_CHORES_LATER
};

/* In any context. A job never runs twice at once. */
void system_start_job(struct fresh *disk, enum job job);
/* The disk's share of memory, in nodes. */
unsigned long system_node_limit(void);

#endif
