// SPDX-License-Identifier: GPL-2.0
/* The lines of --strace, in strace's notation: system calls, signals and exits. */
#include <linux/errname.h>
#include <linux/sched/signal.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "strace.h"

/* Long arguments leave room for those after them, and for the result. */
#define START_LIMIT (LINE_SIZE - 1024)
#define ARGUMENTS_LIMIT (LINE_SIZE - 192)

struct call {
	const char *name;
	u8 kinds[MAX_ARGUMENTS];
};

#define KIND_ KIND_NONE
#define KINDS(a, b, c, d, e, f, ...) KIND_##a, KIND_##b, KIND_##c, KIND_##d, KIND_##e, KIND_##f
/* The list's own number is the index, and the kernel's must be the same. */
#define SYSCALL(number, name, classes, ...)   \
	[number + BUILD_BUG_ON_ZERO(number != \
				    __NR_##name)] = { #name, { KINDS(__VA_ARGS__, , , , , , ) } },

static const struct call calls[DEBUG_SYSCALLS] = {
#include "abi/syscalls.h"
};

static const struct call unknown_call = {
	.kinds = { KIND_HEX, KIND_HEX, KIND_HEX, KIND_HEX, KIND_HEX, KIND_HEX },
};

static DECLARE_BITMAP(wanted, DEBUG_SYSCALLS);

static const struct call *call_of(unsigned int number)
{
	return number < DEBUG_SYSCALLS && calls[number].name ? &calls[number] : &unknown_call;
}

/* Goes on to the last argument, or to the first of the kinds from `stop` on. */
static void add_arguments(struct trace_line *line, unsigned int stop, unsigned int limit)
{
	const u8 *kinds = call_of(line->number)->kinds;
	unsigned int i = line->arguments_shown;

	line->limit = limit;
	for (; i < MAX_ARGUMENTS && kinds[i] && kinds[i] < stop; i++) {
		if (!argument_counts(line, kinds[i], i))
			continue;
		if (i > line->arguments_shown)
			line_add(line, ", ");
		add_argument(line, kinds[i], i);
	}
	line->limit = LINE_SIZE;
	if (line->size == limit - 1)
		line_add(line, "...");
	if (i > line->arguments_shown && i < MAX_ARGUMENTS && kinds[i])
		line_add(line, ", ");
	line->arguments_shown = i;
}

struct trace_line *strace_enter(struct pt_regs *regs, unsigned int number)
{
	struct trace_line *line;

	if (!test_bit(min(number, DEBUG_SYSCALLS - 1), wanted))
		return NULL;
	line = line_new();
	line->number = number;
	syscall_get_arguments(current, regs, line->arguments);
	if (call_of(number)->name)
		strscpy(line->name, call_of(number)->name);
	else
		sprintf(line->name, "syscall_%#x", number);
	line_add(line, "%s(", line->name);
	add_arguments(line, KIND_FIRST_OUT, START_LIMIT);
	if (number == __NR_exit || number == __NR_exit_group) {
		line_add(line, ") = ?");
		line_finish(line);
		return NULL;
	}
	line_open(line);
	return line;
}

static void add_error(struct trace_line *line, int error)
{
	char untrusted_text[sizeof(host_debug->error_texts[0])] = "";

	if (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK && error != ENOIOCTLCMD) {
		line_add(line, "?");
		if (!fatal_signal_pending(current))
			line_add(line, " %s (Interrupted by a signal)", errname(error));
		return;
	}
	if (!errname(error)) {
		line_add(line, "-1 (errno %d)", error);
		return;
	}
	line_add(line, "-1 %s", errname(error));
	if (error < DEBUG_ERRORS)
		copy_from_host(untrusted_text, host_debug->error_texts[error],
			       sizeof(untrusted_text) - 1);
	if (*untrusted_text)
		line_add(line, " (%s)", untrusted_text);
}

static void add_result(struct trace_line *line)
{
	if (IS_ERR_VALUE(line->result)) {
		add_error(line, -line->result);
		return;
	}
	switch (line->number) {
	case __NR_brk:
	case __NR_mmap:
	case __NR_mremap:
	case __NR_shmat:
		line_add(line, "%#lx", line->result);
		break;
	case __NR_umask:
		line_add(line, "0%02lo", line->result);
		break;
	default:
		line_add(line, "%ld", line->result);
	}
}

void strace_leave(struct trace_line *line, long result)
{
	line->result = result;
	add_arguments(line, UINT_MAX, ARGUMENTS_LIMIT);
	line_add(line, ") = ");
	add_result(line);
	line_finish(line);
}

static void add_signal_details(struct trace_line *line, const struct kernel_siginfo *info)
{
	switch (siginfo_layout(info->si_signo, info->si_code)) {
	case SIL_CHLD:
		add_named(line, KIND_CHILD_CODE, info->si_code);
		line_add(line, ", si_pid=%d, si_status=", info->si_pid);
		if (info->si_code == CLD_EXITED)
			line_add(line, "%d", info->si_status);
		else
			add_signal(line, info->si_status);
		break;
	case SIL_FAULT:
		if (info->si_signo == SIGSEGV)
			add_named(line, KIND_SEGV_CODE, info->si_code);
		else
			line_add(line, "%d", info->si_code);
		line_add(line, ", si_addr=");
		add_pointer(line, (__force unsigned long)info->si_addr);
		break;
	default:
		add_named(line, KIND_SENDER_CODE, (u32)info->si_code);
		if (info->si_code == SI_USER || info->si_code == SI_TKILL ||
		    info->si_code == SI_QUEUE)
			line_add(line, ", si_pid=%d, si_uid=%u", info->si_pid, info->si_uid);
	}
}

void strace_signal(const struct kernel_siginfo *info)
{
	struct trace_line *line = line_new();

	line_add(line, "--- ");
	add_signal(line, info->si_signo);
	line_add(line, " {si_code=");
	add_signal_details(line, info);
	line_add(line, "} ---");
	line_finish(line);
}

void strace_exit(void)
{
	struct trace_line *line = line_new();
	int code = current->exit_code;

	if (code & 0x7f) {
		line_add(line, "+++ killed by ");
		add_signal(line, code & 0x7f);
		line_add(line, " +++");
	} else {
		line_add(line, "+++ exited with %d +++", code >> 8 & 0xff);
	}
	line_finish(line);
}

void __init strace_init(void)
{
	copy_from_host(wanted, host_debug->strace_calls, sizeof(wanted));
	strace_output_init();
}
