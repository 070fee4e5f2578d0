/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of --strace share. */
#ifndef LKL_DRIVERS_DEBUG_STRACE_H
#define LKL_DRIVERS_DEBUG_STRACE_H

#include <linux/limits.h>

#include "debug.h"

#define MAX_ARGUMENTS 6

/* The kinds of arguments in abi/syscalls.h. */
enum kind {
	KIND_NONE,
	/* Numbers: HEX has 64 bits, and BITS 32. */
	KIND_INT,
	KIND_UINT,
	KIND_LONG,
	KIND_SIZE,
	KIND_HEX,
	KIND_BITS,
	KIND_POINTER,
	KIND_MODE,
	KIND_FILE_MODE,
	KIND_DIRFD,
	KIND_SIGNAL,
	KIND_CLONE_FLAGS,
	/* Their meaning depends on an earlier argument. */
	KIND_OPEN_MODE,
	KIND_FCNTL_VALUE,
	KIND_FUTEX_TIME,
	KIND_OPTION,
	/* Pointers. The next argument is the size of the first five. */
	KIND_DATA,
	KIND_IOVEC,
	KIND_ADDRESS,
	KIND_POLLFDS,
	KIND_OPTION_VALUE,
	KIND_PATH,
	KIND_STRINGS,
	KIND_VARIABLES,
	KIND_MESSAGE,
	KIND_SIGSET,
	KIND_SIGACTION,
	KIND_TIMESPEC,
	KIND_TIMEVAL,
	KIND_LIMIT,
	KIND_EVENT,
	KIND_CLONE_ARGUMENTS,
	KIND_OPEN_HOW,
	/* Constants and flags that strace_names.c knows. */
	KIND_FIRST_NAMED,
	KIND_ACCESS = KIND_FIRST_NAMED,
	KIND_ACCESS_FLAGS,
	KIND_ADVICE,
	KIND_ARCH_PRCTL,
	KIND_PATH_FLAGS,
	KIND_CLOCK,
	KIND_EPOLL_OPERATION,
	KIND_FAMILY,
	KIND_FCNTL,
	KIND_FD_FLAGS,
	KIND_FUTEX,
	KIND_IOCTL,
	KIND_LEVEL,
	KIND_LOCK,
	KIND_MAP_FLAGS,
	KIND_MOUNT_FLAGS,
	KIND_MREMAP_FLAGS,
	KIND_MSG_FLAGS,
	KIND_MSYNC_FLAGS,
	KIND_OPEN_FLAGS,
	KIND_PRCTL,
	KIND_PROT,
	KIND_RANDOM_FLAGS,
	KIND_RENAME_FLAGS,
	KIND_RESOURCE,
	KIND_SHUTDOWN_HOW,
	KIND_SIGMASK_HOW,
	KIND_SOCKET_TYPE,
	KIND_TIMER_FLAGS,
	KIND_WAIT_FLAGS,
	KIND_WHENCE,
	/* The same, but only as parts of other kinds. */
	KIND_ACTION_FLAGS,
	KIND_CHILD_CODE,
	KIND_CLONE_BITS,
	KIND_EPOLL_EVENTS,
	KIND_FILE_TYPE,
	KIND_POLL_EVENTS,
	KIND_SEGV_CODE,
	KIND_SENDER_CODE,
	KIND_SOCKET_OPTION,
	KIND_TCP_OPTION,
	/* Pointers to results. These, and the arguments after them, are printed after the call. */
	KIND_FIRST_OUT,
	KIND_DATA_OUT = KIND_FIRST_OUT,
	KIND_IOVEC_OUT,
	KIND_ADDRESS_OUT,
	KIND_PATH_OUT,
	KIND_LINK_OUT,
	KIND_MESSAGE_OUT,
	KIND_SIGSET_OUT,
	KIND_SIGACTION_OUT,
	KIND_TIMESPEC_OUT,
	KIND_TIMEVAL_OUT,
	KIND_LIMIT_OUT,
	KIND_EVENTS_OUT,
	KIND_INT_OUT,
	KIND_PAIR_OUT,
	KIND_STAT_OUT,
	KIND_STATUS_OUT,
};

/* The console keeps PIPE_BUF bytes together. The rest is for the task's id, and for `resumed`. */
#define LINE_SIZE (PIPE_BUF - 256)

struct trace_line {
	pid_t tid;
	unsigned int size, limit;
	/* Of a system call. */
	unsigned int start_size; /* what was known before it ran */
	unsigned int number, arguments_shown;
	unsigned long arguments[MAX_ARGUMENTS];
	long result;
	char name[32];
	char text[LINE_SIZE];
};

/* strace_output.c */
struct trace_line *line_new(void);
__printf(2, 3) void line_add(struct trace_line *line, const char *format, ...);
/* Holds the start of a call back for a moment, in the hope of writing the call as one line. */
void line_open(struct trace_line *line);
/* Writes the line, or what is left of it, and frees it. */
void line_finish(struct trace_line *line);
void strace_output_init(void);

/* strace_names.c */
void add_named(struct trace_line *line, enum kind kind, u64 value);
void add_signal(struct trace_line *line, int signal);

/* strace_arguments.c */
void add_pointer(struct trace_line *line, unsigned long address);
void add_argument(struct trace_line *line, enum kind kind, unsigned int index);
/* False for an argument that the call ignores, given the others. */
bool argument_counts(const struct trace_line *line, enum kind kind, unsigned int index);

#endif
