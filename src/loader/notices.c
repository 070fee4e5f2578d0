// SPDX-License-Identifier: GPL-2.0
/* Has the words for the enclave's notices, and prints each when it is news. */
#include "loader/notices.h"

#include <errno.h>
#include <stdatomic.h>

#include "abi/key_service.h"
#include "loader/console/channel.h"

static const char *const texts[NOTICE_COUNT] = {
	[NOTICE_UNREACHABLE] = "cannot reach the key service; trying again",
	[NOTICE_NOT_THE_OWNER] =
		"the key service does not have the key that this bundle was signed for; trying again",
	[NOTICE_INTERRUPTED] = "the key service did not see the start through; trying again",
	[NOTICE_LEASE_HELD] =
		"another run holds this instance's lease; waiting until it ends, or is silent for 10 s",
	[NOTICE_SILENT] =
		"the key service does not answer on UDP; flushes of the disks wait for it",
	[NOTICE_ANSWERING] = "the key service answers again",
	[NOTICE_AWAITS_OWNER] = "the enclave waits for its keys; send them with `rkt-io provision`",
};

static atomic_ulong last;
static atomic_bool has_started;

long notices_serve(unsigned long notice)
{
	if (!notice || notice >= NOTICE_COUNT)
		return -EINVAL;
	if (notice == NOTICE_STARTED)
		has_started = true;
	else if (atomic_exchange(&last, notice) != notice)
		console_say("%s", texts[notice]);
	return 0;
}

enum run_state notices_state(void)
{
	enum notice notice = last;

	if (has_started)
		return notice == NOTICE_SILENT ? RUN_AWAITS_ANCHORS : RUN_RUNNING;
	return notice ? RUN_AWAITS_KEYS : RUN_STARTING;
}
