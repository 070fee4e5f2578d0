/* SPDX-License-Identifier: GPL-2.0 */
/* What a row of the table in abi/settings.h may say about how users give its setting. */
#ifndef LOADER_SETTINGS_SETTING_H
#define LOADER_SETTINGS_SETTING_H

#include "abi/settings.h"

/* Of the help text, in its order. */
enum section {
	SECTION_HIDDEN,
	SECTION_ENCLAVE,
	SECTION_PROGRAM,
	SECTION_DISKS,
	SECTION_NETWORK,
	SECTION_INFORMATION,
};

/* Who may give a flag when an owner's bundle or configuration decides the rest. */
enum giver {
	GIVER_OWNER, /* so it is refused then */
	GIVER_HOST,
	GIVER_DEBUGGING, /* the host, but not with a bundle */
	GIVER_LAUNCHER, /* it names the bundle or the configuration */
};

/* How a key is written in a configuration. */
enum form {
	FORM_PLAIN, /* one value; for a list, also several in brackets */
	FORM_SINGLE, /* one value, though it is added to a list */
	FORM_LIST, /* only in brackets */
	FORM_COMMANDS, /* lists of words in a list, which arrive as run.def says */
	FORM_NAMES, /* a table of the user's own keys, each of which arrives as NAME=VALUE */
	FORM_TABLE, /* [key] */
	FORM_TABLES, /* [[key]] */
};

/* A value on its way from text to its field. */
struct assignment {
	const struct setting *row;
	const char *text; /* outlives the options */
	bool is_from_configuration;
	void *holder; /* the options of the row's scope */
	void *field; /* for a list, a zeroed new item */
};

/* Returns NULL, or what is wrong with the text. */
typedef const char *setting_parser(const struct assignment *assignment);

struct setting {
	enum scope scope;
	struct place place;
	struct record_rule record; /* if it has a tag */

	/* As a flag of rkt-io-run. FLAG() sets the first three. */
	enum section section;
	const char *flag;
	const char
		*value; /* what the help calls it, or its choices between |. NULL for a switch. */
	char letter;
	bool value_is_optional; /* then it comes only after =, and is "on" without */
	bool value_is_secret; /* it may be, so no message quotes it */
	enum giver giver;
	const char *word; /* its name between the commas of --disk */
	const char *variables; /* the original's, between spaces and without SGXLKL_ */

	/* As a key of a configuration. KEY() sets the first two. */
	const char *tables; /* that have it, between spaces; "" is the top of the file */
	const char *key;
	enum form form;
	bool is_required;
	const char *refusal; /* for a key that users would expect, but that cannot work */

	enum scope opens; /* each use starts a new disk or peer */
	/* Without one, the type decides: a switch, a number within the limits, or any text. */
	setting_parser *parse;
	unsigned int least, most;
	const char *preset; /* the default, as a user would write it */
	const char *help;
	const char *key_help; /* in Markdown, if `help` does not suit the key */
};

#endif
