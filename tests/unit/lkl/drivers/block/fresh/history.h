/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one run has asked of the disk, and so what a block may hold. It knows nothing of commits: a
 * state is whole if it has, with any change, all of that change and all that ended before it began.
 */
#ifndef TESTS_FRESH_HISTORY_H
#define TESTS_FRESH_HISTORY_H

#include "drive.h"

/* Few leaves are used all over, and the others only at their start. */
#define WIDE_LEAVES 3
#define LEAVES 40
#define NARROW 2
#define MAX_ACTS 256
#define UNREADABLE (~0U)

/* The stamp of each block's contents. That of zeros is 0. */
struct state {
	unsigned int stamps[LEAVES][FANOUT];
};

struct act {
	struct fresh_request request;
	enum operation operation;
	unsigned int leaf, first, count, stamp;
	u64 begun, ended; /* NEVER unless it succeeded */
	struct state *seen; /* by a read */
};

struct history {
	struct state start;
	struct act acts[MAX_ACTS];
	unsigned int count;
};

/* Neighbours, and leaves that share only a higher node. */
static u64 leaf_index(unsigned int leaf)
{
	return (u64)(leaf / 4) << (FANOUT_BITS * (leaf % 4)) << 2 | leaf % 4;
}

static unsigned int width_of(unsigned int leaf)
{
	return leaf < WIDE_LEAVES ? FANOUT : NARROW;
}

static bool changes(const struct act *act, unsigned int leaf, unsigned int slot)
{
	return (act->operation == OP_WRITE || act->operation == OP_DISCARD) && act->leaf == leaf &&
	       slot - act->first < act->count;
}

#define for_each_act(act, history)                                                              \
	for (const struct act *act = (history)->acts; act < (history)->acts + (history)->count; \
	     act++)

/*
 * Whether the block may have this stamp at `time`, if the acts that ended before `since` have taken
 * effect, and those that are `required`.
 */
static bool may_hold(const struct history *history, unsigned int leaf, unsigned int slot,
		     unsigned int stamp, u64 since, u64 time, const bool *required)
{
	u64 replaced = 0;

	for_each_act(act, history)
		if (changes(act, leaf, slot) &&
		    (act->ended < since || (required && required[act - history->acts])))
			replaced = max(replaced, act->begun);
	if (!replaced && stamp == history->start.stamps[leaf][slot])
		return true;
	for_each_act(act, history)
		if (changes(act, leaf, slot) && act->stamp == stamp && act->begun <= time &&
		    act->ended >= replaced)
			return true;
	return false;
}

/* Whether nothing but this discard can have emptied the block. */
static bool has_emptied(const struct history *history, const struct act *discard, unsigned int slot,
			u64 time)
{
	for_each_act(act, history)
		if (act->operation == OP_DISCARD && changes(act, discard->leaf, slot) &&
		    act->begun <= time && act != discard)
			return false;
	return history->start.stamps[discard->leaf][slot];
}

static bool shows(const struct history *history, const struct state *state, const struct act *act,
		  u64 time)
{
	for (unsigned int slot = act->first; changes(act, act->leaf, slot); slot++)
		if (state->stamps[act->leaf][slot] == act->stamp &&
		    (act->operation == OP_WRITE || has_emptied(history, act, slot, time)))
			return true;
	return false;
}

/* With `is_honest`, it must also have all that was confirmed by then. */
static void check_state(const struct history *history, const struct state *state, u64 time,
			bool is_honest)
{
	bool required[MAX_ACTS] = { false };
	u64 since = 0;

	for_each_act(act, history) {
		bool *is_required = &required[act - history->acts];

		*is_required = is_honest && act->ended <= time &&
			       (act->operation == OP_FLUSH || act->request.is_durable);
		*is_required |= act->begun <= time && shows(history, state, act, time);
		if (*is_required)
			since = max(since, act->begun);
	}
	for (unsigned int leaf = 0; leaf < LEAVES; leaf++) {
		for (unsigned int slot = 0; slot < width_of(leaf); slot++) {
			unsigned int stamp = state->stamps[leaf][slot];

			if (stamp == UNREADABLE ?
				    is_honest :
				    !may_hold(history, leaf, slot, stamp, since, time, required))
				FAIL("block %u of leaf %u has stamp %d at time %llu", slot, leaf,
				     stamp, (unsigned long long)time);
		}
	}
}

#endif
