// SPDX-License-Identifier: GPL-2.0
/*
 * Replays, checks and repairs the image, which is a raw disk here. The host's e2fsck or xfs_repair
 * does the work, and sees the plaintext only in this enclave. Findings go to standard output.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

#define TOOLS "/tmp"
/* Both the agent's root and that of the tools have this folder. */
#define FOLDER "/disk"
/* musl's nftw() goes no deeper than this, and does not say so. */
#define MOST_LEVELS (PATH_MAX / 2)

#define EXT4_MAGIC 0x438
#define EXT4_STATE 0x43a
#define EXT4_STATE_CLEAN 0x01
#define EXT4_STATE_MASK 0x03
#define EXT4_INCOMPATIBLE_FEATURES 0x460
#define EXT4_NEEDS_RECOVERY 0x04

/* Exit statuses. Those of e2fsck are sums. */
#define E2FSCK_LEFT_ERRORS 4
#define XFS_REPAIR_DIRTY_LOG 2

/* One repair may uncover what needs another. */
#define MAX_REPAIRS 3

static unsigned char start[2048];
static bool is_readable, is_xfs;

#define run_tool(...) run((const char *[]){ __VA_ARGS__, DEVICE, NULL })

static void look_at_superblock(void)
{
	int fd = open(DEVICE, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		fail_on(DEVICE);
	memset(start, 0, sizeof(start));
	is_readable = read(fd, start, sizeof(start)) >= 0;
	is_xfs = !memcmp(start, "XFSB", 4);
	close(fd);
}

static bool is_ext4(void)
{
	return !is_xfs && !memcmp(start + EXT4_MAGIC, "\x53\xef", 2);
}

/* Linux replays a journal even for a read-only mount, if the device can be written. */
static int mount_image(void)
{
	return mount(DEVICE, FOLDER, is_xfs ? "xfs" : "ext4", MS_RDONLY, NULL) ? errno : 0;
}

static int mount_briefly(void)
{
	return mount_image() ?: umount(FOLDER) ? errno : 0;
}

void replay_journal(void)
{
	look_at_superblock();
	/* Opening the disk has replayed the only other journal, that of dm-integrity. */
	if (!is_xfs && !is_ext4())
		return;
	errno = mount_briefly();
	if (errno)
		fail("its journal cannot be replayed: %m; run `rkt-io image check --repair` on it");
}

static void enter_tools(void)
{
	static const char *const kept[] = { "/dev", "/proc", "/sys" };

	receive_tree(TOOLS, "", NULL);
	if (chdir(TOOLS) || mkdir("." FOLDER, 0700))
		fail_on(TOOLS);
	for (size_t i = 0; i < sizeof(kept) / sizeof(*kept); i++) {
		if (mkdir(kept[i] + 1, 0755) || mount(kept[i], kept[i] + 1, NULL, MS_BIND, NULL))
			fail_on(kept[i]);
	}
	if (chroot("."))
		fail_on(TOOLS);
}

static int run(const char **words)
{
	static const char *const variables[] = { "EXT2FS_NO_MTAB_OK=1", NULL };
	posix_spawn_file_actions_t actions;
	int status;
	pid_t tool;

	fflush(stdout);
	posix_spawn_file_actions_init(&actions);
	errno = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) ?:
			posix_spawnp(&tool, *words, &actions, NULL, (char **)words,
				     (char **)variables);
	if (errno == ENOENT)
		fail("checking it needs %s, which is not installed", *words);
	if (errno || waitpid(tool, &status, 0) < 0)
		fail("cannot run %s: %m", *words);
	posix_spawn_file_actions_destroy(&actions);
	if (WIFSIGNALED(status))
		fail("%s was ended by signal %d%s", *words, WTERMSIG(status),
		     WTERMSIG(status) == SIGKILL ? ", for want of memory" : "");
	return WEXITSTATUS(status);
}

static bool is_sound(void)
{
	if (is_xfs)
		return !run_tool("xfs_repair", "-n");
	if (run_tool("e2fsck", "-f", "-n"))
		return false;
	/* An I/O error sets the mark too, and may leave nothing for e2fsck to find. */
	look_at_superblock();
	if (is_ext4() && (start[EXT4_STATE] & EXT4_STATE_MASK) == EXT4_STATE_CLEAN)
		return true;
	puts("The superblock says that the file system needs a repair.");
	return false;
}

static void repair_xfs(void)
{
	int error = mount_briefly();

	if (run_tool("xfs_repair") != XFS_REPAIR_DIRTY_LOG)
		return;
	/* Only damage justifies dropping the log. After another error it may yet be replayed. */
	if (error != EUCLEAN && error != EBADMSG)
		fail("its log cannot be replayed: %s", strerror(error));
	puts("The log cannot be replayed, so the changes in it are lost.");
	run_tool("xfs_repair", "-L");
}

static bool repair(void)
{
	for (int round = 0; round < MAX_REPAIRS; round++) {
		if (is_xfs)
			repair_xfs();
		else if (run_tool("e2fsck", "-f", "-y") > (E2FSCK_LEFT_ERRORS | 3))
			return false;
		if (is_sound())
			return true;
	}
	return false;
}

static unsigned long unreadable_count;

static bool can_read(const char *path)
{
	static char bytes[MAX_CHUNK];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd;

	for (off_t at = 0; size >= 0 && (at = lseek(fd, at, SEEK_DATA)) >= 0; at += size)
		size = pread(fd, bytes, sizeof(bytes), at) ?: -1;
	size = size >= 0 && errno == ENXIO;
	close(fd);
	return size;
}

static int visit(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	(void)place;
	if (kind == FTW_NS || kind == FTW_DNR || (S_ISREG(file->st_mode) && !can_read(path))) {
		printf("%s cannot be read.\n", path + strlen(FOLDER));
		unreadable_count++;
	}
	return 0;
}

/* No repair touches such a file: zeroes in place of a forged sector would pass for its data. */
static void read_all_files(void)
{
	if ((errno = mount_image()) || nftw(FOLDER, visit, MOST_LEVELS, FTW_PHYS) || umount(FOLDER))
		fail("cannot read its files: %m");
	if (unreadable_count)
		fail("sectors of %lu of its files fail their integrity check; replace those files",
		     unreadable_count);
}

static bool needs_replay(bool has_tags)
{
	/* dm-integrity fails every read if it could not replay its own journal. */
	if (!is_readable)
		return has_tags;
	if (is_xfs)
		return mount_briefly() == EROFS;
	return is_ext4() && start[EXT4_INCOMPATIBLE_FEATURES] & EXT4_NEEDS_RECOVERY;
}

void check_image(bool repairs, const char *tags)
{
	/* A repair had better finish, even if nobody reads along any more. */
	signal(SIGPIPE, SIG_IGN);
	enter_tools();
	look_at_superblock();
	if (!repairs && needs_replay(!strcmp(tags, "sectors")))
		exit(STATUS_UNCLEAN);
	if (!(repairs ? repair() : is_sound()))
		exit(STATUS_DAMAGED);
	if (*tags)
		read_all_files();
}
