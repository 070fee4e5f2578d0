// SPDX-License-Identifier: GPL-2.0
/* Prints what the table says of each setting that users can name. */
#include "signer/describe.h"

#include <stdio.h>

#include "loader/settings/help.h"
#include "loader/settings/table.h"

/* All text is our own, and has no control characters. A member without text is left out. */
static void print_member(const char *name, const char *text)
{
	if (!text)
		return;
	printf("\"%s\": \"", name);
	for (; *text; text++)
		printf(*text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
	printf("\", ");
}

static const char *kind_of(const struct setting *row)
{
	return row->place.shape == SHAPE_SWITCH ? "switch" :
	       setting_is_number(row)		? "number" :
						  "word";
}

static void print_row(const struct setting *row)
{
	static const char *const forms[] = {
		[FORM_PLAIN] = "single",      [FORM_SINGLE] = "single", [FORM_LIST] = "list",
		[FORM_NAMES] = "names",	      [FORM_TABLE] = "table",	[FORM_TABLES] = "tables",
		[FORM_COMMANDS] = "commands",
	};
	bool is_several = row->form == FORM_PLAIN && place_is_list(&row->place);
	bool is_hosts = row->giver == GIVER_HOST || row->giver == GIVER_DEBUGGING;

	printf("{");
	print_member("section", help_headings[row->section]);
	print_member("flag", row->flag);
	print_member("letter", row->letter ? (char[]){ row->letter, 0 } : NULL);
	print_member("value", row->value);
	print_member("variables", row->variables);
	print_member("tables", row->tables);
	print_member("key", row->key);
	print_member("form", is_several ? "several" : forms[row->form]);
	print_member("kind", kind_of(row));
	print_member("refusal", row->refusal);
	print_member("preset", row->preset);
	print_member("help", row->help);
	print_member("key_help", row->key_help ?: row->help);
	printf("\"value_is_optional\": %d, \"is_required\": %d, \"is_hosts\": %d, \"debugs\": %d}",
	       row->value_is_optional, row->is_required, is_hosts, row->giver == GIVER_DEBUGGING);
}

void describe_settings(void)
{
	const char *separator = "";

	printf("{");
	print_member("usage", USAGE);
	print_member("signed_usage", SIGNED_USAGE);
	print_member("description", help_description);
	print_member("variables_heading", VARIABLES_HEADING);
	print_member("epilogue", help_epilogue);
	printf("\"sections\": [");
	for (enum section section = SECTION_ENCLAVE; section <= SECTION_INFORMATION; section++)
		printf("%s\"%s\"", section == SECTION_ENCLAVE ? "" : ", ", help_headings[section]);
	printf("], \"settings\": [");
	for_each_setting(row) {
		if (row->section == SECTION_HIDDEN && !row->key)
			continue;
		printf("%s\n", separator);
		print_row(row);
		separator = ",";
	}
	puts("]}");
}
