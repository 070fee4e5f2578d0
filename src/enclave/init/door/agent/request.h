/* SPDX-License-Identifier: GPL-2.0 */
/* What a client asks for, in the entries of its FRAME_START. Text points into those. */
#ifndef ENCLAVE_INIT_DOOR_AGENT_REQUEST_H
#define ENCLAVE_INIT_DOOR_AGENT_REQUEST_H

#include <stdint.h>
#include <sys/ioctl.h>

#include "abi/settings.h"
#include "enclave/init/door/protocol.h"

enum job {
	JOB_EXEC,
	JOB_ATTACH,
	JOB_LOGS,
	JOB_SURVEY,
};

struct attached_disk {
	uint64_t size;
	bool is_writable;
	const char *at; /* "/" for the tools */
};

struct request {
	enum job job; /* job=exec, attach, logs or survey */
	struct text_list arguments, variables; /* argument=WORD, variable=NAME=VALUE */
	const char *user, *workdir; /* user=USER[:GROUP], workdir=DIR */
	bool has_terminal; /* terminal=ROWS COLUMNS TYPE */
	struct winsize window;
	const char *terminal_type;
	bool writes; /* write= */
	bool follows; /* follow= */
	struct attached_disk disks[MAX_ATTACHED_DISKS]; /* disk=BYTES ro|rw DIR */
	unsigned int disk_count;
};

/* The value of the next entry, whose name is then at the old `*rest`. NULL if there is none. */
char *entry_take(char **rest, const char *end);

/* These return NULL, or what is wrong. */
const char *request_parse(struct request *request, char *entries, size_t size);
/* `allowed` is the setting `attach_commands`. */
const char *request_check(const struct request *request, const struct text_list *allowed);

#endif
