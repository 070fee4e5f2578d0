// SPDX-License-Identifier: GPL-2.0
/*
 * Runs diod in namespaces of its own. diod follows whatever links and .. its client names, and a
 * program can speak for the enclave's kernel. So it is the host's Linux that keeps diod inside the
 * folder, and read-only: once it has loaded its libraries, its root becomes one with nothing else.
 */
#include "loader/folders/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/folders.h"
#include "host/buffer.h"
#include "host/report.h"

#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC)
#define STATUS_NOT_FOUND 127
/* Any folder would do to put the new root together. This one is known to exist. */
#define SCRATCH "/proc"

static bool write_own(const char *name, const char *text)
{
	int fd = open(text_format("/proc/self/%s", name), O_WRONLY | O_CLOEXEC);

	return fd >= 0 && write(fd, text, strlen(text)) > 0 && !close(fd);
}

static void enter_namespaces(void)
{
	const char *users = text_format("%d %u 1", SERVER_ID, geteuid());
	const char *groups = text_format("%d %u 1", SERVER_ID, getegid());

	if (unshare(NAMESPACES) || !write_own("setgroups", "deny") ||
	    !write_own("uid_map", users) || !write_own("gid_map", groups) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		report_fail("-v needs a user namespace, which this host refuses: %m");
}

/* With what is mounted below it. */
static int take_folder(const char *path, bool read_only)
{
	struct mount_attr limits = { .attr_set = MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID |
						 (read_only ? MOUNT_ATTR_RDONLY : 0) };
	int tree = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);

	if (tree < 0 ||
	    mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &limits, sizeof(limits)))
		report_fail("-v %s: %m%s", path, errno == ENOSYS ? "; it needs Linux 5.12" : "");
	return tree;
}

/* It has no capability left after the exec, since its user is not 0. */
static void __attribute__((noreturn)) become_server(int socket)
{
	char *argv[] = { "diod",
			 "--foreground",
			 "--rfdno=0",
			 "--wfdno=0",
			 "--no-auth",
			 "--no-userdb",
			 "--nwthreads=1",
			 "--config-file=/dev/null",
			 "--logdest=stderr",
			 "--export=" FOLDER_EXPORT,
			 NULL };
	int null = open("/dev/null", O_RDWR);
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	if (null < 0 || dup2(socket, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    (!report_verbose && dup2(null, STDERR_FILENO) < 0) ||
	    close_range(STDERR_FILENO + 1, ~0U, 0) || setsid() < 0 || chdir("/") ||
	    setrlimit(RLIMIT_NOFILE, &files) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		_exit(STATUS_RUNTIME_FAILURE);
	execvp(*argv, argv);
	/* Debian's is not on the PATH of users. */
	execv("/usr/sbin/diod", argv);
	_exit(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_RUNTIME_FAILURE);
}

/* Tversion, which the enclave may send again. Its reply has the same size. */
static void await_server(int socket, pid_t server)
{
	char message[21] = "\x15\0\0\0\x64\xff\xff\0\0\x01\0\x08\0"
			   "9P2000.L";
	int status = 0;

	_Static_assert(FOLDER_MESSAGE_SIZE == 0x10000, "the message names this size");
	if (send(socket, message, sizeof(message), MSG_NOSIGNAL) > 0 &&
	    recv(socket, message, sizeof(message), MSG_WAITALL) == sizeof(message))
		return;
	waitpid(server, &status, 0);
	if (WEXITSTATUS(status) == STATUS_NOT_FOUND)
		report_fail("-v needs the program diod; run `sudo apt install diod`");
	report_fail("-v: diod ended at its start; --verbose shows why");
}

/* pivot_root() changes the root and the working directory of the server too. */
static void leave_only(int tree, const char *path)
{
	if (mount("tmpfs", SCRATCH, "tmpfs", 0, NULL) || chdir(SCRATCH) ||
	    mkdir("." FOLDER_EXPORT, 0700) ||
	    move_mount(tree, "", AT_FDCWD, "." FOLDER_EXPORT, MOVE_MOUNT_F_EMPTY_PATH) ||
	    mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) ||
	    syscall(SYS_pivot_root, ".", ".") || umount2(".", MNT_DETACH))
		report_fail("-v %s: cannot confine its server: %m", path);
}

static void __attribute__((noreturn)) set_up(const int ends[2], const char *path, bool read_only)
{
	pid_t server;
	int tree;

	enter_namespaces();
	tree = take_folder(path, read_only);
	server = fork();
	if (server < 0)
		report_fail("-v: cannot start diod: %m");
	if (!server)
		become_server(ends[1]);
	close(ends[1]);
	await_server(ends[0], server);
	leave_only(tree, path);
	_exit(0);
}

int server_start(const char *path, bool read_only)
{
	int ends[2], status;
	pid_t child;

	/* If this were ignored, as a parent may leave it, the child's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (child = fork()) < 0)
		report_fail("-v: cannot start diod: %m");
	if (!child)
		set_up(ends, path, read_only);
	close(ends[1]);
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !WIFEXITED(status))
		report_fail("-v %s: the start of its server was interrupted", path);
	/* The child has said why. */
	if (status)
		report_exit(STATUS_RUNTIME_FAILURE);
	return ends[0];
}
