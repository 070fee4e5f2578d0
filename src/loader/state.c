// SPDX-License-Identifier: GPL-2.0
/* Puts together what the enclave's notices, its pulse and the host's signals say. */
#include "loader/state.h"

#include <unistd.h>

#include "host/monotonic.h"
#include "loader/bundle/bundle.h"
#include "loader/console/channel.h"
#include "loader/console/signals.h"
#include "loader/notices.h"

/* The first whose enclave says that its program starts, and has a pulse. */
#define FIRST_TELLING_INTERFACE 5
#define PULSE_PATIENCE_MS 3000
#define PULSE_LOOK_US 1000

enum {
	STOPPING = RUN_AWAITS_ANCHORS + 1,
	UNKNOWN,
};

const char *const state_texts[] = {
	[RUN_STARTING] = "starting",
	[RUN_AWAITS_KEYS] = "waiting for keys",
	[RUN_RUNNING] = "running",
	[RUN_AWAITS_ANCHORS] = "waiting for the key service",
	[STOPPING] = "stopping",
	[UNKNOWN] = "unknown",
	NULL,
};

static bool tells(const struct options *options)
{
	return !options->bundle || options->bundle->host_interface >= FIRST_TELLING_INTERFACE;
}

static int state_of(const struct options *options)
{
	if (signals_asked_to_end())
		return STOPPING;
	return tells(options) ? (int)notices_state() : UNKNOWN;
}

const char *state_text(const struct options *options)
{
	return state_texts[state_of(options)];
}

bool state_is_running(const struct options *options)
{
	int state = state_of(options);

	return state == RUN_RUNNING || state == RUN_AWAITS_ANCHORS || state == UNKNOWN;
}

bool state_is_alive(const struct options *options)
{
	uint64_t start = monotonic_ms(), asked;

	if (!tells(options))
		return true;
	asked = __atomic_add_fetch(&console.pulse_asked, 1, __ATOMIC_SEQ_CST);
	console_changed();
	while (shared_load(console.pulse_answered) < asked) {
		if (monotonic_ms() - start > PULSE_PATIENCE_MS)
			return false;
		usleep(PULSE_LOOK_US);
	}
	return true;
}
