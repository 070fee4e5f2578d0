// SPDX-License-Identifier: GPL-2.0
/* Writes a tree of the image to standard output. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent.h"

/* Of the entry in hand. The top's takes the first top_size bytes. */
static char path[PATH_MAX];
static size_t top_size;
static enum extent extent;

struct linked_file {
	ino_t inode;
	char path[];
};

void send_bytes(const void *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, stdout) != size)
		fail_on("standard output");
}

static const char *relative_path(void)
{
	const char *rest = path + top_size;

	return *rest ? rest + (*rest == '/') : ".";
}

static int compare_inodes(const void *first, const void *second)
{
	return memcmp(first, second, sizeof(ino_t));
}

/* The path under which the file has been sent before, or NULL. */
static const char *earlier_name(const struct stat *file)
{
	static void *seen;
	struct linked_file *new, **found;

	if (extent != SEND_CONTENTS || !S_ISREG(file->st_mode) || file->st_nlink < 2)
		return NULL;
	new = malloc(sizeof(*new) + strlen(relative_path()) + 1);
	if (!new)
		fail_on(path);
	new->inode = file->st_ino;
	strcpy(new->path, relative_path());
	found = tsearch(new, &seen, compare_inodes);
	if (!found)
		fail_on(path);
	if (*found == new)
		return NULL;
	free(new);
	return (*found)->path;
}

static size_t read_xattrs(char xattrs[MAX_XATTRS])
{
	static char names[XATTR_LIST_MAX];
	ssize_t names_size = llistxattr(path, names, sizeof(names));
	char *to = xattrs;

	if (names_size < 0)
		fail_on(path);
	for (char *name = names; name < names + names_size; name += strlen(name) + 1) {
		int32_t size;

		if (xattrs + MAX_XATTRS - to < XATTR_NAME_MAX + 1 + 4 + XATTR_SIZE_MAX)
			fail("%s has too many extended attributes", path);
		to = stpcpy(to, name) + 1;
		size = lgetxattr(path, name, to + sizeof(size), XATTR_SIZE_MAX);
		if (size < 0)
			fail_on(path);
		to = (char *)mempcpy(to, &size, sizeof(size)) + size;
	}
	return to - xattrs;
}

static void send_chunks(void)
{
	static char bytes[MAX_CHUNK];
	int fd = open(path, O_RDONLY | O_NOATIME);
	off_t offset = 0, end;

	if (fd < 0)
		fail_on(path);
	while ((offset = lseek(fd, offset, SEEK_DATA)) >= 0) {
		for (end = lseek(fd, offset, SEEK_HOLE); offset < end;) {
			ssize_t size = end - offset < MAX_CHUNK ? end - offset : MAX_CHUNK;

			errno = EIO;
			if (pread(fd, bytes, size, offset) != size)
				fail_on(path);
			send_bytes(&(struct chunk){ offset, size }, sizeof(struct chunk));
			send_bytes(bytes, size);
			offset += size;
		}
		if (end < 0)
			fail_on(path);
	}
	if (errno != ENXIO)
		fail_on(path);
	close(fd);
	send_bytes(&(struct chunk){ 0 }, sizeof(struct chunk));
}

static void send_entry(const struct stat *file)
{
	static char link[PATH_MAX], xattrs[MAX_XATTRS];
	const char *earlier = earlier_name(file);
	ssize_t link_size = S_ISLNK(file->st_mode) ? readlink(path, link, sizeof(link)) : 0;
	struct tree_entry entry = {
		.mode = file->st_mode,
		.uid = file->st_uid,
		.gid = file->st_gid,
		.nanoseconds = file->st_mtim.tv_nsec,
		.seconds = file->st_mtim.tv_sec,
		.size = file->st_size,
		.device = file->st_rdev,
		.path_size = strlen(relative_path()),
		.target_size = earlier ? strlen(earlier) : (size_t)link_size,
		.is_hard_link = !!earlier,
	};

	if (link_size < 0)
		fail_on(path);
	entry.xattrs_size = read_xattrs(xattrs);
	send_bytes(&entry, sizeof(entry));
	send_bytes(relative_path(), entry.path_size);
	send_bytes(earlier ?: link, entry.target_size);
	send_bytes(xattrs, entry.xattrs_size);
	if (extent == SEND_CONTENTS && S_ISREG(file->st_mode) && !earlier)
		send_chunks();
}

static int is_child(const struct dirent *child)
{
	return strcmp(child->d_name, ".") && strcmp(child->d_name, "..");
}

static void send_path(bool is_top)
{
	size_t size = strlen(path);
	struct dirent **children;
	struct stat file;
	int count;

	if (lstat(path, &file))
		fail_on(path);
	send_entry(&file);
	if (!S_ISDIR(file.st_mode) || (extent == SEND_FOLDER && !is_top))
		return;
	count = scandir(path, &children, is_child, alphasort);
	if (count < 0)
		fail_on(path);
	for (int i = 0; i < count; i++) {
		errno = ENAMETOOLONG;
		if (size + 1 + strlen(children[i]->d_name) >= sizeof(path))
			fail_on(path);
		sprintf(path + size, "%s%s", size > 1 ? "/" : "", children[i]->d_name);
		send_path(false);
		path[size] = '\0';
		free(children[i]);
	}
	free(children);
}

void send_tree(const char *top, enum extent wanted)
{
	extent = wanted;
	/* A link at the top is followed. A listing also shows one that leads nowhere. */
	if (!realpath(top, path)) {
		if (extent == SEND_CONTENTS || strlen(top) >= sizeof(path))
			fail_on(top);
		strcpy(path, top);
	}
	top_size = strlen(path);
	send_path(true);
	send_bytes(&(struct tree_entry){ 0 }, sizeof(struct tree_entry));
}
