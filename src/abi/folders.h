/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The folders that -v shares with a debug enclave. Each is a connection in 9P2000.L, on which one
 * request is under way at a time. No bundle knows of them.
 *
 * The enclave writes `message`, and makes DEBUG_FOLDER_REQUEST (folder, size). The host overwrites
 * it with the reply, increments `replies` and the console's `changes`, and wakes a CPU.
 */
#ifndef ABI_FOLDERS_H
#define ABI_FOLDERS_H

#include <linux/types.h>

#define FOLDERS_MOST 16
#define FOLDER_MESSAGE_SIZE (64 << 10)

/* A LAUNCH_FOLDER is one of these letters, and then where to mount it. */
#define FOLDER_WRITABLE 'w'
#define FOLDER_READ_ONLY 'r'

/* The source of a mount is "FOLDER:UID:GID", and these are its settings. */
#define FOLDER_TRANSPORT "host"
#define FOLDER_EXPORT "/folder"
#define FOLDER_SETTINGS \
	"trans=" FOLDER_TRANSPORT ",version=9p2000.L,access=any,cache=none,aname=" FOLDER_EXPORT

struct host_folder {
	/* The enclave writes these first: as whose it sees the files of the host's user. */
	__u64 uid, gid;
	/* The host writes these. A size of 0 means that the server has gone. */
	__u64 replies, reply_size;
	__u8 message[FOLDER_MESSAGE_SIZE];
};

#endif
