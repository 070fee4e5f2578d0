// SPDX-License-Identifier: GPL-2.0
/* The requests of `rkt-io ps`, `stats` and `stop`, and of all that go through the door. */
#include "loader/named/named.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/monotonic.h"
#include "loader/bundle/bundle.h"
#include "loader/console/signals.h"
#include "loader/named/lines.h"
#include "loader/named/listener.h"
#include "loader/named/requests.h"
#include "loader/named/snapshots.h"
#include "loader/notices.h"
#include "loader/state.h"

#define LOOK_MS 2

static const struct options *run;
static uint64_t started_at;
static bool has_door;
static int listener;

void named_claim(const struct options *options)
{
	if (!options->run_name)
		return;
	run = options;
	started_at = monotonic_ms();
	listener = listener_open(options->run_name);
	/* Its pages go once the enclave is built. */
	has_door = !options->bundle || options->bundle->policy->flags & POLICY_ATTACH;
}

static double seconds_of(struct timeval time)
{
	return time.tv_sec + time.tv_usec / 1e6;
}

#define put(client, name, format, value) dprintf(client, name "=" format "%c", value, '\0')

/* NAME=VALUE, each with a NUL after it. */
static void describe(int client, const char *argument)
{
	struct enclave_counters counters = enclave_counters();
	struct rusage usage;

	(void)argument;
	getrusage(RUSAGE_SELF, &usage);
	request_accept(client);
	put(client, "pid", "%d", getpid());
	put(client, "state", "%s", state_text(run));
	put(client, "kind", "%s", run->bundle ? "production" : "debug");
	put(client, "sgx", "%s", enclave_is_emulated() ? "emulated" : "hardware");
	put(client, "image", "%s", run->disks[0].source);
	if (run->bundle)
		put(client, "bundle", "%s", run->signed_path);
	for (size_t i = 0; i < run->arguments.count; i++)
		put(client, "argument", "%s", run->arguments.items[i]);
	put(client, "seconds", "%.3f", (monotonic_ms() - started_at) / 1e3);
	put(client, "cpus", "%u", run->cpus);
	put(client, "cpu_seconds", "%.3f", seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
	put(client, "memory_limit", "%" PRIu64, run->memory);
	put(client, "enclave_exits", "%" PRIu64, counters.enclave_exits);
	put(client, "async_exits", "%" PRIu64, counters.async_exits);
	put(client, "pages_removed", "%" PRIu64, counters.pages_removed);
	put(client, "pages_restricted", "%" PRIu64, counters.pages_restricted);
	put(client, "epc_leaked_bytes", "%" PRIu64, counters.epc_leaked_bytes);
}

/* The connection lasts until the process has ended, and its images are free. */
static void stop(int client, const char *argument)
{
	(void)argument;
	request_accept(client);
	signals_stop_program(false);
	request_is_abandoned(client, -1);
}

static void kill_program(int client, const char *argument)
{
	(void)argument;
	request_accept(client);
	signals_stop_program(true);
}

static void enter(int client, const char *argument)
{
	(void)argument;
	if (!has_door) {
		request_refuse(client, "%s was signed without [attach], so nobody can come in",
			       run->signed_path);
		return;
	}
	while (notices_state() == RUN_STARTING) {
		if (request_is_abandoned(client, LOOK_MS))
			return;
	}
	if (notices_state() == RUN_AWAITS_KEYS)
		request_refuse(client, "it waits for its keys, and has not started its program");
	else
		lines_relay(client);
}

const struct host_door *named_start(void)
{
	const struct host_door *door;

	if (!run)
		return NULL;
	door = has_door ? lines_create() : NULL;
	requests_add("describe", describe);
	requests_add("stop", stop);
	requests_add("kill", kill_program);
	requests_add("door", enter);
	snapshots_start(run);
	requests_start(listener);
	return door;
}
