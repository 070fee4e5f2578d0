// SPDX-License-Identifier: GPL-2.0
/* Replaces the names of files in the options with what the files hold. */
#include "loader/settings/files/resolve.h"

#include <string.h>
#include <unistd.h>

#include "host/report.h"
#include "host/values.h"
#include "loader/settings/disks.h"
#include "loader/settings/files/keys.h"
#include "loader/settings/files/text_file.h"
#include "loader/settings/files/tunnel.h"
#include "loader/settings/table.h"

/* The file stays in memory, since the variables point into it. */
static void read_variable_file(struct options *options, const char *path)
{
	const struct setting *row = setting_of_flag("env");
	struct buffer file = { 0 };
	char *rest;

	text_file_read(&file, "--env-file", path);
	rest = file.bytes;
	for (unsigned int number = 1; *rest; number++) {
		char *line = text_next_line(&rest);
		const char *problem;

		line += strspn(line, " \t");
		if (!*line || *line == '#')
			continue;
		/* Any part of a bad line may be a secret, so the message leaves it all out. */
		problem = setting_assign(row, options, line, false);
		if (problem)
			report_fail("--env-file %s: line %u: %s", path, number, problem);
	}
}

/* The last value of a name counts, and -e beats every file. */
static void read_variable_files(struct options *options)
{
	struct text_list from_flags = options->variables;

	options->variables = (struct text_list){ 0 };
	for (size_t i = 0; i < options->variable_files.count; i++)
		read_variable_file(options, options->variable_files.items[i]);
	for (size_t i = 0; i < from_flags.count; i++)
		list_append(&options->variables, &from_flags.items[i], sizeof(char *));
	free(from_flags.items);
}

/* Returns the file's one line that is neither empty nor a comment. */
static const char *read_value(const char *kind, const char *path)
{
	struct buffer file = { 0 };
	const char *value = NULL;

	text_file_read(&file, kind, path);
	/* Pasting from a web page brings these. */
	for (char *space = file.bytes; (space = strstr(space, NO_BREAK_SPACE));)
		memset(space, ' ', strlen(NO_BREAK_SPACE));
	for (char *rest = file.bytes; *rest;) {
		const char *line = text_next_line(&rest);

		line += strspn(line, BLANKS);
		if (!*line || *line == '#')
			continue;
		if (value)
			report_fail("%s %s: it has several lines; leave only the value", kind,
				    path);
		value = line;
	}
	if (!value)
		report_fail("%s %s: it is empty", kind, path);
	return value;
}

static void read_root_hash(struct disk_options *disk)
{
	const char *path = disk->root_hash_file;

	if (setting_assign(setting_of_flag("verity"), disk, read_value("the root hash in", path),
			   true))
		report_fail("%s: expected only " ROOT_HASH_FORM " in it", path);
}

/* sgx-lkl-disk leaves such a file beside an image. */
static void read_hash_offset(struct disk_options *disk)
{
	const char *path = text_format("%s.hashoffset", disk->source), *problem;

	if (access(path, R_OK))
		return;
	problem = setting_assign(setting_of_flag("verity-offset"), disk,
				 read_value("the offset in", path), false);
	if (problem)
		report_fail("%s: %s", path, problem);
}

/* The device process is yet to be forked, and must inherit neither the file nor its bytes. */
static void read_delivery(struct options *options)
{
	struct buffer bytes = { 0 };

	if (buffer_add_file(&bytes, options->delivery_fd, LAUNCH_MAX_SIZE))
		report_fail("cannot take the secrets: %m");
	close(options->delivery_fd);
	buffer_hide_from_children(&bytes);
	options->delivery = (struct secret){ bytes.bytes, bytes.size };
	options->has_delivery = true;
}

void resolve_files(struct options *options)
{
	read_variable_files(options);
	for (unsigned int i = 0; i < options->disk_count; i++) {
		struct disk_options *disk = &options->disks[i];

		disk->name = disk->source;
		disk->has_name = true;
		if (disk->root_hash_file)
			read_root_hash(disk);
		/* A production enclave would not see that file. */
		if (disk->has_verity && !disk->verity.offset && !options_are_owners(options))
			read_hash_offset(disk);
	}
	if (options->delivery_fd)
		read_delivery(options);
}

void resolve_secrets(struct options *options)
{
	if (options->wireguard)
		tunnel_read_file(options);
	else if (options->has_tunnel)
		tunnel_make_key(&options->tunnel);
	for (unsigned int i = 0; i < options->disk_count && !options_are_owners(options); i++) {
		struct disk_options *disk = &options->disks[i];
		struct buffer key = { 0 };

		disk->has_key = key_obtain(disk, &key);
		disk->key = (struct secret){ key.bytes, key.size };
	}
}

static void wipe(const struct secret *secret)
{
	if (secret->size)
		explicit_bzero(secret->bytes, secret->size);
}

void resolve_forget_secrets(struct options *options)
{
	wipe(&options->delivery);
	for (unsigned int i = 0; i < options->disk_count; i++) {
		wipe(&options->disks[i].key);
		wipe(&options->disks[i].passphrase);
	}
	explicit_bzero(options->tunnel.private_key, sizeof(options->tunnel.private_key));
	for_each_peer(peer, options)
		explicit_bzero(&peer->settings, sizeof(peer->settings));
}
