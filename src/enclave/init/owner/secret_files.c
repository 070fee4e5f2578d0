// SPDX-License-Identifier: GPL-2.0
/* Writes the owner's files, and those for TLS, to a file system in memory. */
#include "enclave/init/owner/secret_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enclave/init/end.h"
#include "enclave/init/files.h"

#define SECRETS_FOLDER "/run/secrets"
/* No secret's name starts with a dot. */
#define UNFINISHED ".new"

struct file {
	const char *name;
	struct records contents;
};

static struct LIST_OF(struct file) files;
static int folder = -1;
static uid_t reader;
static gid_t readers_group;

void secret_files_add(const char *name, struct records contents)
{
	if (!list_add_item(&files, &(struct file){ name, contents }, sizeof(struct file)))
		fail("cannot take the owner's secrets: %m");
}

static bool write_file(const char *name, struct records contents)
{
	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	bool done;

	if (fd < 0)
		return false;
	errno = ENOSPC;
	done = write(fd, contents.bytes, contents.size) == (ssize_t)contents.size &&
	       !fchown(fd, reader, readers_group);
	return !close(fd) && done;
}

void secret_files_write(const struct description *description, uid_t uid, gid_t gid)
{
	if (!files.count)
		return;
	reader = uid;
	readers_group = gid;
	mount_special("tmpfs", SECRETS_FOLDER, MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=755");
	folder = open(SECRETS_FOLDER, O_PATH | O_CLOEXEC);
	if (description->tls_names.count && mkdirat(folder, TLS_FOLDER, 0755))
		fail("cannot make " SECRETS_FOLDER "/" TLS_FOLDER ": %m");
	for (struct file *file = files.items; file->name; file++) {
		if (!write_file(file->name, file->contents))
			fail("cannot write " SECRETS_FOLDER "/%s: %m", file->name);
		explicit_bzero(file->contents.bytes, file->contents.size);
	}
}

bool secret_files_replace(const char *name, struct records contents)
{
	unlinkat(folder, UNFINISHED, 0);
	return write_file(UNFINISHED, contents) && !renameat(folder, UNFINISHED, folder, name);
}
