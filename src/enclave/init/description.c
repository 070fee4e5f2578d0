// SPDX-License-Identifier: GPL-2.0
/* Parses the launch description, which the host wrote. */
#include "enclave/init/description.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct value {
	char *bytes;
	size_t size;
};

static bool is_text(struct value value)
{
	return value.size && strnlen(value.bytes, value.size) == value.size - 1;
}

static int set_text(const char **text, struct value value)
{
	if (*text || !is_text(value))
		return -EINVAL;
	*text = value.bytes;
	return 0;
}

static int set_path(const char **path, struct value value)
{
	return value.size && *value.bytes == '/' ? set_text(path, value) : -EINVAL;
}

static int add_text(struct text_list *list, struct value value)
{
	if (!is_text(value))
		return -EINVAL;
	/* Doubles at each power of two. */
	if (!(list->count & (list->count - 1))) {
		char **items = reallocarray(list->items, 2 * list->count + 2, sizeof(*items));

		if (!items)
			return -ENOMEM;
		list->items = items;
	}
	list->items[list->count++] = value.bytes;
	list->items[list->count] = NULL;
	return 0;
}

static int add_setting(struct text_list *list, struct value value)
{
	if (!memchr(value.bytes, '=', value.size) || *value.bytes == '=')
		return -EINVAL;
	return add_text(list, value);
}

static bool copy_exactly(void *to, size_t size, struct value value)
{
	if (value.size != size)
		return false;
	memcpy(to, value.bytes, size);
	return true;
}

static int set_streams(struct launch_streams *streams, struct value value)
{
	if (!copy_exactly(streams, sizeof(*streams), value))
		return -EINVAL;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		enum launch_stream stream = streams->of_descriptor[fd];

		if (stream > LAUNCH_STREAM_NULL ||
		    (stream <= LAUNCH_STREAM_STDERR &&
		     (stream == LAUNCH_STREAM_STDIN) != (fd == STDIN_FILENO)))
			return -EINVAL;
	}
	return 0;
}

static int add_disk(struct description *description, struct value value)
{
	struct launch_disk disk;

	if (description->disk_count == LAUNCH_MAX_DISKS ||
	    !copy_exactly(&disk, sizeof(disk), value))
		return -EINVAL;
	if (disk.mode > (description->disk_count ? LAUNCH_DISK_READ_ONLY : LAUNCH_DISK_EPHEMERAL))
		return -EINVAL;
	description->disks[description->disk_count++].mode = disk.mode;
	return 0;
}

static int set_disk_detail(struct description *description, __u32 tag, struct value value)
{
	struct disk_description *disk;

	if (!description->disk_count)
		return -EINVAL;
	disk = &description->disks[description->disk_count - 1];
	if (tag == LAUNCH_DISK_NAME)
		return set_text(&disk->name, value);
	if (tag == LAUNCH_DISK_AT)
		return set_path(&disk->at, value);
	if (disk->key)
		return -EINVAL;
	disk->key = value.bytes;
	disk->key_size = value.size;
	return 0;
}

static int add_address(struct address_list *list, struct value value)
{
	struct launch_address address;

	if (list->count == LAUNCH_MAX_ADDRESSES || !copy_exactly(&address, sizeof(address), value))
		return -EINVAL;
	if (!(address.version == 4 && address.prefix <= 32) &&
	    !(address.version == 6 && address.prefix <= 128))
		return -EINVAL;
	list->items[list->count++] = address;
	return 0;
}

static int parse_record(struct description *description, __u32 tag, struct value value)
{
	switch (tag) {
	case LAUNCH_ARGUMENT:
		return add_text(&description->arguments, value);
	case LAUNCH_VARIABLE:
		return add_setting(&description->variables, value);
	case LAUNCH_WORKDIR:
		return set_path(&description->workdir, value);
	case LAUNCH_USER:
		return set_text(&description->user, value);
	case LAUNCH_HOSTNAME:
		return set_text(&description->hostname, value);
	case LAUNCH_SYSCTL:
		return add_setting(&description->sysctls, value);
	case LAUNCH_STREAMS:
		return set_streams(&description->streams, value);
	case LAUNCH_DISK:
		return add_disk(description, value);
	case LAUNCH_DISK_NAME:
	case LAUNCH_DISK_AT:
	case LAUNCH_DISK_KEY:
		return set_disk_detail(description, tag, value);
	case LAUNCH_NIC:
		description->has_nic = true;
		return copy_exactly(&description->nic, sizeof(description->nic), value) ? 0 :
											  -EINVAL;
	case LAUNCH_ADDRESS:
		return add_address(&description->addresses, value);
	case LAUNCH_GATEWAY:
		return add_address(&description->gateways, value);
	case LAUNCH_DNS:
		return add_address(&description->name_servers, value);
	default:
		return -EINVAL;
	}
}

static bool is_complete(const struct description *description)
{
	for (unsigned int i = 0; i < description->disk_count; i++) {
		if (!description->disks[i].name || !description->disks[i].at != !i)
			return false;
	}
	return description->disk_count && description->arguments.count;
}

int description_parse(struct description *description, char *untrusted_bytes, size_t size)
{
	*description = (struct description){ 0 };
	memset(&description->streams, LAUNCH_STREAM_NULL, sizeof(description->streams));
	if (size % sizeof(struct launch_record))
		return -EINVAL;
	for (size_t offset = 0; offset < size;) {
		struct launch_record record;
		int error;

		memcpy(&record, untrusted_bytes + offset, sizeof(record));
		offset += sizeof(record);
		if (record.size > size - offset)
			return -EINVAL;
		error = parse_record(description, record.tag,
				     (struct value){ untrusted_bytes + offset, record.size });
		if (error)
			return error;
		offset += record.size + -record.size % 8;
	}
	return is_complete(description) ? 0 : -EINVAL;
}
