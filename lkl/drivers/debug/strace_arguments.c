// SPDX-License-Identifier: GPL-2.0
/* Prints the arguments of system calls. A pointer that cannot be followed is shown as a number. */
#include <linux/fcntl.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/poll.h>
#include <linux/resource.h>
#include <linux/sched.h>
#include <linux/socket.h>
#include <linux/uaccess.h>
#include <linux/un.h>
#include <uapi/linux/eventpoll.h>
#include <uapi/linux/futex.h>

#include <asm/stat.h>

#include "strace.h"

/* The most that is shown, before "...". */
#define DATA_BYTES 32
#define STRING_BYTES 128
#define PATH_BYTES 1024
#define LIST_ITEMS 8
#define ARGUMENT_ITEMS 32

void add_pointer(struct trace_line *line, unsigned long address)
{
	if (address)
		line_add(line, "%#lx", address);
	else
		line_add(line, "NULL");
}

/* Prints the pointer if it fails. */
static bool fetch_bytes(struct trace_line *line, void *to, unsigned long address, size_t size)
{
	if (address && !copy_from_user(to, (void __user *)address, size))
		return true;
	add_pointer(line, address);
	return false;
}

#define fetch(line, object, address) fetch_bytes(line, object, address, sizeof(*(object)))

static void add_quoted(struct trace_line *line, const u8 *bytes, size_t size, bool is_cut)
{
	static const char special[] = "\"\\\t\n\v\f\r", letters[] = "\"\\tnvfr";

	line_add(line, "\"");
	for (size_t i = 0; i < size; i++) {
		const char *found = memchr(special, bytes[i], sizeof(special) - 1);
		bool digit_follows = i + 1 < size && bytes[i + 1] >= '0' && bytes[i + 1] <= '7';

		if (found)
			line_add(line, "\\%c", letters[found - special]);
		else if (bytes[i] >= ' ' && bytes[i] <= '~')
			line_add(line, "%c", bytes[i]);
		else
			line_add(line, "\\%0*o", digit_follows ? 3 : 1, bytes[i]);
	}
	line_add(line, is_cut ? "\"..." : "\"");
}

static noinline void add_data(struct trace_line *line, unsigned long address, size_t size,
			      size_t most)
{
	u8 bytes[PATH_BYTES];

	if (fetch_bytes(line, bytes, address, min(size, most)))
		add_quoted(line, bytes, min(size, most), size > most);
}

static void add_string(struct trace_line *line, unsigned long address, size_t most)
{
	/* With its NUL, and more than asked for if it goes on. */
	long size = address ? strnlen_user((char __user *)address, most + 1) : 0;

	if (size > 0)
		add_data(line, address, size - 1, most);
	else
		add_pointer(line, address);
}

/* Starts an item of a list, or returns false. */
static bool next_item(struct trace_line *line, size_t index, size_t most)
{
	line_add(line, index == most ? ", ..." : index ? ", " : "");
	return index < most;
}

static void add_strings(struct trace_line *line, unsigned long address)
{
	unsigned long string;

	if (!fetch(line, &string, address))
		return;
	line_add(line, "[");
	for (int i = 0; string && next_item(line, i, ARGUMENT_ITEMS); i++) {
		add_string(line, string, STRING_BYTES);
		if (get_user(string, (unsigned long __user *)address + i + 1))
			break;
	}
	line_add(line, "]");
}

static void add_variables(struct trace_line *line, unsigned long address)
{
	unsigned long string;

	add_pointer(line, address);
	for (int i = 0; i < SZ_64K && !get_user(string, (unsigned long __user *)address + i); i++) {
		if (!string) {
			line_add(line, " /* %d var%s */", i, i == 1 ? "" : "s");
			return;
		}
	}
}

/* `filled` is how many bytes of the pieces, in all, have a meaning. */
static void add_iovec(struct trace_line *line, unsigned long address, size_t count, size_t filled)
{
	struct iovec pieces[LIST_ITEMS];

	if (!fetch_bytes(line, pieces, address, min(count, LIST_ITEMS) * sizeof(*pieces)))
		return;
	line_add(line, "[");
	for (size_t i = 0; i < count && next_item(line, i, LIST_ITEMS); i++) {
		size_t size = min(filled, pieces[i].iov_len);

		line_add(line, "{iov_base=");
		add_data(line, (__force unsigned long)pieces[i].iov_base, size, DATA_BYTES);
		line_add(line, ", iov_len=%zu}", pieces[i].iov_len);
		filled -= size;
	}
	line_add(line, "]");
}

static void add_address(struct trace_line *line, unsigned long address, int size)
{
	union {
		sa_family_t family;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_un un;
	} any = {};

	if (size < (int)sizeof(any.family)) {
		add_pointer(line, address);
		return;
	}
	size = min_t(int, size, sizeof(any.un));
	if (!fetch_bytes(line, &any, address, size))
		return;
	line_add(line, "{sa_family=");
	add_named(line, KIND_FAMILY, any.family);
	size -= sizeof(any.family);
	if (any.family == AF_INET) {
		line_add(line, ", sin_port=htons(%u), sin_addr=inet_addr(\"%pI4\")",
			 ntohs(any.in.sin_port), &any.in.sin_addr);
	} else if (any.family == AF_INET6) {
		line_add(line, ", sin6_port=htons(%u), sin6_addr=\"%pI6c\"",
			 ntohs(any.in6.sin6_port), &any.in6.sin6_addr);
	} else if (any.family == AF_UNIX && size) {
		const char *path = any.un.sun_path;

		line_add(line, *path ? ", sun_path=" : ", sun_path=@");
		add_quoted(line, path + !*path, *path ? strnlen(path, size) : size - 1, false);
	}
	line_add(line, "}");
}

static void add_message(struct trace_line *line, unsigned long address, size_t filled)
{
	struct user_msghdr message;

	if (!fetch(line, &message, address))
		return;
	line_add(line, "{msg_name=");
	add_address(line, (__force unsigned long)message.msg_name, message.msg_namelen);
	line_add(line, ", msg_iov=");
	add_iovec(line, (__force unsigned long)message.msg_iov, message.msg_iovlen, filled);
	line_add(line, ", msg_controllen=%zu}", message.msg_controllen);
}

static void add_pollfds(struct trace_line *line, unsigned long address, unsigned int count)
{
	struct pollfd fds[LIST_ITEMS];

	if (!fetch_bytes(line, fds, address, min(count, LIST_ITEMS) * sizeof(*fds)))
		return;
	line_add(line, "[");
	for (unsigned int i = 0; i < count && next_item(line, i, LIST_ITEMS); i++) {
		line_add(line, "{fd=%d, events=", fds[i].fd);
		add_named(line, KIND_POLL_EVENTS, (u16)fds[i].events);
		line_add(line, "}");
	}
	line_add(line, "]");
}

static void add_event(struct trace_line *line, unsigned long address)
{
	/* x86-64 packs it. */
	struct __packed {
		u32 events;
		u64 data;
	} event;

	static_assert(sizeof(event) == sizeof(struct epoll_event));
	if (!fetch(line, &event, address))
		return;
	line_add(line, "{events=");
	add_named(line, KIND_EPOLL_EVENTS, event.events);
	line_add(line, ", data=%#llx}", event.data);
}

static void add_events(struct trace_line *line, unsigned long address, size_t count)
{
	line_add(line, "[");
	for (size_t i = 0; i < count && next_item(line, i, LIST_ITEMS); i++)
		add_event(line, address + i * sizeof(struct epoll_event));
	line_add(line, "]");
}

static void add_mask(struct trace_line *line, u64 mask)
{
	if (hweight64(mask) > _NSIG / 2) {
		line_add(line, "~");
		mask = ~mask;
	}
	line_add(line, "[");
	for (; mask; mask &= mask - 1) {
		add_signal(line, __ffs64(mask) + 1);
		if (mask & (mask - 1))
			line_add(line, " ");
	}
	line_add(line, "]");
}

static void add_sigaction(struct trace_line *line, unsigned long address)
{
	struct sigaction action;

	if (!fetch(line, &action, address))
		return;
	line_add(line, "{sa_handler=");
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		line_add(line, action.sa_handler == SIG_DFL ? "SIG_DFL" : "SIG_IGN");
	else
		add_pointer(line, (__force unsigned long)action.sa_handler);
	line_add(line, ", sa_mask=");
	add_mask(line, action.sa_mask.sig[0]);
	line_add(line, ", sa_flags=");
	add_named(line, KIND_ACTION_FLAGS, (u32)action.sa_flags);
	line_add(line, "}");
}

static void add_time(struct trace_line *line, unsigned long address, const char *fraction)
{
	long time[2];

	if (fetch(line, &time, address))
		line_add(line, "{tv_sec=%ld, %s=%ld}", time[0], fraction, time[1]);
}

static void add_limit(struct trace_line *line, unsigned long address)
{
	u64 limits[2];

	if (!fetch(line, &limits, address))
		return;
	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		line_add(line, i ? ", rlim_max=" : "{rlim_cur=");
		if (limits[i] == RLIM64_INFINITY)
			line_add(line, "RLIM_INFINITY");
		else
			line_add(line, "%llu", limits[i]);
	}
	line_add(line, "}");
}

static void add_mode(struct trace_line *line, u16 mode)
{
	if (mode & S_IFMT) {
		add_named(line, KIND_FILE_TYPE, mode & S_IFMT);
		line_add(line, "|");
	}
	line_add(line, "0%02o", mode & ~S_IFMT);
}

static void add_stat(struct trace_line *line, unsigned long address)
{
	struct stat stat;

	if (!fetch(line, &stat, address))
		return;
	line_add(line, "{st_mode=");
	add_mode(line, stat.st_mode);
	line_add(line, ", st_size=%ld, ...}", stat.st_size);
}

static void add_status(struct trace_line *line, unsigned long address)
{
	int status;

	if (!fetch(line, &status, address))
		return;
	if (status == 0xffff) {
		line_add(line, "[{WIFCONTINUED(s)");
	} else if ((status & 0x7f) == 0x7f) {
		line_add(line, "[{WIFSTOPPED(s) && WSTOPSIG(s) == ");
		add_signal(line, status >> 8 & 0xff);
	} else if (status & 0x7f) {
		line_add(line, "[{WIFSIGNALED(s) && WTERMSIG(s) == ");
		add_signal(line, status & 0x7f);
	} else {
		line_add(line, "[{WIFEXITED(s) && WEXITSTATUS(s) == %d", status >> 8 & 0xff);
	}
	line_add(line, "}]");
}

static void add_clone_flags(struct trace_line *line, u64 flags)
{
	if (flags & ~CSIGNAL || !flags)
		add_named(line, KIND_CLONE_BITS, flags & ~CSIGNAL);
	if (flags & ~CSIGNAL && flags & CSIGNAL)
		line_add(line, "|");
	if (flags & CSIGNAL)
		add_signal(line, flags & CSIGNAL);
}

/* For a structure that starts with its flags. */
static void add_flags_structure(struct trace_line *line, unsigned long address, enum kind kind)
{
	u64 flags;

	if (!fetch(line, &flags, address))
		return;
	line_add(line, "{flags=");
	add_named(line, kind, flags);
	line_add(line, ", ...}");
}

static void add_ints(struct trace_line *line, unsigned long address, int count)
{
	int values[2];

	if (!fetch_bytes(line, values, address, count * sizeof(int)))
		return;
	line_add(line, "[%d", values[0]);
	if (count > 1)
		line_add(line, ", %d", values[1]);
	line_add(line, "]");
}

static void add_hex(struct trace_line *line, u64 value)
{
	line_add(line, value ? "%#llx" : "%llx", value);
}

static bool futex_waits(int operation)
{
	operation &= FUTEX_CMD_MASK;
	return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
	       operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
	       operation == FUTEX_WAIT_REQUEUE_PI;
}

bool argument_counts(const struct trace_line *line, enum kind kind, unsigned int index)
{
	int previous = index ? line->arguments[index - 1] : 0;

	if (kind == KIND_OPEN_MODE)
		return previous & (O_CREAT | __O_TMPFILE);
	if (kind == KIND_FCNTL_VALUE)
		return previous != F_GETFD && previous != F_GETFL;
	return true;
}

/* What a call that succeeded has left at `address`. `next` is the argument after it. */
static void add_output(struct trace_line *line, enum kind kind, unsigned long address,
		       unsigned long next)
{
	int size;

	switch (kind) {
	case KIND_DATA_OUT:
		return add_data(line, address, min_t(size_t, line->result, next), DATA_BYTES);
	case KIND_IOVEC_OUT:
		return add_iovec(line, address, next, line->result);
	case KIND_ADDRESS_OUT:
		return add_address(line, address, get_user(size, (int __user *)next) ? 0 : size);
	case KIND_PATH_OUT:
		return add_string(line, address, PATH_BYTES);
	case KIND_LINK_OUT:
		return add_data(line, address, line->result, PATH_BYTES);
	case KIND_MESSAGE_OUT:
		return add_message(line, address, line->result);
	case KIND_EVENTS_OUT:
		return add_events(line, address, line->result);
	case KIND_INT_OUT:
		return add_ints(line, address, 1);
	case KIND_PAIR_OUT:
		return add_ints(line, address, 2);
	case KIND_STAT_OUT:
		return add_stat(line, address);
	case KIND_STATUS_OUT:
		return line->result ? add_status(line, address) : add_pointer(line, address);
	default:
		return add_pointer(line, address);
	}
}

void add_argument(struct trace_line *line, enum kind kind, unsigned int index)
{
	unsigned long next = index + 1 < MAX_ARGUMENTS ? line->arguments[index + 1] : 0;
	int previous = index ? line->arguments[index - 1] : 0;
	unsigned long value = line->arguments[index];
	u64 mask;

	if (kind >= KIND_FIRST_OUT && IS_ERR_VALUE(line->result))
		kind = KIND_POINTER;
	switch (kind) {
	case KIND_DIRFD:
		if ((int)value == AT_FDCWD)
			return line_add(line, "AT_FDCWD");
		fallthrough;
	case KIND_INT:
		return line_add(line, "%d", (int)value);
	case KIND_UINT:
		return line_add(line, "%u", (unsigned int)value);
	case KIND_LONG:
		return line_add(line, "%ld", value);
	case KIND_SIZE:
		return line_add(line, "%lu", value);
	case KIND_HEX:
		return add_hex(line, value);
	case KIND_BITS:
		return add_hex(line, (u32)value);
	case KIND_POINTER:
		return add_pointer(line, value);
	case KIND_MODE:
	case KIND_OPEN_MODE:
		return line_add(line, "0%02o", (u16)value);
	case KIND_FILE_MODE:
		return add_mode(line, value);
	case KIND_SIGNAL:
		return add_signal(line, value);
	case KIND_CLONE_FLAGS:
		return add_clone_flags(line, (u32)value);
	case KIND_FCNTL_VALUE:
		if (previous == F_SETFL)
			return add_named(line, KIND_OPEN_FLAGS, (u32)value);
		if (previous == F_SETFD && (int)value == FD_CLOEXEC)
			return line_add(line, "FD_CLOEXEC");
		return line_add(line, value < SZ_64K ? "%lu" : "%#lx", value);
	case KIND_FUTEX_TIME:
		if (futex_waits(line->arguments[1]))
			return add_time(line, value, "tv_nsec");
		return add_hex(line, value);
	case KIND_OPTION:
		if (previous != SOL_SOCKET && previous != SOL_TCP)
			return line_add(line, "%d", (int)value);
		return add_named(line, previous == SOL_TCP ? KIND_TCP_OPTION : KIND_SOCKET_OPTION,
				 (u32)value);
	case KIND_OPTION_VALUE:
		if ((int)next == sizeof(int))
			return add_ints(line, value, 1);
		return add_data(line, value, (u32)next, DATA_BYTES);
	case KIND_DATA:
		return add_data(line, value, next, DATA_BYTES);
	case KIND_IOVEC:
		return add_iovec(line, value, next, SIZE_MAX);
	case KIND_ADDRESS:
		return add_address(line, value, next);
	case KIND_POLLFDS:
		return add_pollfds(line, value, next);
	case KIND_PATH:
		return add_string(line, value, PATH_BYTES);
	case KIND_STRINGS:
		return add_strings(line, value);
	case KIND_VARIABLES:
		return add_variables(line, value);
	case KIND_MESSAGE:
		return add_message(line, value, SIZE_MAX);
	case KIND_SIGSET:
	case KIND_SIGSET_OUT:
		if (fetch(line, &mask, value))
			add_mask(line, mask);
		return;
	case KIND_SIGACTION:
	case KIND_SIGACTION_OUT:
		return add_sigaction(line, value);
	case KIND_TIMESPEC:
	case KIND_TIMESPEC_OUT:
		return add_time(line, value, "tv_nsec");
	case KIND_TIMEVAL:
	case KIND_TIMEVAL_OUT:
		return add_time(line, value, "tv_usec");
	case KIND_LIMIT:
	case KIND_LIMIT_OUT:
		return add_limit(line, value);
	case KIND_EVENT:
		return add_event(line, value);
	case KIND_CLONE_ARGUMENTS:
		return add_flags_structure(line, value, KIND_CLONE_BITS);
	case KIND_OPEN_HOW:
		return add_flags_structure(line, value, KIND_OPEN_FLAGS);
	case KIND_FIRST_NAMED ... KIND_FIRST_OUT - 1:
		return add_named(line, kind, (u32)value);
	default:
		return add_output(line, kind, value, next);
	}
}
