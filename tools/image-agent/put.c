// SPDX-License-Identifier: GPL-2.0
/*
 * Adds a tree to an image that holds data. Nothing there is touched until all that is new is on the
 * disk, and then only by rename(), so that even after a power cut each file is the old or the new.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent.h"

#define STAGE "/.rkt-io-put"
#define STAGED STAGE "/new"

static char from[PATH_MAX] = STAGED, to[PATH_MAX];
static bool has_owner;

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	(void)file, (void)kind, (void)place;
	return remove(path);
}

static void clear_stage(void)
{
	nftw(STAGE, remove_entry, PATH_MAX / 2, FTW_DEPTH | FTW_PHYS);
}

static bool parse_id(const char *text, uint32_t *id)
{
	unsigned long value = strtoul(text, NULL, 10);

	*id = value;
	return !strcmp(text, "root") ||
	       (*text && !text[strspn(text, "0123456789")] && value < UINT32_MAX);
}

static struct owner find_owner(const char *setting)
{
	static char text[PATH_MAX];
	char *group_name = strncpy(text, setting, sizeof(text) - 1);
	char *name = strsep(&group_name, ":");
	struct passwd *account;
	struct group *group;
	struct owner owner;

	if (parse_id(name, &owner.uid))
		account = getpwuid(owner.uid);
	else if (!(account = getpwnam(name)))
		fail("/etc/passwd has no user %s", name);
	owner.gid = account ? account->pw_gid : owner.uid;
	owner.uid = account ? account->pw_uid : owner.uid;
	if (group_name && !parse_id(group_name, &owner.gid)) {
		group = getgrnam(group_name);
		if (!group)
			fail("/etc/group has no group %s", group_name);
		owner.gid = group->gr_gid;
	}
	return owner;
}

static void append(char path[PATH_MAX], const char *name)
{
	size_t size = strlen(path);
	const char *slash = size && path[size - 1] == '/' ? "" : "/";

	errno = ENAMETOOLONG;
	if (snprintf(path + size, PATH_MAX - size, "%s%s", slash, name) >= (int)(PATH_MAX - size))
		fail_on(path);
}

static bool leads_to_folder(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISDIR(file.st_mode);
}

/* As with cp, a file that takes another's place takes its owner and mode too. */
static void inherit(const struct stat *new, const struct stat *old)
{
	bool same_owner = has_owner || (new->st_uid == old->st_uid &&new->st_gid == old->st_gid);

	if (S_ISREG(new->st_mode) && S_ISREG(old->st_mode) &&
	    ((!same_owner && chown(from, old->st_uid, old->st_gid)) ||
	     chmod(from, old->st_mode & ~S_IFMT)))
		fail_on(to);
}

/* Moves `from` to `to`, or only checks that it could be. */
static void merge(bool for_real)
{
	size_t from_size = strlen(from), to_size = strlen(to);
	struct dirent **children;
	struct stat new, old;
	int count;

	if (lstat(from, &new))
		fail_on(to);
	if (lstat(to, &old)) {
		if (errno != ENOENT || (for_real && rename(from, to)))
			fail_on(to);
		return;
	}
	if (S_ISDIR(new.st_mode) ? !leads_to_folder(to) : S_ISDIR(old.st_mode))
		fail(S_ISDIR(new.st_mode) ? "%s is a file, which a folder does not replace" :
					    "%s is a folder, which a file does not replace",
		     to);
	if (!S_ISDIR(new.st_mode)) {
		if (!for_real)
			inherit(&new, &old);
		else if (rename(from, to))
			fail_on(to);
		return;
	}

	count = scandir(from, &children, NULL, NULL);
	if (count < 0)
		fail_on(to);
	for (int i = 0; i < count; i++) {
		const char *name = children[i]->d_name;

		if (strcmp(name, ".") && strcmp(name, "..")) {
			append(from, name);
			append(to, name);
			merge(for_real);
			from[from_size] = to[to_size] = '\0';
		}
		free(children[i]);
	}
	free(children);
}

static void make_parents(void)
{
	for (char *slash = to; (slash = strchr(slash + 1, '/')) && slash[1]; *slash = '/') {
		*slash = '\0';
		if (mkdir(to, 0755) && errno != EEXIST)
			fail_on(to);
	}
}

void put_tree(const char *destination, const char *name, const char *owner_name)
{
	struct owner owner = find_owner(*owner_name ? owner_name : "0:0");
	int root = open("/", O_RDONLY);

	has_owner = *owner_name;
	append(to, destination + strspn(destination, "/"));
	if (*name && (to[strlen(to) - 1] == '/' || leads_to_folder(to)))
		append(to, name);

	/* A run that was killed has left its stage behind. */
	clear_stage();
	atexit(clear_stage);
	if (mkdir(STAGE, 0700))
		fail_on(to);
	receive_tree(STAGED, strcmp(to, "/") ? to : "", &owner);
	merge(false);
	if (syncfs(root))
		fail_on(to);
	make_parents();
	merge(true);
}
