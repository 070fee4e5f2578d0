// SPDX-License-Identifier: GPL-2.0
/* Parses the settings of the program, and of the owner who supplies its secrets. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "abi/signals.h"
#include "host/buffer.h"
#include "host/values.h"
#include "loader/settings/parsers/parsers.h"

/* Linux's limit for one argument or variable, with its NUL. */
#define MAX_WORD_SIZE (128 << 10)

static const char *store_text(const struct assignment *assignment, const char *text)
{
	*(const char **)assignment->field = text;
	return NULL;
}

const char *parse_argument(const struct assignment *assignment)
{
	if (strlen(assignment->text) >= MAX_WORD_SIZE)
		return "an argument must be shorter than 128 KiB";
	return store_text(assignment, assignment->text);
}

const char *parse_program(const struct assignment *assignment)
{
	return *assignment->text ? parse_argument(assignment) : "expected a program";
}

static bool has_space(const char *name, size_t size)
{
	return strcspn(name, BLANKS) < size || memmem(name, size, NO_BREAK_SPACE, 2);
}

/* As for `docker run`, a bare NAME takes the host's value, and is left out if there is none. */
const char *parse_variable(const struct assignment *assignment)
{
	const char *text = assignment->text, *value;
	size_t name_size = strcspn(text, "=");

	if (!name_size)
		return "the name is missing; write NAME=VALUE";
	if (has_space(text, name_size))
		return "the name has a space in it; write NAME=VALUE";
	if (strlen(text) >= MAX_WORD_SIZE)
		return "a variable must be shorter than 128 KiB";
	if (text[name_size])
		return store_text(assignment, text);
	value = getenv(text);
	return store_text(assignment, value ? text_format("%s=%s", text, value) : NULL);
}

const char *parse_workdir(const struct assignment *assignment)
{
	if (*assignment->text != '/')
		return "expected an absolute path in the image";
	return store_text(assignment, assignment->text);
}

const char *parse_user(const struct assignment *assignment)
{
	const char *text = assignment->text, *colon = strchrnul(text, ':');

	if (colon == text || (*colon && (!colon[1] || strchr(colon + 1, ':'))))
		return "expected USER or USER:GROUP, as names or numbers";
	return store_text(assignment, text);
}

const char *parse_hostname(const struct assignment *assignment)
{
	const char *text = assignment->text;

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c <= ' ')
			return "a host name has no spaces or control characters";
	}
	if (!*text || strlen(text) > HOST_NAME_MAX)
		return problem_text("a host name has 1 to %d bytes", HOST_NAME_MAX);
	return store_text(assignment, text);
}

const char *parse_sysctl(const struct assignment *assignment)
{
	if (!strchr(assignment->text, '=') || *assignment->text == '=')
		return "expected KEY=VALUE, such as net.core.somaxconn=4096";
	return store_text(assignment, assignment->text);
}

const char *parse_signal(const struct assignment *assignment)
{
	int *signal = assignment->field;

	*signal = signal_number(assignment->text);
	return *signal ? NULL :
			 problem_text("'%.64s' is not a signal, such as SIGINT or 2",
				      assignment->text);
}

/* PEM, with or without its first and last line. */
const char *parse_owner_key(const struct assignment *assignment)
{
	/* How every Ed25519 public key starts in DER. */
	static const char prefix[12] = "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21";
	static const char first[] = "-----BEGIN PUBLIC KEY-----",
			  last[] = "-----END PUBLIC KEY-----";
	const char *text = assignment->text, *end;
	struct {
		char prefix[sizeof(prefix)];
		__u8 key[sizeof(((struct signed_owner *)0)->key)];
	} der;

	if (!strncmp(text, first, strlen(first)))
		text += strlen(first);
	end = strchrnul(text, '-');
	if ((*end && strcmp(end, last)) || !parse_base64(text, end - text, &der, sizeof(der)) ||
	    memcmp(der.prefix, prefix, sizeof(prefix)))
		return "expected an Ed25519 public key, as `openssl pkey -pubout` prints it";
	memcpy(assignment->field, der.key, sizeof(der.key));
	return NULL;
}

const char *parse_secret_file(const struct assignment *assignment)
{
	const char *name = assignment->text;
	size_t size = 0;

	while (isalnum((unsigned char)name[size]) || name[size] == '_' ||
	       (size && (name[size] == '.' || name[size] == '-')))
		size++;
	if (!size || name[size] || size > NAME_MAX)
		return "expected a name of letters, digits, _, . and -";
	return store_text(assignment, name);
}

const char *parse_secret_variable(const struct assignment *assignment)
{
	const char *name = assignment->text;

	if (!*name || strchr(name, '=') || has_space(name, strlen(name)))
		return "expected a name without = or spaces";
	return store_text(assignment, name);
}

const char *parse_attach_key(const struct assignment *assignment)
{
	const char *start = assignment->text + strspn(assignment->text, BLANKS), *problem;
	__u8 key[sizeof(((struct signed_owner *)0)->key)];
	char digits[2 * sizeof(key) + 1];
	int size = strlen(start);

	while (size && strchr(BLANKS, start[size - 1]))
		size--;
	problem = parse_owner_key(
		&(struct assignment){ .text = text_format("%.*s", size, start), .field = key });
	if (problem)
		return problem;
	for (size_t i = 0; i < sizeof(key); i++)
		sprintf(digits + 2 * i, "%02x", key[i]);
	*(const char **)assignment->field = text_format("%s", digits);
	return NULL;
}

const char *parse_attach_command(const struct assignment *assignment)
{
	if (*assignment->text == COMMAND_WORD_END)
		return "a command starts with the name of a program";
	*(const char **)assignment->field = assignment->text;
	return NULL;
}
