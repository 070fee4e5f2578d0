// SPDX-License-Identifier: GPL-2.0
/* Gives the program its streams, variables and identity, starts it, and waits for it. */
#include "enclave/init/program/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/init/owner/link.h"
#include "enclave/init/program/executable.h"
#include "enclave/init/program/leftovers.h"
#include "enclave/init/program/variables.h"
#include "enclave/init/supervise.h"
#include "enclave/policy.h"

static int terminal = -1;
static long started_at;

/* The child shares init's memory until it calls execve(), and leaves word of a failure here. */
static volatile enum {
	STARTED,
	SET_UP_FAILED,
	EXEC_FAILED
} outcome;
static volatile int child_errno;
static char executable[PATH_MAX];

/* init leads the session, as a shell would, so that the terminal outlives the program. */
static int open_terminal(const struct user *user)
{
	int discipline = TERMINAL_LINE_DISCIPLINE;

	terminal = open("/dev/" TERMINAL_DEVICE, O_RDWR | O_CLOEXEC);
	if (terminal < 0 || ioctl(terminal, TIOCSETD, &discipline) ||
	    ioctl(terminal, TIOCSCTTY, 0) || fchown(terminal, user->uid, user->gid))
		return -1;
	return terminal;
}

static int open_stream(enum launch_stream stream, const struct user *user)
{
	if (stream == LAUNCH_STREAM_TERMINAL)
		return open_terminal(user);
	if (stream == LAUNCH_STREAM_NULL)
		return open("/dev/null", O_RDWR | O_CLOEXEC);
	return ioctl(control_fd, CONTROL_OPEN_STREAM, (unsigned long)stream);
}

static void connect_streams(const struct launch_streams *streams, const struct user *user,
			    bool keeps_output)
{
	int opened[LAUNCH_STREAM_NULL + 1] = { 0 };

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		enum launch_stream stream = streams->of_descriptor[fd];

		if (fd == STDOUT_FILENO && keeps_output)
			opened[LAUNCH_STREAM_NULL] = ioctl(control_fd, CONTROL_OPEN_NOWHERE);
		if (!opened[stream])
			opened[stream] = open_stream(stream, user);
		if (opened[stream] < 0 || dup2(opened[stream], fd) < 0)
			fail("cannot connect the program's descriptor %d: %m", fd);
	}
}

/* The C library's setuid() and its like would act on init's threads. */
static bool set_up_child(const struct user *user)
{
	sigset_t none;

	sigemptyset(&none);
	return !setpgid(0, 0) && (terminal < 0 || !tcsetpgrp(terminal, getpid())) &&
	       !sigprocmask(SIG_SETMASK, &none, NULL) &&
	       !setrlimit(RLIMIT_NOFILE, &PROGRAM_OPEN_FILES) &&
	       !syscall(SYS_setgroups, user->group_count, user->groups) &&
	       !syscall(SYS_setgid, user->gid) && !syscall(SYS_setuid, user->uid);
}

static void __attribute__((noreturn)) become_program(char **arguments, const struct user *user)
{
	if (!set_up_child(user)) {
		outcome = SET_UP_FAILED;
	} else {
		if (executable_find(arguments[0], executable)) {
			ioctl(control_fd, CONTROL_COUNT_SYSCALLS);
			execve(executable, arguments, environ);
		}
		outcome = EXEC_FAILED;
	}
	child_errno = errno;
	_exit(STATUS_CANNOT_RUN);
}

static pid_t start(char **arguments, const struct user *user)
{
	pid_t child = vfork();

	if (!child)
		become_program(arguments, user);
	if (child > 0)
		errno = child_errno;
	if (child < 0 || outcome == SET_UP_FAILED)
		fail("cannot start %s: %m", arguments[0]);
	if (outcome == EXEC_FAILED)
		executable_explain_failure(arguments[0], executable);
	return child;
}

/* Once the program runs, nobody hears why the run fails. So the likeliest cause is sought first. */
static void enter_production(const char *name)
{
	if (!executable_find(name, executable) || access(executable, X_OK))
		executable_explain_failure(name, executable);
	if (ioctl(control_fd, CONTROL_GUARD_SECRETS))
		fail("cannot silence the kernel: %m");
}

/* The limit is there only in a small enclave. In a large one, a program was just greedy. */
static bool ran_out_of_addresses(int status)
{
	struct rlimit limit;

	return (status || (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY)) &&
	       read_number("/proc/sys/dev/rkt_io/address_refusals", "");
}

static void explain_lack_of_memory(const char *name, int status)
{
	if (killed_for_memory(status)) {
		end_warn("%s was killed for lack of memory; raise --memory", name);
		return;
	}
	/* The status is all that the host of a production enclave learns. */
	if (enclave_is_production())
		return;
	/* make or a server outlives such a child, and at best says "Killed". */
	if (memory_kills())
		end_warn("a process that %s started was killed for lack of memory; raise --memory",
			 name);
	else if (read_number("/proc/sys/dev/rkt_io/memory_refusals", ""))
		end_warn("%s or a process that it started was refused memory; raise --memory",
			 name);
	else if (ran_out_of_addresses(status))
		end_warn(
			"%s or a process that it started ran out of addresses, which all processes "
			"share; raise address-bits in [sgx], on a processor that allows more",
			name);
}

void program_prepare(const struct description *description, const struct user *user,
		     bool keeps_output)
{
	connect_streams(&description->streams, user, keeps_output);
	variables_set(description, user->home, terminal >= 0);
}

int program_run(const struct description *description, const struct user *user)
{
	char **arguments = description->arguments.items;
	pid_t program;

	supervise_set_signals(description->stop_signal, description->reload_signal);
	supervise_catch_up(terminal);
	if (enclave_is_production())
		enter_production(arguments[0]);
	/* Before the owner hears it, who may then come to the door. */
	ioctl(control_fd, CONTROL_NOTICE, (unsigned long)NOTICE_STARTED);
	link_conclude(NULL);
	program = start(arguments, user);
	started_at = supervise_now_ms();
	variables_wipe(description);
	return supervise(program, terminal, true);
}

void program_end(const struct description *description, int status)
{
	const char *name = description->arguments.items[0];

	return_to_initramfs();
	leftovers_stop(name, status, supervise_now_ms() - started_at);
	explain_lack_of_memory(name, status);
	end(exit_status(status));
}
