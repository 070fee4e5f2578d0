/* SPDX-License-Identifier: GPL-2.0 */
/* Where the sockets of a user's named runs are. tools/rkt_io/runs/sockets.py agrees. */
#ifndef HOST_RUNS_FOLDER_H
#define HOST_RUNS_FOLDER_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Not $XDG_RUNTIME_DIR, which cron and sudo lack, and which goes when its user logs out. */
static inline const char *runs_folder(void)
{
	const char *chosen = getenv("RKT_IO_RUNS");
	static char usual[32];

	snprintf(usual, sizeof(usual), "/tmp/rkt-io-%u", geteuid());
	return chosen && *chosen ? chosen : usual;
}

#endif
