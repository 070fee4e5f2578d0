// SPDX-License-Identifier: GPL-2.0
/* Chooses the disk for `rkt-io snapshot`, and sends its copy to the client in frames. */
#include "loader/named/snapshots.h"

#include <string.h>
#include <sys/socket.h>

#include "loader/devices/image/snapshot.h"
#include "loader/named/requests.h"

/* A client that takes nothing for so long makes way for the next. */
#define STALL_SECONDS 60

enum frame_kind {
	FRAME_START = 1, /* (the image's size, size), and where the disk is mounted */
	FRAME_BYTES, /* (offset, size), and the bytes */
	FRAME_ZEROES, /* (offset, size) */
	FRAME_DONE, /* (passes, the longest that writes were held up, in nanoseconds) */
	FRAME_FAILED, /* (0, size), and the cause */
};

struct transfer {
	struct snapshot snapshot;
	int client;
};

static const struct options *run;
static struct device *devices[LAUNCH_MAX_DISKS];

struct device *snapshots_offer(unsigned int disk, struct device *device)
{
	return devices[disk] = device;
}

static bool send_all(int client, const char *bytes, size_t size)
{
	for (ssize_t sent; size; bytes += sent, size -= sent) {
		sent = send(client, bytes, size, MSG_NOSIGNAL);
		if (sent < 0)
			return false;
	}
	return true;
}

static bool send_frame(int client, enum frame_kind kind, uint64_t first, uint64_t size,
		       const void *bytes)
{
	uint64_t header[] = { kind, first, size };

	return send_all(client, (char *)header, sizeof(header)) &&
	       (!bytes || send_all(client, bytes, size));
}

static bool send_part(struct snapshot *snapshot, struct image_range range, const void *bytes)
{
	int client = ((struct transfer *)snapshot)->client;

	if (send_frame(client, bytes ? FRAME_BYTES : FRAME_ZEROES, range.offset, range.size, bytes))
		return true;
	/* Whatever followed half a frame would be taken for a part of the image. */
	shutdown(client, SHUT_RDWR);
	return false;
}

static const char *place_of(unsigned int disk)
{
	return disk ? run->disks[disk].at : "/";
}

/* Without a place it is the root, unless only other disks can change. -1 if the client is refused.
 */
static int choose_disk(int client, const char *at)
{
	struct buffer places = { 0 };
	int chosen = *at ? -1 : 0, writable_count = 0;

	buffer_add(&places, "", 0);
	for (unsigned int i = 0; i < run->disk_count; i++) {
		bool is_writable = run->disks[i].mode == LAUNCH_DISK_WRITABLE;

		buffer_add_word(&places, place_of(i));
		if (*at ? !strcmp(at, place_of(i)) : is_writable && !writable_count++)
			chosen = i;
	}
	if (chosen < 0)
		request_refuse(client, "it has no disk at %s, but at: %s", at, places.bytes);
	else if (chosen && writable_count > 1)
		request_refuse(client, "it writes to several disks; pass --at with one of: %s",
			       places.bytes);
	buffer_wipe(&places);
	return chosen && writable_count > 1 ? -1 : chosen;
}

static void serve(int client, const char *at)
{
	struct transfer transfer = { .snapshot.take = send_part, .client = client };
	struct snapshot *snapshot = &transfer.snapshot;
	int disk = choose_disk(client, at);

	if (disk < 0)
		return;
	if (!devices[disk]) {
		request_refuse(
			client,
			"the enclave writes to %s without rkt-io-run, as with uring:, pci: and --io; stop the run to copy it",
			run->disks[disk].source);
		return;
	}
	setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = STALL_SECONDS },
		   sizeof(struct timeval));
	if (!request_accept(client) || !send_frame(client, FRAME_START, nvme_size(devices[disk]),
						   strlen(place_of(disk)), place_of(disk)))
		return;
	if (nvme_snapshot(devices[disk], snapshot))
		send_frame(client, FRAME_DONE, snapshot->passes, snapshot->longest_hold_ns, NULL);
	else
		send_frame(client, FRAME_FAILED, 0, strlen(snapshot->error.text),
			   snapshot->error.text);
}

void snapshots_start(const struct options *options)
{
	run = options;
	requests_add("snapshot", serve);
}
