// SPDX-License-Identifier: GPL-2.0
/* Creates, queries and suspends device-mapper devices, by the kernel's ioctls. */
#include "enclave/init/disks/device_mapper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/dm-ioctl.h>

struct request {
	struct dm_ioctl header;
	struct dm_target_spec target;
	char arguments[1024];
};

/* The C libraries disagree on the type of ioctl()'s command. */
static int submit(struct request *request, int command, const char *name, uint32_t flags)
{
	/* It stays open, since the program may remove it from /dev. */
	static int control = -1;

	if (control < 0 && (control = open(MAPPER_FOLDER DM_CONTROL_NODE, O_RDWR | O_CLOEXEC)) < 0)
		return -1;
	request->header = (struct dm_ioctl){
		.version = { DM_VERSION_MAJOR },
		.data_size = sizeof(*request),
		.data_start = sizeof(request->header),
		.target_count = command == (int)DM_TABLE_LOAD,
		.flags = flags | DM_SECURE_DATA_FLAG,
	};
	snprintf(request->header.name, sizeof(request->header.name), "%s", name);
	return ioctl(control, command, request);
}

int mapper_create(const struct mapping *mapping, const char *format, ...)
{
	struct request load = { .target.length = mapping->sectors }, other = { 0 };
	char path[sizeof(MAPPER_FOLDER) + DM_NAME_LEN];
	va_list args;
	bool failed;

	snprintf(path, sizeof(path), MAPPER_FOLDER "%s", mapping->name);
	snprintf(load.target.target_type, sizeof(load.target.target_type), "%s", mapping->target);
	va_start(args, format);
	failed = vsnprintf(load.arguments, sizeof(load.arguments), format, args) >=
		 (int)sizeof(load.arguments);
	va_end(args);

	errno = E2BIG;
	/* Without its flag, the command that suspends a device starts it. */
	failed = failed || submit(&other, DM_DEV_CREATE, mapping->name, 0) ||
		 submit(&load, DM_TABLE_LOAD, mapping->name,
			mapping->read_only ? DM_READONLY_FLAG : 0) ||
		 submit(&other, DM_DEV_SUSPEND, mapping->name, 0) ||
		 mknod(path, S_IFBLK | 0600, other.header.dev);
	explicit_bzero(&load, sizeof(load));
	return failed ? -1 : 0;
}

int mapper_status(const char *name, const char *target, char *text, size_t size, dev_t *device)
{
	struct request request = { 0 };

	if (submit(&request, DM_TABLE_STATUS, name, 0))
		return -1;
	errno = EMEDIUMTYPE;
	if (strcmp(request.target.target_type, target))
		return -1;
	snprintf(text, size, "%.*s", (int)size - 1, request.arguments);
	*device = request.header.dev;
	return 0;
}

int mapper_suspend(const char *name)
{
	struct request request = { 0 };

	return submit(&request, DM_DEV_SUSPEND, name, DM_SUSPEND_FLAG | DM_SKIP_LOCKFS_FLAG);
}

int mapper_remove(const char *name)
{
	char path[sizeof(MAPPER_FOLDER) + DM_NAME_LEN];
	struct request request = { 0 };

	snprintf(path, sizeof(path), MAPPER_FOLDER "%s", name);
	return submit(&request, DM_DEV_REMOVE, name, 0) ?: unlink(path);
}
