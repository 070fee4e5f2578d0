/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The key service's protocol for one disk, for Spin. tools/rkt_io/keys/claims.py and anchors.py are
 * the service, and lkl/drivers/anchor/anchor.c is the enclave.
 *
 * The host keeps every state that the disk was ever in, and starts RUNS enclaves from any of them,
 * which all run side by side. A message that was sent may arrive at any later time, any number of
 * times, or never. An enclave crashes by taking no further step, while its messages still travel.
 * The service may crash before or after each commit. The lease may run out at any moment.
 *
 * With HONEST, the host runs one enclave at a time on the latest state, and no start may be refused.
 * Each FAULT_ breaks one rule, and must make a check fail.
 */
#ifndef RUNS
#define RUNS 3
#endif
#ifndef WRITES
#define WRITES 2 /* commits of each run */
#endif
#ifndef LAG
#define LAG 0
#endif

/* Run 0 made the image. A state is a run, and how many commits of its own it has. */
typedef Run {
	byte found_run, found_commit;
	byte inherited[RUNS + 1]; /* how many commits of each run its first state has */
	bool has_written; /* its first state is on a disk */
	byte durable;

	/* The messages that were ever sent. It has asked to anchor each commit that is durable. */
	byte claims; /* a bit for each holder that it came after, on one of its connections */
	bool is_granted;
	byte answered;
}
Run runs[RUNS + 1];
byte started, latest;

/* The database. The owner has accepted the image. */
byte holder, base_run, base_commit, anchored;

#define least(a, b) ((a) < (b) -> (a) : (b))
#define most(a, b) ((a) > (b) -> (a) : (b))
#define commit_of(r, own) (runs[r].found_commit + (own))
#define is_base(r, commit) ((r) == base_run && (commit) == base_commit)
/* How many of a run's flushes may have ended. */
#define confirmed(r) least(runs[r].durable, runs[r].answered + LAG)

#if defined(FAULT_BARE_COUNTER)
#define admits(r, commit) ((commit) >= anchored)
#elif defined(FAULT_BASE_FOR_EVER)
#define admits(r, commit) ((r) == holder && (commit) >= anchored || is_base(r, commit))
#elif defined(FAULT_BASE_NEVER)
#define admits(r, commit) ((r) == holder && (commit) >= anchored)
#else
#define admits(r, commit) \
	((r) == holder && (commit) >= anchored || is_base(r, commit) && anchored == base_commit)
#endif

#ifdef FAULT_ANCHOR_BEFORE_FLUSH
#define asked(r) (runs[r].has_written -> WRITES : 0)
#else
#define asked(r) runs[r].durable
#endif

#ifdef FAULT_NO_FENCE
#define may_anchor(r) true
#else
#define may_anchor(r) (holder == r)
#endif

#ifdef HONEST
#define is_alive(r) (r == started)
#else
#define is_alive(r) (r <= started)
#endif

/* Only honest starts need the rule on late claims, so safety is shown without it. */
#if defined(HONEST) && !defined(FAULT_LATE_CLAIM)
#define has_claimed(r) (runs[r].claims & 1 << holder)
#else
#define has_claimed(r) (r <= started)
#endif

hidden byte state_run, state_own, other, has;

/* No state that would be admitted now lacks more than LAG of the commits that a run confirmed. */
inline check() {
	for (state_run : 0 .. started) {
		for (state_own : 0 .. runs[state_run].durable) {
			if
			:: runs[state_run].has_written &&
			   admits(state_run, commit_of(state_run, state_own)) ->
				for (other : 1 .. started) {
					has = (other == state_run -> state_own :
					       runs[state_run].inherited[other]);
					assert(has + LAG >= confirmed(other))
				}
			:: else
			fi
		}
	}
	skip /* a loop must not end a d_step */
}

inline choose(variable, first, last) {
	variable = first;
	do
	:: variable < last -> variable++
	:: break
	od
}

proctype host() {
	byte from, own;

	do
	:: atomic {
		started < RUNS ->
#ifdef HONEST
		from = latest;
		own = runs[from].durable;
#else
		choose(from, 0, started);
		from = (runs[from].has_written -> from : 0);
		choose(own, 0, runs[from].durable);
#endif
		started++;
		d_step {
			runs[started].found_run = from;
			runs[started].found_commit = commit_of(from, own);
			for (other : 1 .. RUNS) {
				runs[started].inherited[other] = runs[from].inherited[other]
			}
			runs[started].inherited[from] = own;
			from = 0;
			own = 0
		}
	   }
	od
}

proctype enclave(byte me) {
	do
#ifdef HONEST
	:: d_step {
		is_alive(me) && !runs[me].is_granted ->
		runs[me].claims = runs[me].claims | 1 << holder
	   }
#endif
	:: d_step {
		is_alive(me) && runs[me].is_granted && !runs[me].has_written ->
		runs[me].has_written = true;
#ifdef HONEST
		latest = me;
#endif
		check()
	   }
	:: d_step {
		is_alive(me) && runs[me].has_written && runs[me].durable < WRITES ->
		runs[me].durable++;
		check()
	   }
	od
}

/* Serves one enclave. Each transaction is one step, so these stand for any number of servers. */
proctype server(byte r) {
	byte own;

	do
	/* A claim. Its answer is a step of its own, which also serves a claim that is repeated. */
	:: d_step {
		has_claimed(r) && holder != r ->
		if
		:: admits(runs[r].found_run, runs[r].found_commit) ->
			holder = r;
			base_run = runs[r].found_run;
			base_commit = runs[r].found_commit;
			anchored = base_commit
		:: else ->
#ifdef HONEST
			assert(!is_alive(r))
#else
			skip
#endif
		fi;
		check()
	   }
	:: d_step { holder == r -> runs[r].is_granted = true }
	/* Any of the anchors that were ever asked for. */
	:: atomic {
		may_anchor(r) && asked(r) ->
		choose(own, 1, asked(r));
		if
		:: anchored = most(anchored, commit_of(r, own));
			if
			:: runs[r].answered = most(runs[r].answered, own)
			:: skip /* a crash */
			fi
#ifdef FAULT_ANSWER_BEFORE_COMMIT
		:: runs[r].answered = most(runs[r].answered, own)
#endif
		fi;
		own = 0;
		d_step { skip; check() }
	   }
	od
}

init {
	byte r;

	atomic {
		runs[0].has_written = true;
		run host();
		for (r : 1 .. RUNS) {
			run enclave(r);
			run server(r)
		}
	}
}
