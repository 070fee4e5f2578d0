// SPDX-License-Identifier: GPL-2.0
/* Gives a client's command its root, variables, streams and user, and starts it. */
#include "enclave/init/door/agent/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "enclave/init/door/agent/descendants.h"
#include "enclave/init/door/agent/disks.h"
#include "enclave/init/door/agent/outcome.h"
#include "enclave/init/door/agent/tools.h"
#include "enclave/init/files.h"
#include "enclave/init/program/executable.h"
#include "enclave/init/program/program.h"
#include "enclave/init/program/start.h"
#include "enclave/init/program/variables.h"

#define OTHERS_HOME "/home/attached"

/* The child shares our memory until it calls execve(), and leaves word of a failure here. */
static volatile enum {
	STARTED,
	SET_UP_FAILED,
	EXEC_FAILED
} start_result;
static volatile int child_errno;
static char executable[PATH_MAX];

static void add(struct text_list *list, char *variable)
{
	if (!variable || !list_add_item(list, &variable, sizeof(variable)))
		fail("cannot set the command's variables: %m");
}

static void add_value(struct text_list *list, const char *name, const char *value)
{
	char *variable = malloc(strlen(name) + strlen(value) + 1);

	if (variable)
		strcpy(stpcpy(variable, name), value);
	add(list, variable);
}

/* These tell of the program's image, and would mislead the tools. */
static bool is_about_image(const char *variable)
{
	return !strncmp(variable, "LD_", 3) || !strncmp(variable, "PATH=", 5);
}

static void set_variables(struct session *session, const char *home)
{
	const struct request *request = &session->request;
	static struct description tools = { .disks[0].name = "the tools image" }, all;

	for (size_t i = 0; i < session->variables.count; i++) {
		if (request->job == JOB_EXEC || !is_about_image(session->variables.items[i]))
			add(&all.variables, session->variables.items[i]);
	}
	if (request->job == JOB_ATTACH)
		start_apply(&tools);
	for (size_t i = 0; i < tools.variables.count; i++)
		add(&all.variables, tools.variables.items[i]);
	if (home)
		add_value(&all.variables, "HOME=", home);
	if (request->has_terminal && *request->terminal_type)
		add_value(&all.variables, "TERM=", request->terminal_type);
	for (size_t i = 0; i < request->variables.count; i++)
		add(&all.variables, request->variables.items[i]);
	variables_set(&all, "/", request->has_terminal);
}

static const char *make_home(const struct user *user)
{
	const char *home = user->uid ? OTHERS_HOME : "/root";

	if (make_folders(home) || chown(home, user->uid, user->gid))
		fail("cannot use %s in the tools image: %m", home);
	return home;
}

static void open_terminal(struct session *session)
{
	int fd = open(session->terminal, O_RDWR | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fchown(fd, session->user.uid, -1))
		fail("cannot open %s: %m", session->terminal);
	for (int stream = STREAM_INPUT; stream <= STREAM_ERRORS; stream++)
		session->ends[stream] = fd;
}

/* The C library's setuid() and its like would act on our threads. */
static bool set_up_child(const struct session *session)
{
	const struct user *user = &session->user;
	sigset_t none;

	sigemptyset(&none);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		/* So that the user can open a pipe again, as /dev/stdout. */
		if (dup2(session->ends[fd], fd) < 0 || fchown(fd, user->uid, -1))
			return false;
	}
	/* If memory runs out, the command dies before the program does. */
	return setsid() > 0 && (!session->request.has_terminal || !ioctl(0, TIOCSCTTY, 0)) &&
	       !write_text("/proc/self/oom_score_adj", "1000") &&
	       !setrlimit(RLIMIT_NOFILE, &PROGRAM_OPEN_FILES) &&
	       !syscall(SYS_setgroups, user->group_count, user->groups) &&
	       !syscall(SYS_setgid, user->gid) && !syscall(SYS_setuid, user->uid) &&
	       !sigprocmask(SIG_SETMASK, &none, NULL);
}

static void __attribute__((noreturn)) become_command(const struct session *session, char **words)
{
	if (!set_up_child(session)) {
		start_result = SET_UP_FAILED;
	} else {
		if (executable_find(words[0], executable))
			execve(executable, words, environ);
		start_result = EXEC_FAILED;
	}
	child_errno = errno;
	_exit(STATUS_CANNOT_RUN);
}

static pid_t start(const struct session *session, char **words)
{
	pid_t child = vfork();

	if (!child)
		become_command(session, words);
	if (child > 0)
		errno = child_errno;
	if (child < 0 || start_result == SET_UP_FAILED)
		fail("cannot start %s: %m", words[0]);
	if (start_result == EXEC_FAILED)
		executable_explain_failure(words[0], executable);
	return child;
}

static void run(struct session *session)
{
	const struct request *request = &session->request;
	char **words = request->arguments.items, *shell[] = { "bash", NULL };
	const char *home;
	pid_t child;

	descendants_adopt();
	if (request->job == JOB_ATTACH)
		tools_enter(session);
	if (request->user)
		user_find(&session->user, request->user);
	home = request->job == JOB_ATTACH ? make_home(&session->user) : session->user.home;
	set_variables(session, home);
	if (request->workdir && chdir(request->workdir))
		fail("--workdir %s: %m", request->workdir);
	if (request->has_terminal)
		open_terminal(session);
	if (!words && !executable_find(*shell, executable))
		*shell = "sh";

	child = start(session, words ?: shell);
	outcome.status = descendants_await(child, session->signals);
}

void command_run(struct session *session)
{
	attempt(run, session);
	descendants_end();
	attempt(attached_close, session);
}
