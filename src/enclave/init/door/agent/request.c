// SPDX-License-Identifier: GPL-2.0
/* Decodes a client's request, and holds it against the commands that the owner allows. */
#include "enclave/init/door/agent/request.h"

#define UNKNOWN "this enclave does not understand the request; use the rkt-io that built it"

char *entry_take(char **rest, const char *end)
{
	char *entry = *rest, *last = memchr(entry, '\0', end - entry);
	char *equals = last ? strchr(entry, '=') : NULL;

	if (!equals)
		return NULL;
	*rest = last + 1;
	*equals = '\0';
	return equals + 1;
}

/* Digits, and a blank after them. */
static bool take_number(char **text, uint64_t most, uint64_t *number)
{
	size_t size = strspn(*text, "0123456789");

	if (!size || size > 18 || (*text)[size] != ' ')
		return false;
	*number = strtoull(*text, NULL, 10);
	*text += size + 1;
	return *number <= most;
}

static bool parse_terminal(struct request *request, char *value)
{
	uint64_t rows, columns;

	if (!take_number(&value, UINT16_MAX, &rows) || !take_number(&value, UINT16_MAX, &columns))
		return false;
	request->has_terminal = true;
	request->window = (struct winsize){ .ws_row = rows, .ws_col = columns };
	request->terminal_type = value;
	return true;
}

static bool parse_disk(struct request *request, char *value)
{
	struct attached_disk disk;

	if (request->disk_count == MAX_ATTACHED_DISKS ||
	    !take_number(&value, INT64_MAX, &disk.size) ||
	    (strncmp(value, "ro /", 4) && strncmp(value, "rw /", 4)))
		return false;
	disk.is_writable = value[1] == 'w';
	disk.at = value + 3;
	request->disks[request->disk_count++] = disk;
	return true;
}

static bool parse_job(struct request *request, const char *value)
{
	static const char *const names[] = { "exec", "attach", "logs", "survey" };

	for (request->job = JOB_EXEC; request->job <= JOB_SURVEY; request->job++) {
		if (!strcmp(value, names[request->job]))
			return true;
	}
	return false;
}

static bool parse_entry(struct request *request, const char *name, char *value)
{
	if (!strcmp(name, "job"))
		return parse_job(request, value);
	if (!strcmp(name, "argument"))
		return list_add_item(&request->arguments, &value, sizeof(value));
	if (!strcmp(name, "variable"))
		return *value != '=' && strchr(value, '=') &&
		       list_add_item(&request->variables, &value, sizeof(value));
	if (!strcmp(name, "user"))
		return *(request->user = value);
	if (!strcmp(name, "workdir"))
		return *(request->workdir = value);
	if (!strcmp(name, "terminal"))
		return parse_terminal(request, value);
	if (!strcmp(name, "disk"))
		return parse_disk(request, value);
	if (!strcmp(name, "write"))
		return request->writes = true;
	if (!strcmp(name, "follow"))
		return request->follows = true;
	return false;
}

static bool is_whole(const struct request *request)
{
	if (request->job == JOB_ATTACH)
		return request->disk_count && !request->disks[0].is_writable;
	if (request->job == JOB_EXEC)
		return !request->disk_count && request->arguments.count;
	return !request->disk_count && !request->has_terminal;
}

const char *request_parse(struct request *request, char *entries, size_t size)
{
	const char *end = entries + size;

	*request = (struct request){ 0 };
	while (entries < end) {
		const char *name = entries;
		char *value = entry_take(&entries, end);

		if (!value || !parse_entry(request, name, value))
			return UNKNOWN;
	}
	return is_whole(request) ? NULL : UNKNOWN;
}

static bool is_command(const struct text_list *arguments, const char *command)
{
	for (size_t i = 0; i < arguments->count; i++) {
		const char *end = strchr(command, COMMAND_WORD_END);

		if (!end || strlen(arguments->items[i]) != (size_t)(end - command) ||
		    memcmp(arguments->items[i], command, end - command))
			return false;
		command = end + 1;
	}
	return !*command;
}

const char *request_check(const struct request *request, const struct text_list *allowed)
{
	if (!allowed->count || request->job == JOB_LOGS || request->job == JOB_SURVEY)
		return NULL;
	if (request->job == JOB_ATTACH)
		return "`commands` in [attach] forbids `rkt-io attach`";
	/* A pager or a prompt, which a terminal brings out, would often start a shell. */
	if (request->user || request->workdir || request->variables.count || request->has_terminal)
		return "`commands` in [attach] forbids --user, --workdir, --env and --tty";
	for (size_t i = 0; i < allowed->count; i++) {
		if (is_command(&request->arguments, allowed->items[i]))
			return NULL;
	}
	return "that is not one of the `commands` in [attach]; see `rkt-io inspect`";
}
