// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a mark, then the file system with its superblock last, and then the LUKS header over the
 * mark. So a drive that has a header is whole and is never formatted again, and no earlier state
 * that the host could bring back can be mounted.
 */
#include "enclave/init/disks/format.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enclave/init/disks/device_mapper.h"
#include "enclave/init/end.h"
#include "enclave/init/hex.h"

#define MAPPING "format"
#define MARK "rkt-io has begun to format this disk\n"
/* Every file system and partition table that Linux knows has its magic number in here. */
#define BLANK_SIZE (1 << 20)
/* The owner of a new top folder. The service cannot look the program's user up. */
#define NO_USER ((uid_t)-2)

static bool is_blank(int drive)
{
	static const char zeroes[4096];
	char untrusted[sizeof(zeroes)];

	for (off_t offset = 0; offset < BLANK_SIZE; offset += sizeof(zeroes)) {
		if (pread(drive, untrusted, sizeof(untrusted), offset) != sizeof(untrusted))
			return false;
		if (memcmp(untrusted, zeroes, sizeof(zeroes)))
			return !offset && !memcmp(untrusted, MARK, sizeof(MARK));
	}
	return true;
}

static bool put(int fd, const void *bytes, size_t size, off_t offset)
{
	errno = ENOSPC;
	return pwrite(fd, bytes, size, offset) == (ssize_t)size;
}

static bool put_pieces(int fd, struct records pool, struct records pieces)
{
	struct format_piece piece;

	for (; pieces.size >= sizeof(piece); pieces.bytes += sizeof(piece)) {
		memcpy(&piece, pieces.bytes, sizeof(piece));
		pieces.size -= sizeof(piece);
		errno = EPROTO;
		if ((size_t)piece.source + piece.size > pool.size || (!pieces.size && fsync(fd)) ||
		    !put(fd, pool.bytes + piece.source, piece.size, piece.offset))
			return false;
	}
	return !fsync(fd);
}

static bool make_file_system(const struct disk_description *disk, const char *drive,
			     const struct format_order *order, struct records rest)
{
	struct records pool = { rest.bytes + order->header_size, order->pool_size };
	struct records pieces = { pool.bytes + pool.size,
				  rest.size - order->header_size - pool.size };
	char key[2 * sizeof(order->volume_key) + 1];
	int error, fd;

	error = mapper_create(&(struct mapping){ MAPPING, "fresh", 1, false },
			      "%s %s %llu format %llu",
			      to_hex(key, order->volume_key, sizeof(order->volume_key)), drive,
			      disk->pin.offset / MAPPER_SECTOR, order->blocks);
	explicit_bzero(key, sizeof(key));
	fd = error ? -1 : open(MAPPER_FOLDER MAPPING, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && put_pieces(fd, pool, pieces) && !close(fd) && !mapper_remove(MAPPING);
}

static bool put_header(int fd, const char *header, size_t size)
{
	return put(fd, header + MAPPER_SECTOR, size - MAPPER_SECTOR, MAPPER_SECTOR) && !fsync(fd) &&
	       put(fd, header, MAPPER_SECTOR, 0) && !fsync(fd);
}

static bool obey(const struct disk_description *disk, const char *drive, struct records bytes)
{
	int fd = open(drive, O_WRONLY | O_CLOEXEC);
	struct format_order order;
	struct records rest = { bytes.bytes + sizeof(order), bytes.size - sizeof(order) };
	bool is_done;

	memcpy(&order, bytes.bytes, sizeof(order));
	errno = EPROTO;
	is_done = order.header_size > MAPPER_SECTOR &&
		  (size_t)order.header_size + order.pool_size <= rest.size &&
		  put(fd, MARK, sizeof(MARK), 0) && !fsync(fd) &&
		  make_file_system(disk, drive, &order, rest) &&
		  put_header(fd, rest.bytes, order.header_size) && !close(fd);
	explicit_bzero(&order, sizeof(order));
	return is_done;
}

void format_if_blank(const struct disk_description *disk, const char *drive, struct records order)
{
	int fd = open(drive, O_RDONLY | O_CLOEXEC);
	bool is_needed = is_blank(fd), is_ordered = order.size >= sizeof(struct format_order);

	close(fd);
	if (is_needed && !is_ordered) {
		end_give_reason(REASON_BLANK);
		fail("%s is blank, and is not to be formatted", disk->name);
	}
	if (is_needed && !obey(disk, drive, order))
		fail("cannot format %s: %m", disk->name);
	explicit_bzero(order.bytes, order.size);
}

void format_hand_over(const struct disk_description *disk, int top, uid_t uid, gid_t gid)
{
	struct stat folder;

	if (!fstat(top, &folder) && folder.st_uid == NO_USER && fchown(top, uid, gid))
		fail("cannot give %s to the program's user: %m", disk->name);
}
