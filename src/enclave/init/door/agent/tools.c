// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a root of the tools image under a layer of memory, with the program's files in it. Every
 * folder and file that this adds is in that layer, and the program sees none of the mounts.
 */
#include "enclave/init/door/agent/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/openat2.h>

#include "enclave/init/door/agent/disks.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"

#define PROGRAMS_FILES "/var/lib/cntr"
#define IMAGE_MUSL "/lib/ld-musl-x86_64.so.1"
/* Any folder that is sure to exist. Only this namespace sees it covered. */
#define WORKSHOP "/sys"
#define MAX_COPIED_SIZE (4 << 20)

/* <linux/mount.h> clashes with <sys/mount.h>. */
#define TREE_CLONE 1
#define MOVE_FROM_DESCRIPTOR 0x04
#define MOVE_THROUGH_LINKS 0x10
#define ATTRIBUTE_READ_ONLY 1
struct mount_attributes {
	uint64_t set, clear, propagation, user_namespace;
};

static int clone_tree(const char *path, bool is_writable)
{
	int tree = syscall(SYS_open_tree, AT_FDCWD, path, TREE_CLONE | AT_RECURSIVE | O_CLOEXEC);
	struct mount_attributes attributes = { .set = ATTRIBUTE_READ_ONLY };

	if (tree < 0 ||
	    (!is_writable && syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | AT_RECURSIVE,
				     &attributes, sizeof(attributes))))
		fail("cannot take the program's %s along: %m", path);
	return tree;
}

static void plant(int tree, const char *path)
{
	if (make_folders(path) || syscall(SYS_move_mount, tree, "", AT_FDCWD, path,
					  MOVE_FROM_DESCRIPTOR | MOVE_THROUGH_LINKS))
		fail("cannot use %s in the tools image: %m", path);
	close(tree);
}

/* Tools that fill the layer get ENOSPC, before the program lacks memory. */
static void become_root(struct session *session)
{
	mount_special("tmpfs", WORKSHOP, 0, "size=25%,mode=755");
	if (chdir(WORKSHOP))
		fail("cannot enter " WORKSHOP ": %m");
	attached_mount(session, 0, "image");
	if (mkdir("changes", 0755) || mkdir("work", 0700) || mkdir("root", 0755) ||
	    mount("overlay", "root", "overlay", 0,
		  "lowerdir=image,upperdir=changes,workdir=work,redirect_dir=on") ||
	    chdir("root") || mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
		fail("cannot put a layer of memory over the tools image: %m");
}

/* Of a file below `root`, where its links lead too. NULL unless that is a plain one. */
static char *read_file(int root, const char *path)
{
	struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };
	int fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
	struct stat file;
	char *text = NULL;

	if (fd >= 0 && !fstat(fd, &file) && S_ISREG(file.st_mode) &&
	    file.st_size <= MAX_COPIED_SIZE)
		text = calloc(1, file.st_size + 1);
	if (text && read(fd, text, file.st_size) < 0)
		*text = '\0';
	close(fd);
	return text;
}

/* The image's file may be a link that leads nowhere. */
static FILE *replace(const char *path)
{
	FILE *file = (unlink(path), fopen(path, "wxe"));

	if (!file)
		fail("cannot replace %s in the tools image: %m", path);
	return file;
}

static void finish(FILE *file, const char *path)
{
	if (fclose(file))
		fail("cannot write %s in the tools image: %m", path);
}

static void copy(int program, const char *path)
{
	char *text = read_file(program, path);
	FILE *file;

	if (!text)
		return;
	file = replace(path);
	fputs(text, file);
	finish(file, path);
}

static int compare_names(const void *one, const void *other)
{
	return strncmp(one, other, strcspn(one, ":") + 1);
}

/* The program's accounts come first, so that its numbers have their own names. */
static void merge_accounts(int program, const char *path)
{
	char *texts[] = { read_file(program, path), read_file(AT_FDCWD, path) }, *line;
	FILE *file = replace(path);
	void *names = NULL;

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		while ((line = strsep(&texts[i], "\n"))) {
			char **first =
				strchr(line, ':') ? tsearch(line, &names, compare_names) : NULL;

			if (first && *first == line)
				fprintf(file, "%s\n", line);
		}
	}
	finish(file, path);
}

/* An empty file asks for ours, as in the program's image. */
static void supply_musl(void)
{
	struct stat file;
	ssize_t copied;
	off_t offset = 0;
	int fd;

	if (stat(IMAGE_MUSL, &file) || !S_ISREG(file.st_mode) || file.st_size)
		return;
	fd = open(IMAGE_MUSL, O_WRONLY | O_CLOEXEC);
	while ((copied = sendfile(fd, DOOR_MUSL_FD, &offset, MAX_COPIED_SIZE)) > 0)
		;
	if (copied || fchmod(fd, 0755) || close(fd))
		fail("cannot supply " IMAGE_MUSL ": %m");
}

void tools_enter(struct session *session)
{
	static const char *const shared[] = { "/proc", "/sys", "/dev" };
	int trees[sizeof(shared) / sizeof(*shared)], program;

	attached_connect(session);
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		fail("cannot make a mount namespace: %m");
	/* Through a read-only mount, not even the time of an access is written. */
	program = clone_tree("/", session->request.writes);
	for (size_t i = 0; i < sizeof(shared) / sizeof(*shared); i++)
		trees[i] = clone_tree(shared[i], true);
	become_root(session);

	if (make_folders("/etc") || make_folders("/tmp") || chmod("/tmp", 01777))
		fail("cannot use /etc and /tmp in the tools image: %m");
	copy(program, "/etc/resolv.conf");
	copy(program, "/etc/hosts");
	merge_accounts(program, "/etc/passwd");
	merge_accounts(program, "/etc/group");
	supply_musl();
	for (size_t i = 0; i < sizeof(shared) / sizeof(*shared); i++)
		plant(trees[i], shared[i]);
	plant(program, PROGRAMS_FILES);
	for (unsigned int i = 1; i < session->request.disk_count; i++)
		attached_mount(session, i, session->request.disks[i].at);
}
