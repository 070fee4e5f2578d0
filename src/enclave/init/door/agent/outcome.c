// SPDX-License-Identifier: GPL-2.0
/* Keeps the status and the line that the client gets at the end. */
#include "enclave/init/door/agent/outcome.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

struct outcome outcome;
static jmp_buf way_out;

bool attempt(void (*work)(struct session *session), struct session *session)
{
	if (setjmp(way_out))
		return false;
	work(session);
	return true;
}

void end_saying(int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!*outcome.line)
		vsnprintf(outcome.line, sizeof(outcome.line), format, args);
	va_end(args);
	outcome.status = outcome.status ?: status;
	longjmp(way_out, 1);
}
