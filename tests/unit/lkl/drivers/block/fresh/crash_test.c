// SPDX-License-Identifier: GPL-2.0
/*
 * The fresh disk's core, on a drive that loses power after each write, again while the disk
 * recovers, and under a host that puts old blocks back. RKT_IO_SEEDS says how many runs.
 */
#include "workload.h"

#define SEEDS 3
#define RUNS_PER_SEED 3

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

static void checkpoint_now(void)
{
	CHECK_EQ(commit_checkpoint(&disk), 0);
}

static bool is_superblock(u64 place)
{
	return place == SUPERBLOCK_PLACE(0) || place == SUPERBLOCK_PLACE(1);
}

static void check_still(const struct log *log, u64 time, const struct state *found, u64 commit)
{
	static struct medium medium;
	static struct state state;

	cut_power(log, time, 1 + one_in(2), &medium);
	boot(&medium, &spare_log);
	CHECK_EQ(open_disk(ORDER_OPEN, false), 0);
	CHECK_EQ(disk.found.commit, commit);
	read_state(&state);
	CHECK(!memcmp(&state, found, sizeof(state)));
	close_disk();
}

/*
 * The key service is told of the state that a restart finds. So that must outlast a power cut, at
 * once or during the run's first checkpoint.
 */
static void check_restart(const struct log *log, u64 time)
{
	static struct medium medium;
	static struct state found;
	static struct log next;
	u64 opened, commit;

	if (one_in(2)) {
		keep_cache(log, time, drive_log = &next);
	} else {
		cut_power(log, time, 1, &medium);
		boot(&medium, &next);
	}
	CHECK_EQ(open_disk(ORDER_OPEN, true), 0);
	opened = now;
	commit = disk.found.commit;
	read_state(&found);
	await_call(checkpoint_now);
	close_disk();
	check_still(&next, opened, &found, commit);
	for (const struct written *each = next.writes; each < next.writes + next.count; each++)
		if (each->begun > opened && is_superblock(each->place))
			check_still(&next, each->begun, &found, commit);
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
		for (int tries = is_superblock(each->place) ? 8 : each->place < FIRST_GROUP_PLACE;
		     tries-- && each->ended != NEVER;)
			check_restart(log, each->ended);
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
