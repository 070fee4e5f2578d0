// SPDX-License-Identifier: GPL-2.0
/*
 * Serves --strace, --perf-map and gdb for a debug enclave, and prints the backtraces of its
 * crashes.
 */
#include "loader/debug/debug.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "abi/console.h"
#include "host/report.h"
#include "loader/debug/debugger.h"
#include "loader/debug/symbols.h"

#define STATUS_SIGNALLED 128

static struct host_debug shared;
static const char *enclave_file;
static int perf_map = -1;

static void ask_for_strace(const struct options *options, enum launch_stream stream)
{
	if (stream == LAUNCH_STREAM_NULL)
		return;
	shared.flags |= DEBUG_STRACE;
	shared.strace_channel = stream == LAUNCH_STREAM_TERMINAL ? CONSOLE_TERMINAL_OUT :
				stream == LAUNCH_STREAM_STDOUT	 ? CONSOLE_STDOUT :
								   CONSOLE_STDERR;
	memcpy(shared.strace_calls, options->strace.calls, sizeof(shared.strace_calls));
	for (int error = 1; error < DEBUG_ERRORS; error++)
		snprintf(shared.error_texts[error], sizeof(shared.error_texts[error]), "%s",
			 strerror(error));
}

/* perf looks nowhere else. The folder is everybody's, so what has that name is never opened. */
static void start_perf_map(void)
{
	const char *problem;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	perf_map = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
	if (perf_map < 0)
		report_fail("--perf-map: cannot create %s: %m", path);
	problem = symbols_run("kernel-map", enclave_file, NULL, 0, perf_map);
	if (problem)
		report_fail("--perf-map: %s", problem);
	shared.flags |= DEBUG_PROFILER;
}

const struct host_debug *debug_start(const struct options *options,
				     const struct launch_streams *streams, const char *enclave_path)
{
	enclave_file = enclave_path;
	if (options->strace.is_on)
		ask_for_strace(options, streams->of_descriptor[STDERR_FILENO]);
	if (options->perf_map)
		start_perf_map();
	if (options->debugger) {
		shared.flags |= DEBUG_DEBUGGER;
		debugger_start();
	}
	return &shared;
}

static long add_to_perf_map(void)
{
	const char *problem;

	if (perf_map < 0)
		return -EINVAL;
	problem =
		symbols_run("code-map", enclave_file, &shared.code, sizeof(shared.code), perf_map);
	if (problem)
		report_warn("warning: --perf-map lacks %.*s: %s", (int)sizeof(shared.code.name),
			    shared.code.name, problem);
	return 0;
}

long debug_host_call(const unsigned long args[4])
{
	switch (args[0]) {
	case DEBUG_NEW_FILE:
		return copy_create();
	case DEBUG_APPEND:
		return args[2] > DEBUG_PIECE_SIZE ? -EINVAL :
						    copy_append(args[1], shared.piece, args[2]);
	case DEBUG_NEW_CODE:
		return add_to_perf_map();
	default:
		return -EINVAL;
	}
}

static void print_frames(const char *job, const void *record, size_t size)
{
	const char *problem = symbols_run(job, enclave_file, record, size, STDERR_FILENO);

	if (problem)
		report_warn("no backtrace: %s", problem);
}

static void explain_crash(const struct debug_crash *crash)
{
	bool has_address = crash->code > 0 && crash->code != SI_KERNEL &&
			   (crash->signal == SIGSEGV || crash->signal == SIGBUS);
	char thread[32] = "", address[48] = "";

	if (crash->task.tid != crash->task.pid)
		snprintf(thread, sizeof(thread), ", thread %u", crash->task.tid);
	if (has_address)
		snprintf(address, sizeof(address), " at address 0x%llx", crash->address);
	report_warn("%.*s (process %u%s) crashed with SIG%s%s:", (int)sizeof(crash->task.name),
		    crash->task.name, crash->task.pid, thread, sigabbrev_np(crash->signal) ?: "?",
		    address);
	print_frames("crash", crash, sizeof(*crash));
}

/* It runs as a cleanup, so that the program's output is before it and the run's error after. */
static void explain_panic(void)
{
	const struct debug_panic *panic = &shared.panic;

	if (!panic->frame_count)
		return;
	report_warn("the kernel's stack, in %.*s (task %u):", (int)sizeof(panic->task.name),
		    panic->task.name, panic->task.tid);
	print_frames("panic", panic, sizeof(*panic));
}

void debug_explain_end(int status)
{
	/* A shell passes on the status of a command that crashed. */
	if (shared.crash.signal && (__u64)status == STATUS_SIGNALLED + shared.crash.signal)
		explain_crash(&shared.crash);
}

void debug_prepare(const struct host_folder *folders)
{
	shared.folders = (uintptr_t)folders;
	report_at_end(explain_panic);
}
