// SPDX-License-Identifier: GPL-2.0
/* An empty file counts as none, since a kill may come between making and sizing it. */
#include "loader/devices/image/blank.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loader/devices/device.h"

/* A folder that we may write to but not read cannot be opened. */
static int sync_name(int folder, int fd)
{
	return folder < 0 ? syncfs(fd) : fsync(folder);
}

bool blank_create(const char *path, uint64_t size, struct device_error *error)
{
	struct stat file;
	int fd, folder;
	bool is_made;

	if (!stat(path, &file) && (file.st_size || !S_ISREG(file.st_mode)))
		return true;
	folder = open(dirname(strndupa(path, PATH_MAX)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	/* Under the lock, so that a run which came first is not cut to our size. */
	is_made = fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB) && !fstat(fd, &file) &&
		  (file.st_size || (!ftruncate(fd, size) && !fsync(fd) && !sync_name(folder, fd)));
	if (!is_made)
		device_error_set(error, "cannot create %s: %m", path);
	close(fd);
	close(folder);
	return is_made;
}
