/* SPDX-License-Identifier: GPL-2.0 */
/* Opens and closes the fresh disk's core on the model of a drive, and gives it random work. */
#ifndef TESTS_FRESH_WORKLOAD_H
#define TESTS_FRESH_WORKLOAD_H

#include "machine.h"

#include "lkl/drivers/block/fresh/fresh.h"

/* So that both are reached often. */
#undef JOURNAL_RECORDS
#define JOURNAL_RECORDS 32
#undef WASTE_WORTH_TIDYING
#define WASTE_WORTH_TIDYING 4

#include "lkl/drivers/block/fresh/batch.c"
#include "lkl/drivers/block/fresh/chores.c"
#include "lkl/drivers/block/fresh/commit.c"
#include "lkl/drivers/block/fresh/journal.c"
#include "lkl/drivers/block/fresh/open.c"
#include "lkl/drivers/block/fresh/request.c"
#include "lkl/drivers/block/fresh/stage.c"
#include "lkl/drivers/block/fresh/superblock.c"
#include "lkl/drivers/block/fresh/tidy.c"
#include "lkl/drivers/block/fresh/tree.c"

#include "history.h"

#define DISK_BLOCKS ((leaf_index(LEAVES - 1) + 1) * FANOUT)

static struct fresh disk;
static struct history *history;
static unsigned long node_limit;
static unsigned int last_stamp, acts_under_way;
static bool due[JOB_CHORES_LATER + 1];

/* What the runs have come across, to show that the test reaches it. */
static struct {
	unsigned long cuts, dropped_commits, refusals, unreadable, tidied, failed_runs, punches;
	unsigned long early_ends, wasteful;
} seen;

void system_start_job(struct fresh *of __maybe_unused, enum job job)
{
	due[job] = true;
	seen.wasteful += job == JOB_TIDY;
}

unsigned long system_node_limit(void)
{
	return node_limit;
}

#define DEFINE_JOB(name, job)              \
	static bool is_##name##_due(void)  \
	{                                  \
		return due[job];           \
	}                                  \
	static void run_##name(void)       \
	{                                  \
		due[job] = false;          \
		fresh_##name##_job(&disk); \
	}

DEFINE_JOB(resume, JOB_RESUME)
DEFINE_JOB(commit, JOB_COMMIT)
DEFINE_JOB(tidy, JOB_TIDY)
DEFINE_JOB(chores, JOB_CHORES)

/* The user's task makes one call into the core at a time. */
static void (*call)(void);

static bool has_call(void)
{
	return call;
}

static void make_call(void)
{
	call();
	call = NULL;
}

static void await_call(void (*function)(void))
{
	for (call = function; call;)
		CHECK(step());
}

static void settle(void)
{
	while (step())
		;
	CHECK_EQ(acts_under_way, 0);
}

static struct act *act_of(struct fresh_request *request)
{
	return container_of(request, struct act, request);
}

static void fill_block(struct fresh_request *request, unsigned int slot, u8 *bytes)
{
	u64 words[2] = { act_of(request)->stamp, block_at(request->node, slot) };

	for (unsigned int at = 0; at < FRESH_BLOCK; at += SECTOR)
		memcpy(bytes + at, words, sizeof(words));
}

static void take_block(struct fresh_request *request, unsigned int slot, const u8 *bytes)
{
	u64 words[2] = { 0, block_at(request->node, slot) };

	if (bytes)
		memcpy(words, bytes, sizeof(words));
	CHECK_EQ(words[1], block_at(request->node, slot));
	act_of(request)->seen->stamps[act_of(request)->leaf][slot] = words[0];
}

static void on_act_done(struct fresh_request *request, int error)
{
	CHECK(!is_locked);
	acts_under_way--;
	seen.early_ends += request->operation == OP_WRITE && disk.taken_stages;
	act_of(request)->ended = error ? NEVER : ++now;
}

static struct act *next_act;

static void submit_next(void)
{
	fresh_submit(&next_act->request);
}

static void start_act(struct act *act)
{
	act->request.disk = &disk;
	act->request.operation = act->operation;
	act->request.block = leaf_index(act->leaf) * FANOUT + act->first;
	act->request.count = act->count;
	act->request.done = on_act_done;
	act->begun = ++now;
	act->ended = NEVER;
	acts_under_way++;
	next_act = act;
	await_call(submit_next);
}

static void read_state(struct state *state)
{
	static struct act reads[LEAVES];

	memset(state, 0xff, sizeof(*state));
	for (unsigned int leaf = 0; leaf < LEAVES; leaf++) {
		reads[leaf] = (struct act){ .leaf = leaf, .count = width_of(leaf), .seen = state };
		start_act(&reads[leaf]);
	}
	settle();
}

static enum order order;
static int open_error;

static void open_now(void)
{
	open_error = fresh_open(&disk, order, DISK_BLOCKS);
}

static void settle_now(void)
{
	fresh_settle(&disk);
}

static int open_disk(enum order new_order, bool is_writable)
{
	disk = (struct fresh){ .is_writable = is_writable, .places = places_for(DISK_BLOCKS) };
	memset(due, 0, sizeof(due));
	order = new_order;
	shortage_rarity = 0;
	failing_since = NEVER;
	await_call(open_now);
	return open_error;
}

static void close_disk(void)
{
	settle();
	await_call(settle_now);
	settle();
	fresh_close(&disk);
	CHECK_EQ(allocation_count, 0);
}

/* Commits as the anchor hears of them. */
static struct announcement {
	u64 time, commit;
} announcements[2 * MAX_ACTS];
static unsigned int announcement_count;

static void on_committed(struct fresh_anchor *anchor __maybe_unused, u64 commit)
{
	announcements[announcement_count++] = (struct announcement){ ++now, commit };
}

static void choose_act(struct act *act)
{
	static const enum operation mix[] = { OP_WRITE, OP_WRITE, OP_WRITE, OP_WRITE,  OP_READ,
					      OP_READ,	OP_FLUSH, OP_FLUSH, OP_DISCARD };
	unsigned int leaf = chance() % (one_in(2) ? WIDE_LEAVES : LEAVES), width = width_of(leaf);

	*act = (struct act){ .operation = mix[chance() % ARRAY_SIZE(mix)], .leaf = leaf };
	act->first = chance() % (one_in(2) ? width : min(width, 8U));
	act->count = 1 + chance() % (one_in(4) ? width - act->first : min(width - act->first, 4U));
	/* So that changes often meet the commit of the one before. */
	if (act - history->acts >= 4 && one_in(4)) {
		const struct act *recent = act - 1 - chance() % 4;

		act->leaf = recent->leaf;
		act->first = recent->first;
		act->count = recent->count;
	}
	if (act->operation == OP_WRITE) {
		act->stamp = ++last_stamp;
		act->request.is_durable = one_in(6);
	}
}

static void check_read(const struct act *read)
{
	CHECK(read->ended != NEVER || disk.error);
	for (unsigned int slot = read->first;
	     read->ended != NEVER && slot < read->first + read->count; slot++)
		CHECK(may_hold(history, read->leaf, slot, read->seen->stamps[read->leaf][slot],
			       read->begun, read->ended, NULL));
}

static void allow_announced(void)
{
	if (announcement_count)
		fresh_allow(&disk, announcements[announcement_count - 1].commit);
}

static void finish_acts(void)
{
	do
		allow_announced();
	while (step() || (allow_announced(), step()));
	CHECK_EQ(acts_under_way, 0);
}

/* Long enough for the chores to find every leaf cold. */
static void stay_idle(void)
{
	u64 commit = 0;

	for (int round = 0; round < COLD_ROUNDS + 2 + one_in(2); round++) {
		commit = round == 3 ? disk.commit : commit;
		finish_acts();
		due[JOB_CHORES] |= due[JOB_CHORES_LATER];
		due[JOB_CHORES_LATER] = false;
	}
	seen.tidied += disk.commit > commit;
	/* The next act meets the chores at work. */
	for (int steps = chance() % 30; steps--;)
		step();
}

static void work(unsigned int count, bool fails)
{
	static struct fresh_anchor anchor = { on_committed };
	static struct state reads[MAX_ACTS];
	unsigned long most_nodes = max(node_limit, disk.node_count);

	disk.anchor = &anchor;
	disk.allowed = disk.found.commit;
	announcement_count = history->count = 0;
	shortage_rarity = one_in(3) ? 2 : 0;
	failing_since = fails ? now + chance() % (10 * count) : NEVER;
	while (history->count < count) {
		struct act *act = &history->acts[history->count];

		choose_act(act);
		act->seen = &reads[history->count++];
		start_act(act);
		for (int steps = chance() % (one_in(3) ? 60 : 6); steps--;)
			step();
		if (one_in(3))
			allow_announced();
		if (one_in(20))
			fresh_drop_nodes(&disk, 1000);
		due[JOB_CHORES] |= due[JOB_CHORES_LATER] && one_in(8);
		if (one_in(40))
			stay_idle();
		CHECK(disk.node_count <= most_nodes);
	}
	finish_acts();
	CHECK_EQ(disk.forgeries, 0);
	CHECK(!disk.error || failing_since != NEVER);
	seen.failed_runs += !!disk.error;
	for_each_act(act, history) {
		if (act->operation == OP_READ)
			check_read(act);
		CHECK(act->ended != NEVER || disk.error);
	}
}

#endif
