// SPDX-License-Identifier: GPL-2.0
/*
 * The fresh disk's core, on a drive that loses power after each write, again while the disk
 * recovers, and under a host that puts old blocks back. RKT_IO_SEEDS says how many runs.
 */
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

#define SEEDS 3
#define RUNS_PER_SEED 3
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

static struct log logs[2], spare_log;

static void boot(const struct medium *medium, struct log *log)
{
	log->durable = cached = *medium;
	log->count = 0;
	drive_log = log;
}

/* The key service relies on it that a run and a number name one state. */
static void check_name(const struct state *state, const u8 *run, u64 first_commit)
{
	static struct {
		u8 run[FRESH_ID_SIZE];
		struct state state;
	} named[2 * MAX_ACTS];
	u64 number = disk.found.commit - first_commit;

	if (memcmp(disk.found.run, run, FRESH_ID_SIZE))
		return;
	if (!memcmp(named[number].run, run, FRESH_ID_SIZE))
		CHECK(!memcmp(&named[number].state, state, sizeof(*state)));
	memcpy(named[number].run, run, FRESH_ID_SIZE);
	named[number].state = *state;
}

static void count_dropped_commit(void)
{
	struct journal_survey survey;

	journal_survey(&disk, &survey);
	seen.dropped_commits += survey.commit > disk.commit;
}

static void check_cut(const struct log *log, u64 time, const struct fresh *ended)
{
	static const unsigned int rarities[] = { 1, 2, 8, 64 };
	static struct medium medium;
	static struct state state;

	cut_power(log, time, rarities[chance() % ARRAY_SIZE(rarities)], &medium);
	boot(&medium, &spare_log);
	CHECK_EQ(open_disk(ORDER_OPEN, one_in(2)), 0);
	read_state(&state);
	check_state(history, &state, time, true);
	check_name(&state, ended->run, ended->found.commit);
	for (unsigned int i = 0; i < announcement_count && announcements[i].time <= time; i++)
		CHECK(disk.found.commit >= announcements[i].commit);
	await_call(count_dropped_commit);
	close_disk();
	CHECK_EQ(spare_log.count, 0);
	seen.cuts++;
}

/* Puts back what a place held at another time, moves it, or damages it. */
static void tamper(const struct log *log, struct medium *medium)
{
	const struct written *victim = &log->writes[chance() % log->count];
	u64 place = one_in(4) ? SUPERBLOCK_PLACE(chance() % 2) :
		    one_in(4) ? JOURNAL_PLACE + chance() % 8 :
				victim->place;
	u8 *damaged = copy_of(stored_at(medium, place));

	for (int tries = 0; tries < 2000 && victim->place != place; tries++)
		victim = &log->writes[chance() % log->count];
	damaged[chance() % (one_in(2) ? 144 : FRESH_BLOCK)] ^= 1 << chance() % 8;
	store(medium, place, one_in(2) ? victim->bytes : one_in(4) ? NULL : damaged);
}

static void check_tampering(const struct log *log, u64 time, const struct fresh *ended)
{
	static struct medium medium;
	static struct state state;
	bool is_whole = true;
	int error;

	cut_power(log, time, 0, &medium);
	for (int count = 1 << chance() % 7; count--;)
		tamper(log, &medium);
	boot(&medium, &spare_log);
	error = open_disk(ORDER_OPEN, false);
	CHECK(!error || error == -EBADMSG || error == -ENODATA || error == -EPROTONOSUPPORT);
	seen.refusals += !!error;
	/* An older state than this run's is for the key service to refuse. */
	if (!error && disk.found.commit >= ended->found.commit &&
	    (!memcmp(disk.found.run, ended->run, FRESH_ID_SIZE))) {
		read_state(&state);
		check_state(history, &state, NEVER, false);
		for (unsigned int leaf = 0; leaf < LEAVES; leaf++)
			for (unsigned int slot = 0; slot < width_of(leaf); slot++)
				is_whole &= state.stamps[leaf][slot] != UNREADABLE;
		CHECK_EQ(!disk.forgeries, is_whole);
		seen.unreadable += !is_whole;
	}
	close_disk();
}

static void check_all_cuts(const struct log *log, u64 opened, const struct fresh *ended)
{
	u64 checked = 0;

	for (const struct written *each = log->writes; each < log->writes + log->count; each++) {
		u64 times[] = { each->begun, each->flushed };
		unsigned int used = arena.used;

		seen.punches += !each->bytes;
		if (each->begun == checked || each->begun < opened)
			continue;
		checked = each->begun;
		check_cut(log, times[0], ended);
		/* Just after its flush, so that the flush's confirmation counts. */
		if (times[1] != NEVER && one_in(4))
			check_cut(log, times[1] + 8, ended);
		if (one_in(4))
			check_tampering(log, each->begun, ended);
		arena.used = used;
	}
	check_cut(log, now, ended);
}

/* Each run begins where the one before was killed or lost power. */
static void run_seed(unsigned int seed)
{
	static const struct medium blank;
	static struct history this_run;
	static struct medium medium;
	static struct fresh ended;

	chance_state = seed;
	arena.used = 0;
	history = &this_run;
	boot(&blank, &logs[0]);
	node_limit = 64;
	CHECK_EQ(open_disk(ORDER_FORMAT, true), 0);
	close_disk();
	keep_cache(&logs[0], now, &logs[1]);
	for (unsigned int run = 1; run <= RUNS_PER_SEED; run++) {
		struct log *log = drive_log = &logs[run % 2], *next = &logs[!(run % 2)];
		u64 opened, end;

		node_limit = one_in(2) ? 70 : 1000;
		CHECK_EQ(open_disk(ORDER_OPEN, true), 0);
		opened = now;
		read_state(&history->start);
		switch_rarity = 1 + chance() % 6;
		work(60 + chance() % 100, (seed + run) % 4 == 0);
		close_disk();
		switch_rarity = 0;
		ended = disk;
		end = opened + chance() % (now - opened);
		check_all_cuts(log, opened, &ended);
		if (one_in(2)) {
			keep_cache(log, end, next);
		} else {
			cut_power(log, end, 2, &medium);
			boot(&medium, next);
		}
	}
}

int main(void)
{
	unsigned int seeds = getenv("RKT_IO_SEEDS") ? atoi(getenv("RKT_IO_SEEDS")) : SEEDS;

	add_task(has_call, make_call);
	add_task(has_commands, end_some_command);
	add_task(has_commands, end_some_command);
	add_task(is_resume_due, run_resume);
	add_task(is_commit_due, run_commit);
	add_task(is_tidy_due, run_tidy);
	add_task(is_chores_due, run_chores);
	for (unsigned int seed = 1; seed <= seeds; seed++) {
		printf("seed %u\n", seed);
		fflush(stdout);
		run_seed(seed);
	}
	printf("%lu power cuts, of which %lu dropped a commit; %lu tamperings refused, and %lu left blocks unreadable\n",
	       seen.cuts, seen.dropped_commits, seen.refusals, seen.unreadable);
	CHECK(seen.dropped_commits && seen.refusals && seen.unreadable);
	CHECK(seen.tidied && seen.failed_runs && seen.punches && seen.early_ends && seen.wasteful);
	return 0;
}
