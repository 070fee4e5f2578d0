// SPDX-License-Identifier: GPL-2.0
/* Reads the flags of the command line by the table of settings. */
#include "loader/settings/flags.h"

#include <string.h>

#include "host/report.h"
#include "loader/settings/disks.h"
#include "loader/settings/parsers/parsers.h"

#define DISK_SHAPE "expected SOURCE,at=DIR[,ro][,key-file=FILE][,verity=HASH]; write ,, for a comma"

/* Of the rows that the command line named. */
static struct buffer given;

/* Copies out the text up to the next comma, where two commas stand for one. NULL at the end. */
static const char *next_field(const char **rest)
{
	struct buffer field = { 0 };
	const char *c = *rest;

	if (!c)
		return NULL;
	buffer_add(&field, "", 0);
	for (; *c && (*c != ',' || c[1] == ','); c += *c == ',' ? 2 : 1)
		buffer_add(&field, c, 1);
	*rest = *c ? c + 1 : NULL;
	return field.bytes;
}

/* WORD=VALUE, or a switch's WORD alone. */
static const char *apply_disk_field(struct disk_options *disk, const char *field)
{
	size_t size = strcspn(field, "=");

	/* These belong to the source, whose driver reads them. */
	if (!strncasecmp(disk->source, "pci:", 4) &&
	    (!strncasecmp(field, "ns=", 3) || !strcasecmp(field, "prp"))) {
		disk->source = text_format("%s,%s", disk->source, field);
		return NULL;
	}
	if (!strcasecmp(field, "rw"))
		return apply_disk_field(disk, "ro=off");
	for_each_setting(row) {
		if (!row->word || strlen(row->word) != size || strncasecmp(field, row->word, size))
			continue;
		if (field[size] ? field[size + 1] || row->parse : row->place.shape == SHAPE_SWITCH)
			return setting_assign(row, disk, field[size] ? field + size + 1 : "on",
					      false);
	}
	return DISK_SHAPE;
}

static const char *add_disk(struct options *options, const char *value)
{
	struct disk_options *disk = options_add_disk(options);
	const char *field, *problem = NULL;

	if (!disk)
		return problem_text(TOO_MANY_DISKS, LAUNCH_MAX_DISKS);
	disk->source = next_field(&value);
	while (!problem && (field = next_field(&value)))
		problem = apply_disk_field(disk, field);
	if (problem)
		return problem;
	if (!*disk->source || !disk->at)
		return "expected SOURCE,at=DIR, which says where to mount it";
	if (disk->raw && (strncmp(disk->at, "/dev/", 5) || strchr(disk->at + 5, '/')))
		return "a raw disk is a device file, so it takes at=/dev/NAME";
	if (disk->create_size && (disk->read_only || !strncasecmp(disk->source, "pci:", 4)))
		return "create= is for a file that may be written to";
	if (disk->locked && (!disk->raw || disk->key_file))
		return "locked is for a raw disk without key-file";
	return disk_at(options, disk->at) == disk ? NULL : "another disk is mounted there";
}

const char *flag_apply(struct options *options, const struct setting *row, const char *value)
{
	if (row->opens == SCOPE_DISK)
		return add_disk(options, value);
	return setting_assign(row, row->scope == SCOPE_DISK ? (void *)options->disks : options,
			      value, false);
}

/*
 * getopt_long() would accept abbreviations, which the next new option breaks. `name_size` is that
 * of the flag's name in the word, dashes included.
 */
static const struct setting *find_row(const char *word, int name_size)
{
	for_each_setting(row) {
		if (word[1] != '-' ? word[1] == row->letter :
				     row->flag && (int)strlen(row->flag) == name_size - 2 &&
					     !strncmp(word + 2, row->flag, name_size - 2))
			return row;
	}
	report_fail("unknown option %.*s; see rkt-io-run --help",
		    word[1] == '-' ? name_size : (int)strlen(word), word);
}

/* Returns the word after the flag and its value. */
static char **read_flag(struct options *options, char **words)
{
	const char *word = *words++, *value = NULL, *problem;
	int name_size = word[1] == '-' ? strcspn(word, "=") : 2;
	const struct setting *row = find_row(word, name_size);

	if (word[name_size])
		value = word + name_size + (word[name_size] == '=');
	else if (!row->value || row->value_is_optional)
		value = "on";
	else if (*words)
		value = *words++;
	if (!value || !*value)
		report_fail("%.*s needs a value: %s", name_size, word, row->value ?: "on|off");
	if (!flag_was_given(row))
		buffer_add(&given, &row, sizeof(row));
	problem = flag_apply(options, row, value);
	if (problem && row->value_is_secret)
		report_fail("%.*s: %s", name_size, word, problem);
	if (problem)
		report_fail("%.*s %s: %s", name_size, word, value, problem);
	return words;
}

char **flags_read(struct options *options, char **words)
{
	while (*words && (*words)[0] == '-' && (*words)[1] && !options->help && !options->version) {
		if (!strcmp(*words, "--"))
			return words + 1;
		words = read_flag(options, words);
	}
	return words;
}

bool flag_was_given(const struct setting *row)
{
	const struct setting **rows = (void *)given.bytes;

	for (size_t i = 0; i < given.size / sizeof(*rows); i++) {
		if (rows[i] == row)
			return true;
	}
	return false;
}
