// SPDX-License-Identifier: GPL-2.0
/*
 * Ends the run from anywhere in init: collects the lines for the user, has the run wound down, and
 * gives the host the result.
 */
#include "enclave/init/end.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "enclave/init/control.h"

static struct control_end report;
/* How much of the report's message is taken, the NUL after each line included. */
static size_t message_size;
static bool has_failed, has_loss;
static int given_status;
static void (*shutdown_hook)(struct launch_result *result);

/* What does not fit is cut off. */
static void add_line(const char *format, va_list args)
{
	bool lacks_memory = errno == ENOMEM && strstr(format, "%m");
	char *line = report.result.message + message_size;
	size_t room = LAUNCH_MESSAGE_SIZE - message_size;

	if (!room)
		return;
	vsnprintf(line, room, format, args);
	if (lacks_memory)
		strncat(line, "; raise --memory", room - strlen(line) - 1);
	message_size += strlen(line) + 1;
}

void end_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_line(format, args);
	va_end(args);
}

void end_report_loss(const char *format, ...)
{
	va_list args;

	/* It would follow from the failure, whose line names the cause. */
	if (has_failed)
		return;
	has_loss = true;
	va_start(args, format);
	add_line(format, args);
	va_end(args);
}

void end_give_reason(enum reason reason)
{
	has_loss = true;
	report.reason = report.reason ?: reason;
}

void end_set_shutdown(void (*shut_down)(struct launch_result *result))
{
	shutdown_hook = shut_down;
}

int end_status(void)
{
	return !given_status && has_loss ? STATUS_RUNTIME_FAILURE : given_status;
}

void end(int status)
{
	given_status = status;
	if (shutdown_hook)
		shutdown_hook(&report.result);
	report.status = end_status();
	ioctl(control_fd, CONTROL_END, &report);
	_exit(STATUS_RUNTIME_FAILURE);
}

void end_saying(int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_line(format, args);
	va_end(args);
	has_failed = status == STATUS_RUNTIME_FAILURE;
	end(status);
}
