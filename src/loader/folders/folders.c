// SPDX-License-Identifier: GPL-2.0
/*
 * Passes 9P messages between the enclave and the servers of its folders. On the way, the server's
 * one user and group become the program's.
 */
#include "loader/folders/folders.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/report.h"
#include "host/thread.h"
#include "loader/console/channel.h"
#include "loader/folders/server.h"

/* Of 9P2000.L. A message starts with its size in 4 bytes, its type, and a tag. */
#define TYPE_AT 4
#define HEADER_SIZE 7
#define RGETATTR 25
#define RGETATTR_OWNER_AT 32
#define TSETATTR 26
#define TSETATTR_OWNER_AT 19
#define TATTACH 104 /* it ends with the user */

/* The server's namespace does not map it. */
#define UNKNOWN_ID (SERVER_ID + 1)

struct owner {
	uint32_t uid, gid;
};

static struct host_folder shared[FOLDERS_MOST];
static struct folder {
	const char *path;
	int socket;
	_Atomic bool has_gone;
} folders[FOLDERS_MOST];
static size_t folder_count;

static void to_server(struct host_folder *folder, size_t size)
{
	uint8_t *message = folder->message;
	struct owner owner;

	if (message[TYPE_AT] == TATTACH) {
		memcpy(message + size - sizeof(uint32_t), &(uint32_t){ SERVER_ID },
		       sizeof(uint32_t));
	} else if (message[TYPE_AT] == TSETATTR) {
		memcpy(&owner, message + TSETATTR_OWNER_AT, sizeof(owner));
		owner.uid = owner.uid == folder->uid ? SERVER_ID : UNKNOWN_ID;
		owner.gid = owner.gid == folder->gid ? SERVER_ID : UNKNOWN_ID;
		memcpy(message + TSETATTR_OWNER_AT, &owner, sizeof(owner));
	}
}

static void to_enclave(struct host_folder *folder)
{
	struct owner owner;

	if (folder->message[TYPE_AT] != RGETATTR)
		return;
	memcpy(&owner, folder->message + RGETATTR_OWNER_AT, sizeof(owner));
	owner.uid = owner.uid == SERVER_ID ? folder->uid : owner.uid;
	owner.gid = owner.gid == SERVER_ID ? folder->gid : owner.gid;
	memcpy(folder->message + RGETATTR_OWNER_AT, &owner, sizeof(owner));
}

static bool receive(int socket, void *bytes, size_t size)
{
	for (ssize_t got; size; size -= got, bytes = (char *)bytes + got) {
		got = TEMP_FAILURE_RETRY(recv(socket, bytes, size, MSG_WAITALL));
		if (got <= 0)
			return false;
	}
	return true;
}

static void publish(struct host_folder *folder, uint32_t size)
{
	folder->reply_size = size;
	shared_store(folder->replies, folder->replies + 1);
	console_changed();
}

static void *pass_replies(void *argument)
{
	struct folder *folder = argument;
	struct host_folder *to = &shared[folder - folders];
	uint32_t size;

	while (receive(folder->socket, &size, sizeof(size)) && size >= HEADER_SIZE &&
	       size <= FOLDER_MESSAGE_SIZE &&
	       receive(folder->socket, to->message + sizeof(size), size - sizeof(size))) {
		memcpy(to->message, &size, sizeof(size));
		to_enclave(to);
		publish(to, size);
	}
	folder->has_gone = true;
	publish(to, 0);
	report_warn("-v %s: its server has ended, so the program gets I/O errors there",
		    folder->path);
	return NULL;
}

const struct host_folder *folders_start(const struct options *options)
{
	folder_count = options->folders.count;
	for (size_t i = 0; i < folder_count; i++) {
		folders[i].path = options->host_folders.items[i];
		folders[i].socket = server_start(folders[i].path,
						 *options->folders.items[i] == FOLDER_READ_ONLY);
	}
	for (size_t i = 0; i < folder_count; i++) {
		int error = thread_start(NULL, NULL, pass_replies, &folders[i]);

		if (error)
			report_fail("cannot start a thread for -v: %s", strerror(error));
	}
	return shared;
}

long folders_request(unsigned long number, unsigned long size)
{
	if (number >= folder_count || size < HEADER_SIZE || size > FOLDER_MESSAGE_SIZE)
		return -EINVAL;
	if (folders[number].has_gone)
		return -EIO;
	to_server(&shared[number], size);
	/* The server has read all that came before, so this hardly ever waits. */
	for (size_t done = 0; done < size;) {
		ssize_t sent = TEMP_FAILURE_RETRY(send(folders[number].socket,
						       shared[number].message + done, size - done,
						       MSG_NOSIGNAL));

		if (sent < 0)
			return -EIO;
		done += sent;
	}
	return 0;
}
