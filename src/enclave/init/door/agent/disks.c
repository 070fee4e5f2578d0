// SPDX-License-Identifier: GPL-2.0
/* Hands each disk's stream to Linux's NBD driver, and mounts the device. */
#include "enclave/init/door/agent/disks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include <linux/major.h>
#include <linux/nbd-netlink.h>
#include <linux/nbd.h>

#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/init/network/netlink.h"

#define SECTOR_SIZE 512
/* A distant client pays a round trip for each miss. */
#define READ_AHEAD (512 << 10)

static struct {
	char path[sizeof("/dev/nbd4294967295")];
	int device, top; /* 0 until they are open */
} disks[MAX_ATTACHED_DISKS];

static const char *name_of(const struct session *session, unsigned int number)
{
	static char name[256];

	snprintf(name, sizeof(name), "the disk for %s", session->request.disks[number].at);
	return number ? name : "the tools image";
}

static int find_family(__u16 *family)
{
	struct netlink_request request = netlink_begin(GENL_ID_CTRL, 0, sizeof(request.generic));

	request.generic.cmd = CTRL_CMD_GETFAMILY;
	netlink_add(&request, CTRL_ATTR_FAMILY_NAME, NBD_GENL_FAMILY_NAME,
		    sizeof(NBD_GENL_FAMILY_NAME));
	return netlink_ask(&request, CTRL_ATTR_FAMILY_ID, family, sizeof(*family));
}

static int add_device(__u16 family, const struct attached_disk *disk, int socket, __u32 *index)
{
	struct netlink_request request = netlink_begin(family, 0, sizeof(request.generic));

	request.generic.cmd = NBD_CMD_CONNECT;
	netlink_add_value(&request, NBD_ATTR_SIZE_BYTES, __u64, disk->size);
	netlink_add_value(&request, NBD_ATTR_BLOCK_SIZE_BYTES, __u64, SECTOR_SIZE);
	netlink_add_value(&request, NBD_ATTR_SERVER_FLAGS, __u64,
			  NBD_FLAG_HAS_FLAGS |
				  (disk->is_writable ? NBD_FLAG_SEND_FLUSH : NBD_FLAG_READ_ONLY));
	netlink_add_value(&request, NBD_ATTR_CLIENT_FLAGS, __u64,
			  NBD_CFLAG_DESTROY_ON_DISCONNECT | NBD_CFLAG_DISCONNECT_ON_CLOSE);
	netlink_enter(&request, NBD_ATTR_SOCKETS);
	netlink_enter(&request, NBD_SOCK_ITEM);
	netlink_add_value(&request, NBD_SOCK_FD, __u32, socket);
	return netlink_ask(&request, NBD_ATTR_INDEX, index, sizeof(*index));
}

/* So that a slow client's unwritten pages do not use up the allowance of the program's disks. */
static int limit_dirty_pages(__u32 index)
{
	char ratio[64], strict[64];

	snprintf(ratio, sizeof(ratio), "/sys/class/bdi/%d:%u/max_ratio", NBD_MAJOR, index);
	snprintf(strict, sizeof(strict), "/sys/class/bdi/%d:%u/strict_limit", NBD_MAJOR, index);
	return write_text(ratio, "20") || write_text(strict, "1");
}

void attached_connect(struct session *session)
{
	__u16 family;

	if (find_family(&family))
		fail("cannot find the driver for attached disks: %m");
	for (unsigned int i = 0; i < session->request.disk_count; i++) {
		const struct attached_disk *disk = &session->request.disks[i];
		int socket = session->ends[STREAM_FIRST_DISK + i], device;
		__u32 index;

		if (add_device(family, disk, socket, &index))
			fail("cannot add %s: %m", name_of(session, i));
		snprintf(disks[i].path, sizeof(disks[i].path), "/dev/nbd%u", index);
		device = open(disks[i].path, O_RDONLY | O_CLOEXEC);
		if (device < 0 || ioctl(device, BLKRASET, READ_AHEAD / SECTOR_SIZE) ||
		    (disk->is_writable && limit_dirty_pages(index)))
			fail("cannot set up %s: %m", name_of(session, i));
		disks[i].device = device;
	}
}

void attached_mount(struct session *session, unsigned int number, const char *folder)
{
	unsigned long flags = session->request.disks[number].is_writable ? 0 : MS_RDONLY;
	const char *name = name_of(session, number), *path = disks[number].path;
	int top;

	if (make_folders(folder))
		fail("cannot make a folder for %s: %m", name);
	/* An image may ask ext4 to panic at an error. And it may be a copy of a mounted one. */
	if (mount(path, folder, "ext4", flags | MS_SILENT, "errors=remount-ro") &&
	    (errno != EINVAL || mount(path, folder, "xfs", flags | MS_SILENT, "nouuid"))) {
		if (errno == EINVAL)
			fail("%s has no sound ext4 or xfs; run `rkt-io image check` on it", name);
		if (errno == EROFS)
			fail("%s was not unmounted; run `rkt-io image check --repair` on it", name);
		fail("cannot mount %s: %m", name);
	}
	if (number && (top = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) > 0)
		disks[number].top = top;
}

void attached_close(struct session *session)
{
	unsigned int failed = 0;
	int error = 0;

	/* --workdir may be on one of them, and would keep it mounted. */
	(void)!chdir("/");
	for (unsigned int i = session->request.disk_count; i-- > 1;) {
		bool is_whole;

		if (!disks[i].top)
			continue;
		is_whole = !syncfs(disks[i].top);
		error = is_whole ? error : errno;
		/* Its last descriptor ends the mount, even if the command has put others on top. */
		while (!umount2(session->request.disks[i].at, MNT_DETACH))
			;
		close(disks[i].top);
		if (session->request.disks[i].is_writable && (fsync(disks[i].device) || !is_whole))
			failed = i;
	}
	errno = error ?: EIO;
	if (failed)
		fail("not everything was written to %s: %m; run `rkt-io image check --repair` on it",
		     name_of(session, failed));
}
