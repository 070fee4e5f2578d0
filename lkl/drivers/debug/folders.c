// SPDX-License-Identifier: GPL-2.0
/* Carries the requests of Linux's 9P client to the host, for -v. See abi/folders.h. */
#include <linux/fs_context.h>
#include <linux/module.h>
#include <net/9p/9p.h>
#include <net/9p/client.h>
#include <net/9p/transport.h>

#include "../console/console.h"
#include "abi/folders.h"
#include "debug.h"

static struct folder {
	struct host_folder __host *shared; /* once it was mounted */
	struct mutex lock;
} folders[FOLDERS_MOST];

/* A folder has one mount for good, since the server remembers that client's files. */
static int open_folder(struct p9_client *client, struct fs_context *context)
{
	unsigned int number, uid, gid;
	struct host_folder __host *shared;
	struct folder *folder;

	if (!is_global_init(current) || !context->source ||
	    sscanf(context->source, "%u:%u:%u", &number, &uid, &gid) != 3 ||
	    number >= FOLDERS_MOST || folders[number].shared)
		return -EINVAL;
	shared = host_range(host_read64(&host_debug->folders), FOLDERS_MOST * sizeof(*shared));
	if (!shared)
		return -ENODEV;
	folder = &folders[number];
	folder->shared = shared + number;
	mutex_init(&folder->lock);
	host_write64(&folder->shared->uid, uid);
	host_write64(&folder->shared->gid, gid);
	client->trans = folder;
	client->status = Connected;
	return 0;
}

static void close_folder(struct p9_client *client)
{
}

/* Like a disk's, a request is waited for to its end, and the CPU runs other tasks meanwhile. */
static int exchange(struct p9_client *client, struct p9_req_t *request)
{
	struct folder *folder = client->trans;
	struct host_folder __host *shared = folder->shared;
	struct p9_fcall *reply = &request->rc;
	u64 untrusted_replies, untrusted_size;

	guard(mutex)(&folder->lock);
	untrusted_replies = host_read64(&shared->replies);
	copy_to_host(shared->message, request->tc.sdata, request->tc.size);
	if (host_call(HOST_DEBUG, DEBUG_FOLDER_REQUEST, folder - folders, request->tc.size, 0))
		return -EIO;
	wait_event(console_changes, host_read64(&shared->replies) != untrusted_replies);
	untrusted_size = host_read64(&shared->reply_size);
	if (untrusted_size < P9_HDRSZ ||
	    untrusted_size > min_t(size_t, reply->capacity, FOLDER_MESSAGE_SIZE))
		return -EIO;
	reply->size = untrusted_size;
	copy_from_host(reply->sdata, shared->message, reply->size);
	p9_client_cb(client, request, REQ_STATUS_RCVD);
	return 0;
}

static int cancel(struct p9_client *client, struct p9_req_t *request)
{
	return 0;
}

static struct p9_trans_module transport = {
	.name = FOLDER_TRANSPORT,
	.maxsize = FOLDER_MESSAGE_SIZE,
	.create = open_folder,
	.close = close_folder,
	.request = exchange,
	.cancel = cancel,
};

static int __init folders_init(void)
{
	if (host_debug)
		v9fs_register_trans(&transport);
	return 0;
}
device_initcall(folders_init);
