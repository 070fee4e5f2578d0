// SPDX-License-Identifier: GPL-2.0
#include "loader/settings/files/inputs.h"

#include <fcntl.h>

#include "abi/list.h"
#include "host/buffer.h"

static struct LIST_OF(struct stat) inputs;

int input_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd >= 0 && !fstat(fd, &file) && (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode)))
		list_append(&inputs, &file, sizeof(file));
	return fd;
}

bool input_was_opened(const struct stat *file)
{
	for (size_t i = 0; i < inputs.count; i++) {
		if (same_file(file, &inputs.items[i]))
			return true;
	}
	return false;
}
