/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of the image agent share (see main.c), and the format in which trees of files
 * travel between it and tools/rkt_io/images/stream.py.
 */
#ifndef IMAGE_AGENT_H
#define IMAGE_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STATUS_FAILED 1
#define STATUS_FULL 3
#define STATUS_MISSING 4
#define STATUS_UNCLEAN 5
#define STATUS_DAMAGED 6

/* The image, unlocked, if it is not mounted. */
#define DEVICE "/dev/image"

#define MAX_CHUNK (1 << 20)
#define MAX_XATTRS (1 << 20)

/*
 * A tree is a series of entries, and ends with one whose mode is 0. The top's path is ".", and the
 * others are relative to it. A folder comes before what it holds, and may come again afterwards to
 * set its attributes. After an entry come its path, its target, and its extended attributes: each a
 * name, a NUL, a 32-bit size and a value. A regular file's chunks follow, up to an empty one.
 */
struct tree_entry {
	uint32_t mode, uid, gid;
	uint32_t nanoseconds;
	int64_t seconds;
	uint64_t size, device;
	uint32_t path_size, target_size, xattrs_size;
	uint32_t is_hard_link; /* to the target, an earlier entry; there are no chunks then */
};

/* Its bytes follow. What no chunk covers is a hole. */
struct chunk {
	uint64_t offset, size;
};

_Static_assert(sizeof(struct tree_entry) == 56, "stream.py has the same layout");

/* Ends the run with a line about the path and errno, after calling exit handlers. */
void fail_on(const char *path) __attribute__((noreturn));
void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* On standard output and input. These end the run if they fail. */
void send_bytes(const void *bytes, size_t size);
void receive_bytes(void *bytes, size_t size, size_t most);

enum extent {
	SEND_FOLDER, /* the entries directly in it */
	SEND_TREE,
	SEND_CONTENTS, /* the tree with its files' bytes */
};

void send_tree(const char *top, enum extent extent);

struct owner {
	uint32_t uid, gid;
};

/* Makes the tree on standard input at `top`. Messages call that `shown`. `owner` may be NULL. */
void receive_tree(const char *top, const char *shown, const struct owner *owner);

/* A file that goes into a folder is called `name` there. `owner` is USER[:GROUP], or empty. */
void put_tree(const char *destination, const char *name, const char *owner);

/* Checks all the paths first. They are absolute, and end with a name. `flags` has rm's r and f. */
void remove_paths(const char *flags, char **paths, int count);

/* The rest needs the image as a raw disk. */

void replay_journal(void);

/*
 * Takes a tree with the checkers from standard input. `tags` is "sectors" for dm-integrity, "fresh"
 * or empty. With any, it also reads every file.
 */
void check_image(bool repairs, const char *tags);

/*
 * Sends a chunk with the disk's size and no bytes. Then it takes such chunks as requests, and
 * answers each with the blocks that are not all zeros, up to an empty chunk. `tags` is empty unless
 * the disk has dm-integrity's. If it is "skip", a block whose tag fails counts as zeros.
 */
void send_blocks(const char *tags);
/* Up to an empty chunk. */
void receive_blocks(void);

/* Makes DEVICE of a disk that rkt-io-run has not unlocked. `offset` is in sectors. */
void fresh_open(const char *offset, const char *order);
void fresh_close(void);

#endif
