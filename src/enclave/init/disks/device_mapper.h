/* SPDX-License-Identifier: GPL-2.0 */
/* Device-mapper devices of one target. The unlock helper uses these too. */
#ifndef ENCLAVE_INIT_DISKS_DEVICE_MAPPER_H
#define ENCLAVE_INIT_DISKS_DEVICE_MAPPER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define MAPPER_FOLDER "/dev/mapper/"
/* The unit of all sizes and offsets in a table. */
#define MAPPER_SECTOR 512

struct mapping {
	const char *name;
	const char *target;
	uint64_t sectors;
	bool read_only;
};

/* These return 0, or -1 and set errno. */

/* Makes MAPPER_FOLDER/NAME. The target's arguments may hold a key: no copy is left. */
int mapper_create(const struct mapping *mapping, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The line that the target gives. It fails with EMEDIUMTYPE if that is of another kind. */
int mapper_status(const char *name, const char *target, char *text, size_t size, dev_t *device);

/* Has the target write out all that it holds. It takes no further request. */
int mapper_suspend(const char *name);

/* Nobody may have it open. */
int mapper_remove(const char *name);

#endif
