// SPDX-License-Identifier: GPL-2.0
/* Gives the program its streams, variables and identity, starts it, and waits for it. */
#include "enclave/init/program.h"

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
#include "enclave/init/executable.h"
#include "enclave/init/files.h"
#include "enclave/init/provision.h"
#include "enclave/init/supervise.h"
#include "enclave/policy.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* As on a Debian host: select() stops at the first, and servers raise theirs to the second. */
static const struct rlimit open_files = { .rlim_cur = 1024, .rlim_max = 524288 };

static int terminal = -1;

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

static void connect_streams(const struct launch_streams *streams, const struct user *user)
{
	int opened[LAUNCH_STREAM_NULL + 1] = { 0 };

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		enum launch_stream stream = streams->of_descriptor[fd];

		if (!opened[stream])
			opened[stream] = open_stream(stream, user);
		if (opened[stream] < 0 || dup2(opened[stream], fd) < 0)
			fail("cannot connect the program's descriptor %d: %m", fd);
	}
}

static void set_variables(const struct description *description, const struct user *user)
{
	bool failed = clearenv() || setenv("PATH", DEFAULT_PATH, 1) ||
		      (description->hostname && setenv("HOSTNAME", description->hostname, 1)) ||
		      (terminal >= 0 && setenv("TERM", "xterm", 1)) ||
		      setenv("HOME", user->home, 1);

	for (size_t i = 0; i < description->variables.count && !failed; i++)
		failed = putenv(description->variables.items[i]);
	if (failed)
		fail("cannot set the program's variables: %m");
}

/* The C library's setuid() and its like would act on init's threads. */
static bool set_up_child(const struct user *user)
{
	sigset_t none;

	sigemptyset(&none);
	return !setpgid(0, 0) && (terminal < 0 || !tcsetpgrp(terminal, getpid())) &&
	       !sigprocmask(SIG_SETMASK, &none, NULL) && !setrlimit(RLIMIT_NOFILE, &open_files) &&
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
	provision_conclude(NULL);
}

void program_run(const struct description *description, const struct user *user)
{
	char **arguments = description->arguments.items;
	int status;

	connect_streams(&description->streams, user);
	set_variables(description, user);
	supervise_catch_up(terminal);
	if (enclave_is_production())
		enter_production(arguments[0]);
	status = supervise(start(arguments, user), terminal, true);

	return_to_initramfs();
	if (killed_for_memory(status))
		end_saying(exit_status(status), "%s was killed for lack of memory; raise --memory",
			   arguments[0]);
	/* make or a server outlives such a child, and at best says "Killed". */
	if (memory_kills() && !enclave_is_production())
		end_saying(
			exit_status(status),
			"a process that %s started was killed for lack of memory; raise --memory",
			arguments[0]);
	end(exit_status(status));
}
