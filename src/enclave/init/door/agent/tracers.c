// SPDX-License-Identifier: GPL-2.0
/* Looks through /proc for threads that a client's strace or gdb has attached to. */
#include "enclave/init/door/agent/tracers.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

/* 0 if the thread has gone. */
static pid_t read_status(const char *path, const char *format)
{
	FILE *file = fopen(path, "re");
	char line[128];
	int number = 0;

	while (file && fgets(line, sizeof(line), file) && sscanf(line, format, &number) != 1)
		;
	if (file)
		fclose(file);
	return number;
}

static bool is_ours(pid_t thread)
{
	char path[32];

	while (thread > 1 && thread != getpid()) {
		snprintf(path, sizeof(path), "/proc/%d/status", thread);
		thread = read_status(path, "PPid: %d");
	}
	return thread == getpid();
}

bool tracers_hold_others(void)
{
	bool holds = false;
	glob_t found;

	if (glob("/proc/[0-9]*/task/*/status", GLOB_NOSORT, NULL, &found))
		return false;
	for (char **path = found.gl_pathv; *path && !holds; path++)
		holds = is_ours(read_status(*path, "TracerPid: %d")) &&
			!is_ours(read_status(*path, "PPid: %d"));
	globfree(&found);
	return holds;
}
