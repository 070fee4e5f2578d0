// SPDX-License-Identifier: GPL-2.0
/* Parses the settings of the key service, and the names that it certifies. */
#include <ctype.h>
#include <string.h>

#include "abi/address.h"
#include "host/buffer.h"
#include "host/values.h"
#include "loader/settings/parsers/parsers.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define MAX_NAME_SIZE 253
#define MAX_LABEL_SIZE 63

const char *parse_key_service(const struct assignment *assignment)
{
	__u16 port;

	if (!split_endpoint(text_format("%s", assignment->text), &port))
		return "expected HOST:PORT or [ADDRESS]:PORT";
	*(const char **)assignment->field = assignment->text;
	return NULL;
}

const char *parse_instance(const struct assignment *assignment)
{
	const char *name = assignment->text;
	size_t size = strspn(name, LETTERS_AND_DIGITS "_.-");

	if (name[size] || size > INSTANCE_MAX_SIZE || !isalnum((unsigned char)*name))
		return problem_text(
			"expected up to %d letters, digits, _, . and -, with a letter or digit first",
			INSTANCE_MAX_SIZE);
	*(const char **)assignment->field = name;
	return NULL;
}

/* One that ends in a number would be a mistyped address. */
static bool is_host_name(const char *name)
{
	if (strlen(name) > MAX_NAME_SIZE)
		return false;
	for (const char *label = name + (strncmp(name, "*.", 2) ? 0 : 2);;) {
		size_t size = strspn(label, LETTERS_AND_DIGITS "-_");

		if (!size || size > MAX_LABEL_SIZE || *label == '-' || label[size - 1] == '-')
			return false;
		if (label[size] != '.')
			return !label[size] && strspn(label, "0123456789") < size;
		label += size + 1;
	}
}

/* Two spellings of one name must not give two measurements. */
const char *parse_tls_name(const struct assignment *assignment)
{
	const char *start = assignment->text + strspn(assignment->text, BLANKS);
	struct launch_address address;
	char *name, *example, *place;
	int size = strlen(start);

	while (size && strchr(BLANKS, start[size - 1]))
		size--;
	name = text_format("%.*s", size, start);
	example = text_format("%s", name);
	if ((place = strcasestr(example, INSTANCE_PLACEHOLDER)))
		memset(place, 'x', strlen(INSTANCE_PLACEHOLDER));
	if (parse_address(name, &address))
		name = text_format("%s", address_text(&address));
	else if (!is_host_name(example))
		return "expected a host name in ASCII, such as db.example.org, *.example.org or {instance}.example.org, or an IP address";
	for (char *c = name; *c; c++)
		*c = tolower((unsigned char)*c);
	*(const char **)assignment->field = name;
	return NULL;
}
