// SPDX-License-Identifier: GPL-2.0
/* Reads the limits of cgroups, in version 2 and version 1, where systemd and containers put them.
 */
#include "host/limits.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
/* Version 1 writes "no limit" as the largest number of pages. */
#define NO_LIMIT (1ULL << 62)

/* Returns 0 for no limit. */
typedef uint64_t limit_reader(int folder);

/* The file's first two numbers. "max", -1 and what is missing give 0. */
static uint64_t read_numbers(int folder, const char *name, uint64_t *second)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	char text[64] = "", *rest = text;
	uint64_t first = 0;

	if (fd >= 0 && read(fd, text, sizeof(text) - 1) > 0)
		first = strtoull(text, &rest, 10);
	if (fd >= 0)
		close(fd);
	if (second)
		*second = strtoull(rest, NULL, 10);
	return first < NO_LIMIT ? first : 0;
}

static uint64_t read_memory(int folder)
{
	return read_numbers(folder, "memory.max", NULL) ?:
		       read_numbers(folder, "memory.limit_in_bytes", NULL);
}

static uint64_t read_cores(int folder)
{
	uint64_t period, quota = read_numbers(folder, "cpu.max", &period);

	if (!quota) {
		quota = read_numbers(folder, "cpu.cfs_quota_us", NULL);
		period = read_numbers(folder, "cpu.cfs_period_us", NULL);
	}
	return period ? howmany(quota, period) : 0;
}

/* Returns the length of the part that is its hierarchy's mount point. */
static size_t find_cgroup(const char *controller, char path[PATH_MAX])
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	size_t top = 0, room = 0;
	char *line = NULL;

	*path = '\0';
	while (file && getline(&line, &room, file) > 0) {
		char *rest = line, *controllers = (strsep(&rest, ":"), strsep(&rest, ":"));
		bool is_unified = controllers && !*controllers, has_it = false;

		while (controllers)
			has_it |= !strcmp(strsep(&controllers, ","), controller);
		if (!rest || !(has_it || (is_unified && !top)))
			continue;
		top = sprintf(path, CGROUPS "%s%s", has_it ? "/" : "", has_it ? controller : "");
		snprintf(path + top, PATH_MAX - top, "%s", strsep(&rest, "\n"));
	}
	free(line);
	if (file)
		fclose(file);
	return top;
}

/* A container may have only its own cgroup mounted, at the top. So the first that exists is ours.
 */
static uint64_t lowest_limit(const char *controller, limit_reader *read_limit, bool *is_own)
{
	char path[PATH_MAX];
	size_t top = find_cgroup(controller, path);
	bool is_first = true;
	uint64_t lowest = 0;

	for (; top && strlen(path) >= top; *strrchr(path, '/') = '\0') {
		int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		uint64_t limit;

		if (folder < 0)
			continue;
		limit = read_limit(folder);
		close(folder);
		if (limit && (!lowest || limit < lowest))
			lowest = limit;
		*is_own |= limit && is_first;
		is_first = false;
	}
	return lowest;
}

unsigned int limits_cores(void)
{
	static _Atomic uint64_t quota;
	cpu_set_t allowed;
	uint64_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) ?
				 sysconf(_SC_NPROCESSORS_ONLN) :
				 CPU_COUNT(&allowed);

	if (!quota)
		quota = lowest_limit("cpu", read_cores, &(bool){ false }) ?: NO_LIMIT;
	return MIN(cores, quota);
}

struct memory_limit limits_memory(void)
{
	struct memory_limit limit = { 0 };

	limit.bytes = lowest_limit("memory", read_memory, &limit.is_own);
	return limit;
}
