// SPDX-License-Identifier: GPL-2.0
/*
 * Opens a fresh disk with one of the kernel's orders, such as "format 1000", which rkt-io-run never
 * gives. The image is a raw disk here, and its volume key comes first on standard input.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"
#include "enclave/init/disks/device_mapper.h"
#include "enclave/init/disks/fresh.h"
#include "enclave/init/hex.h"

#define SEALED "/dev/sealed"
#define VOLUME_KEY_SIZE 64

static struct mapping mapping = { "image", "fresh", 1, false };

static int map(const char *key, const char *offset, const char *order)
{
	return mapper_create(&mapping, "%s " SEALED " %s %s", key, offset, order) ? errno : 0;
}

void fresh_open(const char *offset, const char *order)
{
	char key[VOLUME_KEY_SIZE], text[2 * VOLUME_KEY_SIZE + 1], path[64];
	bool salvages = !strcmp(order, "salvage");
	int error;

	receive_bytes(key, sizeof(key), sizeof(key));
	to_hex(text, key, sizeof(key));
	mapping.read_only = !strcmp(order, "verify");
	error = map(text, offset, salvages ? "verify" : order);
	if (error == EBADMSG && (salvages || mapping.read_only)) {
		puts("A superblock, a record of the journal or a node of the tree fails its check.");
		if (!salvages)
			exit(STATUS_DAMAGED);
		puts("The commits from such a record on, and the blocks below such a node, are lost.");
		mapping.name = "salvaged";
		error = map(text, offset, order);
	}
	if (error == EBADMSG || error == ENODATA) {
		fputs("it was altered or damaged; run `rkt-io image check` on it", stderr);
		exit(STATUS_DAMAGED);
	}
	if (error == ERANGE)
		fail("it is truncated");
	if (error)
		fail("cannot open it as a fresh disk: %s", strerror(error));
	snprintf(path, sizeof(path), MAPPER_FOLDER "%s", mapping.name);
	if (link(path, DEVICE))
		fail_on(DEVICE);
}

void fresh_close(void)
{
	struct fresh_status status;

	if (mapper_suspend(mapping.name) || !fresh_read_status(mapping.name, &status) ||
	    (errno = status.error))
		fail("not everything was written to it: %m");
}
