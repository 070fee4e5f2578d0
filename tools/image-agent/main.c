// SPDX-License-Identifier: GPL-2.0
/*
 * What `rkt-io image` runs in an enclave to read and change an image, which is mounted at /disk. So
 * Linux's own ext4, journal and dm-crypt do the work, and the host needs no privileges.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "agent.h"

#define DISK "/disk"
#define SECTOR_SIZE 512
#define EXT4_IOC_RESIZE_FS _IOW('f', 16, uint64_t)

static uint64_t device_size(void)
{
	unsigned long long sectors;
	struct stat disk;
	char path[64];
	FILE *file;

	if (stat(DISK, &disk))
		fail_on(DISK);
	snprintf(path, sizeof(path), "/sys/dev/block/%u:%u/size", major(disk.st_dev),
		 minor(disk.st_dev));
	file = fopen(path, "re");
	if (!file || fscanf(file, "%llu", &sectors) != 1)
		fail_on(path);
	fclose(file);
	return sectors * SECTOR_SIZE;
}

static void print_usage(void)
{
	struct statfs usage;

	if (statfs(DISK, &usage))
		fail_on("/");
	printf("%s %llu %llu %llu %llu\n", usage.f_type == EXT4_SUPER_MAGIC ? "ext4" : "xfs",
	       (unsigned long long)(usage.f_blocks - usage.f_bfree) * usage.f_frsize,
	       (unsigned long long)usage.f_bavail * usage.f_frsize,
	       (unsigned long long)(usage.f_files - usage.f_ffree),
	       (unsigned long long)usage.f_ffree);
}

static void grow(void)
{
	int fd = open(DISK, O_RDONLY);
	struct statfs usage;
	uint64_t blocks;

	if (fd < 0 || fstatfs(fd, &usage))
		fail_on("/");
	blocks = device_size() / usage.f_frsize;
	if (ioctl(fd, EXT4_IOC_RESIZE_FS, &blocks))
		fail("cannot grow the file system: %m");
}

/* From here on no path or link leads out of the image. */
static void enter_disk(void)
{
	if (chroot(DISK) || chdir("/"))
		fail_on(DISK);
}

static bool is_command(char **words, int count, const char *name, int argument_count)
{
	return count == argument_count + 2 && !strcmp(words[1], name);
}

static void obey(int count, char **words)
{
	if (is_command(words, count, "usage", 0)) {
		print_usage();
	} else if (is_command(words, count, "grow", 0)) {
		grow();
	} else if (is_command(words, count, "replay", 0)) {
		replay_journal();
	} else if (is_command(words, count, "check", 1)) {
		check_image(false, words[2]);
	} else if (is_command(words, count, "repair", 1)) {
		check_image(true, words[2]);
	} else if (is_command(words, count, "dump", 1)) {
		send_blocks(words[2]);
	} else if (is_command(words, count, "load", 0)) {
		receive_blocks();
	} else {
		enter_disk();
		if (is_command(words, count, "folder", 1))
			send_tree(words[2], SEND_FOLDER);
		else if (is_command(words, count, "tree", 1))
			send_tree(words[2], SEND_TREE);
		else if (is_command(words, count, "contents", 1))
			send_tree(words[2], SEND_CONTENTS);
		else if (is_command(words, count, "fill", 0))
			receive_tree("/", "", NULL);
		else if (is_command(words, count, "put", 3))
			put_tree(words[2], words[3], words[4]);
		else if (count > 3 && !strcmp(words[1], "remove"))
			remove_paths(words[2], words + 3, count - 3);
		else
			fail("the agent is from another release of rkt-io");
	}
}

/* "fresh OFFSET ORDER" may come before the command. */
int main(int count, char **words)
{
	static char input[1 << 16], output[1 << 16];

	setvbuf(stdin, input, _IOFBF, sizeof(input));
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	if (count > 4 && !strcmp(words[1], "fresh")) {
		fresh_open(words[2], words[3]);
		obey(count - 3, words + 3);
		fresh_close();
	} else {
		obey(count, words);
	}
	if (fflush(stdout))
		fail_on("standard output");
	return 0;
}
