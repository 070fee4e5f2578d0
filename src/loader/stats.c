// SPDX-License-Identifier: GPL-2.0
/* Writes the run's counters as JSON. */
#include "loader/stats.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/report.h"
#include "loader/settings/files/inputs.h"

static int stats_fd;
static bool replaces_contents;
static const char *created_and_empty;

static void remove_if_unused(void)
{
	if (created_and_empty)
		unlink(created_and_empty);
}

static bool is_disk(const struct options *options, const struct stat *file)
{
	struct stat disk;

	for (unsigned int i = 0; i < options->disk_count; i++) {
		if (!stat(options->disks[i].source, &disk) && same_file(file, &disk))
			return true;
	}
	return false;
}

/* Such as /dev/stdout, where the counters follow the program's output. */
static int standard_output_at(const struct stat *file)
{
	struct stat other;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (!fstat(fd, &other) && same_file(file, &other))
			return fd;
	}
	return -1;
}

static int open_existing(const struct options *options, const struct stat *file)
{
	int standard = standard_output_at(file);

	if (is_disk(options, file) || input_was_opened(file))
		report_fail(
			"--stats %s: that would overwrite an input of this run; name another file",
			options->stats);
	if (standard >= 0)
		return dup(standard);
	replaces_contents = S_ISREG(file->st_mode);
	return open(options->stats, O_WRONLY | O_NOCTTY);
}

void stats_open(const struct options *options)
{
	struct stat file;

	if (!options->stats)
		return;
	if (!stat(options->stats, &file)) {
		stats_fd = open_existing(options, &file);
	} else {
		bool dangling_link = !lstat(options->stats, &file);

		stats_fd = open(options->stats, O_WRONLY | O_CREAT, 0666);
		if (stats_fd >= 0 && !dangling_link)
			created_and_empty = options->stats;
	}
	if (stats_fd < 0)
		report_fail("--stats %s: %m", options->stats);
	report_at_end(remove_if_unused);
}

static void print_name(FILE *file, const char *name, size_t most)
{
	if (!*name) {
		fputs("null", file);
		return;
	}
	fputc('"', file);
	for (size_t i = 0; i < most && name[i]; i++) {
		unsigned char c = name[i];

		fprintf(file, c < ' ' || c > '~' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
	}
	fputc('"', file);
}

static void print_stats(FILE *file, const struct options *options,
			const struct launch_result *result,
			const struct launch_memory_result *memory)
{
	const char *by_calls = options->io == IO_DIRECT ? NULL : "host-calls";
	struct enclave_counters counters = enclave_counters();

	fprintf(file, "{\n  \"sgx\": \"%s\",\n", enclave_is_emulated() ? "emulated" : "hardware");
	fprintf(file, "  \"cpus\": %u,\n", options->cpus);
	fprintf(file, "  \"syscalls\": %llu,\n", result->syscalls);
	fprintf(file, "  \"trapped_syscalls\": %llu,\n", result->trapped_syscalls);
	fprintf(file, "  \"enclave_exits\": %" PRIu64 ",\n", counters.enclave_exits);
	fprintf(file, "  \"async_exits\": %" PRIu64 ",\n", counters.async_exits);
	fprintf(file, "  \"pages_added\": %llu,\n", memory->pages_added);
	fprintf(file, "  \"pages_removed\": %" PRIu64 ",\n", counters.pages_removed);
	fprintf(file, "  \"pages_restricted\": %" PRIu64 ",\n", counters.pages_restricted);
	fprintf(file, "  \"epc_leaked_bytes\": %" PRIu64 ",\n", counters.epc_leaked_bytes);
	fprintf(file, "  \"turns\": %llu,\n", memory->turns);
	fputs("  \"disks\": [", file);
	for (unsigned int i = 0; i < options->disk_count; i++) {
		const struct launch_disk_result *disk = &result->disks[i];

		fprintf(file, "%s\n    {\"driver\": \"%s\", \"cipher_driver\": ", i ? "," : "",
			by_calls			   ?:
				options->disks[i].on_uring ? "uring" :
							     "spdk");
		print_name(file, disk->cipher_driver, sizeof(disk->cipher_driver));
		fprintf(file, ", \"reads\": %llu, \"writes\": %llu}", disk->reads, disk->writes);
	}
	fputs("\n  ],\n  \"nics\": [", file);
	if (options_have_card(options))
		fprintf(file,
			"\n    {\"driver\": \"%s\", \"rx_packets\": %llu, \"tx_packets\": %llu}\n  ",
			by_calls			    ?:
				*options->net.xdp.interface ? "xdp" :
							      "dpdk",
			result->rx_packets, result->tx_packets);
	fputs("]\n}\n", file);
}

void stats_write(const struct options *options, const struct launch_result *result,
		 const struct launch_memory_result *memory)
{
	FILE *file;

	if (!options->stats)
		return;
	file = fdopen(stats_fd, "w");
	if (!file || (replaces_contents && ftruncate(stats_fd, 0)))
		report_fail("--stats %s: %m", options->stats);
	print_stats(file, options, result, memory);
	if (fclose(file))
		report_fail("--stats %s: %m", options->stats);
	created_and_empty = NULL;
}
