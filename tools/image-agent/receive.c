// SPDX-License-Identifier: GPL-2.0
/* Creates the files, folders and links of a tree that comes on standard input. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent.h"

/* Of the entry in hand: where it is made, and what messages call it. */
static char path[PATH_MAX], shown_path[PATH_MAX];

void receive_bytes(void *bytes, size_t size, size_t most)
{
	if (size > most)
		fail("%s: a name or an attribute is too long", shown_path);
	if (fread(bytes, 1, size, stdin) != size)
		fail("the files stopped coming");
}

static void receive_text(char text[PATH_MAX], size_t size)
{
	receive_bytes(text, size, PATH_MAX - 1);
	text[size] = '\0';
}

static void join(char joined[PATH_MAX], const char *top, const char *rest)
{
	if (snprintf(joined, PATH_MAX, strcmp(rest, ".") ? "%s/%s" : "%s", top, rest) >= PATH_MAX)
		fail("%.100s...: the path is too long", rest);
}

static void check(int result)
{
	if (result < 0)
		fail_on(*shown_path ? shown_path : "/");
}

static void receive_file(const struct tree_entry *entry)
{
	static char bytes[MAX_CHUNK];
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	struct chunk chunk;
	uint64_t end = 0;

	check(fd);
	do {
		receive_bytes(&chunk, sizeof(chunk), sizeof(chunk));
		receive_bytes(bytes, chunk.size, sizeof(bytes));
		for (size_t done = 0; done < chunk.size; end = chunk.offset + done) {
			ssize_t size =
				pwrite(fd, bytes + done, chunk.size - done, chunk.offset + done);

			check(size);
			done += size;
		}
	} while (chunk.size);
	if (end < entry->size)
		check(ftruncate(fd, entry->size));
	check(close(fd));
}

static void create(const struct tree_entry *entry, const char *target)
{
	struct stat file;

	if (S_ISREG(entry->mode))
		receive_file(entry);
	else if (S_ISLNK(entry->mode))
		check(symlink(target, path));
	else if (!S_ISDIR(entry->mode))
		check(mknod(path, entry->mode & S_IFMT, entry->device));
	else if (lstat(path, &file) || !S_ISDIR(file.st_mode))
		check(mkdir(path, 0700));
}

/* In this order, because a change of owner drops the setuid bit and capabilities. */
static void set_attributes(const struct tree_entry *entry, const char *xattrs)
{
	struct timespec time = { entry->seconds, entry->nanoseconds };

	check(lchown(path, entry->uid, entry->gid));
	if (!S_ISLNK(entry->mode))
		check(chmod(path, entry->mode & ~S_IFMT));
	for (const char *name = xattrs; name < xattrs + entry->xattrs_size;) {
		const char *value = name + strlen(name) + 1 + sizeof(uint32_t);
		uint32_t size;

		memcpy(&size, value - sizeof(size), sizeof(size));
		if (lsetxattr(path, name, value, size, 0))
			fail("%s: cannot set the attribute %s: %m", shown_path, name);
		name = value + size;
	}
	check(utimensat(AT_FDCWD, path, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW));
}

void receive_tree(const char *top, const char *shown, const struct owner *owner)
{
	static char name[PATH_MAX], target[PATH_MAX], earlier[PATH_MAX], xattrs[MAX_XATTRS];
	struct tree_entry entry;

	for (;;) {
		receive_bytes(&entry, sizeof(entry), sizeof(entry));
		if (!entry.mode)
			return;
		receive_text(name, entry.path_size);
		join(path, top, name);
		join(shown_path, shown, name);
		receive_text(target, entry.target_size);
		receive_bytes(xattrs, entry.xattrs_size, sizeof(xattrs));
		if (owner) {
			entry.uid = owner->uid;
			entry.gid = owner->gid;
		}
		if (entry.is_hard_link) {
			join(earlier, top, target);
			check(link(earlier, path));
		} else {
			create(&entry, target);
			set_attributes(&entry, xattrs);
		}
	}
}
