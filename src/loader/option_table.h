/* SPDX-License-Identifier: GPL-2.0 */
/* The one list of options, from which both the parser and the help text work. */
#ifndef LOADER_OPTION_TABLE_H
#define LOADER_OPTION_TABLE_H

#include "loader/options.h"

struct option_row {
	const char *heading; /* in the help text, above this row */
	char letter;
	const char *name;
	const char *value; /* what the help text calls it; NULL for a switch */
	const char *help;
	/* Returns NULL, or what is wrong with the value. Without it, `offset` locates a bool. */
	const char *(*set)(struct options *options, const char *value);
	size_t offset;
};

/* Ends with a row that has no name. */
extern const struct option_row option_table[];

#endif
