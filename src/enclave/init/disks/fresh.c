// SPDX-License-Identifier: GPL-2.0
/* Reads a fresh disk's status from device-mapper. */
#include "enclave/init/disks/fresh.h"

#include <stdio.h>

#include "enclave/init/disks/device_mapper.h"

static void from_hex(__u8 *bytes, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		sscanf(text + 2 * i, "%2hhx", &bytes[i]);
}

bool fresh_read_status(const char *mapping, struct fresh_status *status)
{
	char text[256], found_run[33], run[33];
	unsigned long long forgeries;

	if (mapper_status(mapping, "fresh", text, sizeof(text), &status->device) ||
	    sscanf(text, "%32s %llu %32s %llu %d %llu %*u %31s", found_run, &status->found_commit,
		   run, &status->commit, &status->error, &forgeries, status->cipher_driver) != 7)
		return false;
	from_hex(status->found_run, found_run, sizeof(status->found_run));
	from_hex(status->run, run, sizeof(status->run));
	status->is_altered = forgeries;
	return true;
}
