// SPDX-License-Identifier: GPL-2.0
/* Adding, removing and protecting the pages of programs. */
#include "internal.h"

static unsigned int permissions_for(enum rights rights)
{
	return rights == RIGHTS_WRITE ? PAGES_ALL : rights ? PAGES_READ | PAGES_EXECUTE : 0;
}

unsigned long pages_commit(unsigned long start, unsigned long end, const void *source,
			   unsigned int state)
{
	unsigned long at = start;

	/* SGX1 can neither protect a page nor have it fault again. */
	if (enclave_is_sgx1())
		state = RIGHTS_WRITE | (state & IS_LOCKED);
	while (at < end) {
		unsigned long count =
			budget_take(PHYS_PFN(min(end, ALIGN(at + 1, CHUNK_SIZE)) - at));
		unsigned long stop = at + PFN_PHYS(count);

		if (!count)
			break;
		ledger_prepare(at);
		/* Rather stop than accept a page twice. */
		if (next_committed(at, stop) < stop)
			host_abort(ABORT_BAD_PAGE, at);
		enclave_add_copies(at, count, source ? source + (at - start) : NULL,
				   permissions_for(rights_in(state)));
		ledger_enter(at, stop, state);
		at = stop;
	}
	return at;
}

/* Shortens a run to the pages that can do with `rights`. If there are none, to its first: false. */
static bool clip_to_pins(unsigned long from, unsigned long *to, enum rights rights)
{
	unsigned long pinned = next_pinned_beyond(from, *to, rights);

	*to = max(pinned, from + PAGE_SIZE);
	return pinned > from;
}

unsigned long pages_release(unsigned long start, unsigned long end, unsigned int with,
			    unsigned int without)
{
	unsigned long from, to, count = 0;

	for_each_run(from, to, start, end, with, without) {
		if (!clip_to_pins(from, &to, RIGHTS_NONE))
			continue;
		enclave_remove_pages(from, PHYS_PFN(to - from));
		pages_mark(from, to, 0, U8_MAX);
		budget_refund(PHYS_PFN(to - from));
		count += PHYS_PFN(to - from);
		cond_resched();
	}
	return count;
}

void pages_grant(unsigned long start, unsigned long end, enum rights rights)
{
	bool write = rights == RIGHTS_WRITE;
	unsigned long from, to;

	if (!rights)
		return;
	for_each_run(from, to, start, end, 0, write ? IS_WRITABLE : IS_READABLE) {
		enclave_extend_pages(from, PHYS_PFN(to - from), permissions_for(rights));
		pages_mark(from, to, rights, write ? IS_CLEAN : 0);
		cond_resched();
	}
}

void pages_limit(unsigned long start, unsigned long end, enum rights rights)
{
	unsigned long from, to;

	if (rights == RIGHTS_WRITE || enclave_is_sgx1())
		return;
	for_each_run(from, to, start, end, rights ? IS_WRITABLE : IS_READABLE, 0) {
		if (!clip_to_pins(from, &to, rights))
			continue;
		enclave_restrict_pages(from, PHYS_PFN(to - from), permissions_for(rights));
		/* Nobody could tell any more whether a lazy page is in use. */
		pages_mark(from, to, 0, rights ? IS_WRITABLE : RIGHTS_WRITE | IS_LAZY);
		cond_resched();
	}
}

bool is_all_zeros(const void *page)
{
	for (const u64 *words = page; (const void *)words < page + PAGE_SIZE; words += 4)
		if (words[0] | words[1] | words[2] | words[3])
			return false;
	return true;
}
