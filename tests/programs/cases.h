/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frame of the programs that test_linux.py runs both natively and in the enclave.
 *
 * `PROGRAM NAME` runs one case. `PROGRAM` alone runs each in a process of its own, and prints its
 * name, its output and how it ended. Cases may write to the working folder.
 */
#ifndef TESTS_CASES_H
#define TESTS_CASES_H

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

#define PAGE 4096l
#define MIB (1l << 20)
#define MILLISECOND 1000000l
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define UNUSED __attribute__((unused))
#define CASE_SECONDS 30

struct test_case {
	const char *name;
	void (*run)(void);
	bool is_helper;
};

#define DEFINE_CASE(name, is_helper)                                                        \
	static void case_##name(void);                                                      \
	static const struct test_case entry_##name                                          \
		__attribute__((used, section("cases"), aligned(8))) = { #name, case_##name, \
									is_helper };        \
	static void case_##name(void)

/* Must return. */
#define CASE(name) DEFINE_CASE(name, false)
/* Runs only when a case spawns it. */
#define HELPER(name) DEFINE_CASE(name, true)

/* Prints a result, which must be the same as natively. */
#define SHOW(call)                                                             \
	do {                                                                   \
		long result_ = (long)(call);                                   \
		printf("%s = %ld\n", #call, result_ == -1 ? -errno : result_); \
	} while (0)

static char *self;

static inline pid_t spawn(const char *name)
{
	pid_t pid;

	CHECK_EQ(posix_spawn(&pid, self, NULL, NULL, (char *[]){ self, (char *)name, NULL },
			     environ),
		 0);
	return pid;
}

static inline pid_t checked_fork(void)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	return pid;
}

/* Forks a child that runs the statement after it, and then exits with 0. */
#define FORK(pid) for ((pid) = checked_fork(); !(pid); _exit(0))

/* The exit status, or minus the fatal signal. */
static inline int reap(pid_t pid)
{
	int status;

	CHECK_EQ(waitpid(pid, &status, 0), pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static inline pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, function, argument), 0);
	return thread;
}

static inline void *join(pthread_t thread)
{
	void *result;

	CHECK_EQ(pthread_join(thread, &result), 0);
	return result;
}

static inline long now(clockid_t clock)
{
	struct timespec time;

	CHECK_EQ(clock_gettime(clock, &time), 0);
	return time.tv_sec * 1000000000l + time.tv_nsec;
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	CHECK_EQ(sigaction(number, &action, NULL), 0);
}

static inline sigset_t mask_signal(int how, int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	CHECK_EQ(pthread_sigmask(how, &set, NULL), 0);
	return set;
}

static inline char *map(size_t size, int protection)
{
	char *address = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(address != MAP_FAILED);
	return address;
}

static inline bool is_filled(const char *bytes, size_t size, char value)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, size - 1);
}

/* The text lasts until the thread's next call. */
static inline char *read_text(const char *path)
{
	static __thread char text[16384];
	int fd = open(path, O_RDONLY);
	ssize_t size = 0, got;

	CHECK(fd >= 0);
	while ((got = read(fd, text + size, sizeof(text) - 1 - size)) > 0)
		size += got;
	CHECK_EQ(got, 0);
	close(fd);
	text[size] = 0;
	return text;
}

/* Waits until a thread, which will publish its id, sleeps. */
static inline void await_sleep(atomic_int *tid)
{
	char path[64];

	while (!*tid)
		usleep(200);
	sprintf(path, "/proc/%d/stat", *tid);
	while (strrchr(read_text(path), ')')[2] != 'S')
		usleep(200);
}

static inline int thread_id(void)
{
	return syscall(SYS_gettid);
}

extern const struct test_case __start_cases[], __stop_cases[];

static void run_in_child(const char *name)
{
	const struct timespec patience = { .tv_sec = CASE_SECONDS };
	sigset_t child_ended = mask_signal(SIG_UNBLOCK, SIGCHLD);
	siginfo_t ended = { 0 };
	pid_t pid;

	printf("== %s\n", name);
	pid = spawn(name);
	mask_signal(SIG_BLOCK, SIGCHLD);
	while (!waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) && !ended.si_pid) {
		if (sigtimedwait(&child_ended, NULL, &patience) < 0) {
			puts("timed out");
			kill(pid, SIGKILL);
		}
	}
	printf("ended with %d\n", reap(pid));
}

int main(int argc, char **argv)
{
	self = argv[0];
	setvbuf(stdout, NULL, _IOLBF, 0);
	CHECK_EQ(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }), 0);
	if (argc == 1)
		dup2(STDOUT_FILENO, STDERR_FILENO);
	for (const struct test_case *test = __start_cases; test < __stop_cases; test++) {
		if (argc == 1 && !test->is_helper)
			run_in_child(test->name);
		if (argc > 1 && !strcmp(argv[1], test->name)) {
			test->run();
			return 0;
		}
	}
	CHECK_EQ(argc, 1);
	return 0;
}

#endif
