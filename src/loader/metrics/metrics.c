// SPDX-License-Identifier: GPL-2.0
/* Writes the counters in Prometheus's text format, and answers the two probes. */
#include "loader/metrics/metrics.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "abi/address.h"
#include "host/report.h"
#include "loader/metrics/http.h"
#include "loader/state.h"
#include "loader/version.h"

static const struct options *run;
static struct device *disks[LAUNCH_MAX_DISKS], *card;
static time_t started_at;

struct device *metrics_watch_disk(unsigned int number, struct device *device)
{
	return disks[number] = device;
}

struct device *metrics_watch_card(struct device *device)
{
	return card = device;
}

static void introduce(FILE *page, const char *name, const char *help)
{
	fprintf(page, "# HELP rkt_io_%s %s\n# TYPE rkt_io_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void put(FILE *page, const char *name, uint64_t value, const char *help)
{
	introduce(page, name, help);
	fprintf(page, "rkt_io_%s %" PRIu64 "\n", name, value);
}

/* A path is any bytes, and a label must be UTF-8. So all but plain ASCII is written as in a URL. */
static void put_disk(FILE *page, const char *at, const char *operation, uint64_t count)
{
	fputs("rkt_io_disk_commands_total{disk=\"", page);
	for (const unsigned char *c = (const unsigned char *)at; *c; c++)
		fprintf(page, *c < ' ' || *c > '~' || strchr("\"\\%", *c) ? "%%%02X" : "%c", *c);
	fprintf(page, "\",operation=\"%s\"} %" PRIu64 "\n", operation, count);
}

static void put_devices(FILE *page)
{
	introduce(page, "disk_commands_total", "Commands that a disk has been sent.");
	for (unsigned int i = 0; i < run->disk_count; i++) {
		if (!disks[i])
			continue;
		put_disk(page, run->disks[i].at ?: "/", "read", device_counters(disks[i]).in);
		put_disk(page, run->disks[i].at ?: "/", "write", device_counters(disks[i]).out);
	}
	if (!card)
		return;
	put(page, "received_packets_total", device_counters(card).in, "Packets for the enclave.");
	put(page, "sent_packets_total", device_counters(card).out, "Packets from the enclave.");
}

static void put_metrics(FILE *page)
{
	struct enclave_counters counters = enclave_counters();
	const char *state = state_text(run);

	introduce(page, "info", "The loader's version, and the kind of enclave.");
	fprintf(page, "rkt_io_info{version=\"%s\",kind=\"%s\",sgx=\"%s\"} 1\n", rkt_io_version,
		run->bundle ? "production" : "debug",
		enclave_is_emulated() ? "emulated" : "hardware");
	put(page, "alive", state_is_alive(run), "Whether the enclave's kernel answers.");
	introduce(page, "state", "1 for the state that the run is in.");
	for (const char *const *each = state_texts; *each; each++)
		fprintf(page, "rkt_io_state{state=\"%s\"} %d\n", *each, *each == state);
	put(page, "start_time_seconds", started_at, "When the enclave was started, since 1970.");
	put(page, "cpus", run->cpus, "Virtual CPUs.");
	put(page, "memory_limit_bytes", run->memory, "The most memory that the enclave uses.");
	put(page, "enclave_exits_total", counters.enclave_exits,
	    "Exits to ask the host something.");
	put(page, "async_exits_total", counters.async_exits,
	    "Exits for exceptions and interrupts.");
	put(page, "pages_removed_total", counters.pages_removed, "Pages that it has given back.");
	put(page, "pages_restricted_total", counters.pages_restricted,
	    "Pages that it has taken permissions from.");
	put(page, "epc_leaked_bytes", counters.epc_leaked_bytes,
	    "An estimate of the protected memory that Linux's SGX driver has lost.");
	put_devices(page);
}

static enum http_status judge(FILE *page, const char *problem)
{
	fprintf(page, "%s\n", problem ?: "ok");
	return problem ? HTTP_UNAVAILABLE : HTTP_OK;
}

static enum http_status write_page(const char *path, FILE *page)
{
	if (!strcmp(path, "/alive"))
		return judge(page, state_is_alive(run) ? NULL : "the enclave does not answer");
	if (!strcmp(path, "/ready") && !state_is_running(run))
		return judge(page, state_text(run));
	if (!strcmp(path, "/ready"))
		return judge(page,
			     user_network_is_served() ? NULL : "the program does not listen yet");
	if (strcmp(path, "/metrics")) {
		fputs("GET /metrics, /alive or /ready\n", page);
		return HTTP_NOT_FOUND;
	}
	put_metrics(page);
	return HTTP_OK;
}

void metrics_start(const struct options *options)
{
	if (!options->has_metrics)
		return;
	run = options;
	started_at = time(NULL);
	if (http_start(&options->metrics, write_page))
		report_fail("--metrics: cannot listen on port %u of %s: %m", options->metrics.port,
			    address_text(&options->metrics.address));
}
