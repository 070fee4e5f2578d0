// SPDX-License-Identifier: GPL-2.0
/* Unpacks the date, the disks' keys and the secrets. */
#include "enclave/init/owner/delivery.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "enclave/init/end.h"
#include "enclave/init/owner/secret_files.h"

#define NS_PER_SECOND 1000000000

static struct records take(struct records *rest, size_t size)
{
	struct records taken = { rest->bytes, size };

	if (size > rest->size)
		fail("the owner sent fewer secrets than the enclave needs");
	*rest = (struct records){ rest->bytes + size, rest->size - size };
	return taken;
}

void delivery_take(struct records *rest, void *value, size_t size)
{
	char *bytes = take(rest, size).bytes;

	memcpy(value, bytes, size);
	explicit_bzero(bytes, size);
}

struct records delivery_take_frame(struct records *rest)
{
	uint32_t size;

	delivery_take(rest, &size, sizeof(size));
	return take(rest, size);
}

/* The date was the host's word until now, and certificates expire by it. */
static void set_date(struct records *rest)
{
	uint64_t ns;

	delivery_take(rest, &ns, sizeof(ns));
	if (clock_settime(CLOCK_REALTIME,
			  &(struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND }))
		fail("cannot set the owner's date: %m");
}

void delivery_take_keys(struct description *description, struct records *rest)
{
	set_date(rest);
	for (unsigned int i = 0; i < description->disk_count; i++) {
		struct disk_description *disk = &description->disks[i];

		if (disk->has_pin) {
			struct records key = delivery_take_frame(rest);

			disk->key = (struct secret){ key.bytes, key.size };
			disk->has_key = true;
		}
	}
}

void delivery_take_variable(struct description *description, const char *name, struct records *rest)
{
	struct records value = delivery_take_frame(rest);
	char *setting;

	if (memchr(value.bytes, '\0', value.size))
		fail("the variable %s cannot hold a NUL", name);
	if (asprintf(&setting, "%s=%.*s", name, (int)value.size, value.bytes) < 0 ||
	    !list_add_item(&description->variables, &setting, sizeof(setting)))
		fail("cannot set the variable %s: %m", name);
	explicit_bzero(value.bytes, value.size);
}

void delivery_take_secrets(struct description *description, struct records *rest)
{
	for (size_t i = 0; i < description->secret_files.count; i++)
		secret_files_add(description->secret_files.items[i], delivery_take_frame(rest));
	for (size_t i = 0; i < description->secret_variables.count; i++)
		delivery_take_variable(description, description->secret_variables.items[i], rest);
	if (rest->size)
		fail("the owner sent more secrets than the enclave needs");
}
