// SPDX-License-Identifier: GPL-2.0
/* Processes that need the same addresses, as others see them. */
#include <sys/prctl.h>
#include <sys/uio.h>

#include "programs/mappings.h"

#define SIZE (64 * PAGE)

static char own[SIZE];

/* The first half is the process's own, and the second is the family's. */
static pid_t fork_sleeper(char value)
{
	atomic_int id;
	int ready[2];
	pid_t child;

	CHECK_EQ(pipe(ready), 0);
	FORK(child) {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		memset(own, value, SIZE / 2);
		self[0] = value;
		tell(ready);
		pause();
	}
	hear(ready);
	id = child;
	await_sleep(&id);
	return child;
}

static void inspect(pid_t pid, char *address, char value)
{
	static char copy[SIZE];
	struct iovec local = { copy, SIZE }, remote = { address, SIZE };
	char path[64];
	int fd;

	sprintf(path, "/proc/%d/cmdline", pid);
	CHECK_EQ(read_text(path)[0], value);
	sprintf(path, "/proc/%d/smaps", pid);
	CHECK(strstr(read_text(path), "Rss:"));
	sprintf(path, "/proc/%d/mem", pid);
	fd = open(path, O_RDONLY);
	for (int way = 0; way < 2; way++) {
		memset(copy, 0, SIZE);
		CHECK_EQ(way ? pread(fd, copy, SIZE, (long)address) :
			       process_vm_readv(pid, &local, 1, &remote, 1, 0),
			 SIZE);
		CHECK(is_filled(copy, SIZE / 2, value) && is_filled(copy + SIZE / 2, SIZE / 2, 1));
	}
	close(fd);
}

static void inspect_sleepers(const pid_t *pids, char *address, bool counts_turns)
{
	long before = counts_turns ? count_of("turns") : 0;

	for (int round = 0; round < 20; round++)
		inspect(pids[round % 2], address, 'a' + round % 2);
	if (counts_turns)
		CHECK_EQ(count_of("turns"), before);
}

HELPER(inspect_as_a_stranger)
{
	pid_t pids[2];
	void *address;
	int counts_turns;

	CHECK_EQ(sscanf(getenv("SLEEPERS"), "%d %d %p %d", pids, pids + 1, &address, &counts_turns),
		 4);
	inspect_sleepers(pids, address, counts_turns);
}

static void inspect_a_family(bool counts_turns)
{
	pid_t pids[2];
	char text[64];

	memset(own, 1, SIZE);
	pids[0] = fork_sleeper('a');
	pids[1] = fork_sleeper('b');
	inspect_sleepers(pids, own, counts_turns);
	sprintf(text, "%d %d %p %d", pids[0], pids[1], own, counts_turns);
	setenv("SLEEPERS", text, 1);
	CHECK_EQ(reap(spawn("inspect_as_a_stranger")), 0);
	CHECK(is_filled(own, SIZE, 1));
	for (int i = 0; i < 2; i++)
		CHECK(!kill(pids[i], SIGKILL) && reap(pids[i]) == -SIGKILL);
}

CASE(readers_see_each_relatives_own_memory)
{
	inspect_a_family(false);
}

HELPER(readers_change_no_turn)
{
	inspect_a_family(true);
	CHECK(count_of("turns") > 0);
}

/* The child waits for room in a pipe, and then spells out paths while the parent has the turn. */
CASE(names_are_right_without_the_turn)
{
	static char text[1 << 16];
	int ends[2], mounts = open("/proc/self/mountinfo", O_RDONLY);
	pid_t child;

	CHECK(mounts >= 0 && !pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, 4096) == 4096);
	CHECK_EQ(write(ends[1], text, 4096), 4096);
	child = fork();
	if (!child) {
		while (splice(mounts, NULL, ends[1], NULL, 4096, 0) > 0)
			;
		_exit(0);
	}
	close(ends[1]);
	usleep(50000);
	CHECK_EQ(read(ends[0], text, 4096), 4096);
	for (ssize_t size = 0, got;
	     (got = read(ends[0], text + size, sizeof(text) - 1 - size)) > 0;)
		size += got;
	CHECK(strstr(text, " /proc "));
	SHOW(reap(child));
}

/* As a debugger sets a breakpoint. */
CASE(a_write_reaches_only_its_relative)
{
	struct iovec local = { map_filled(SIZE / 2, 'c'), SIZE / 2 }, remote = { own, SIZE / 2 };
	struct iovec letter = { "c", 1 }, name = { self, 1 };
	pid_t pids[2];

	memset(own, 1, SIZE);
	pids[0] = fork_sleeper(1);
	pids[1] = fork_sleeper(1);
	CHECK_EQ(process_vm_writev(pids[0], &local, 1, &remote, 1, 0), SIZE / 2);
	CHECK_EQ(process_vm_writev(pids[0], &letter, 1, &name, 1, 0), 1);
	inspect(pids[0], own, 'c');
	inspect(pids[1], own, 1);
	CHECK(is_filled(own, SIZE, 1));
	for (int i = 0; i < 2; i++)
		CHECK(!kill(pids[i], SIGKILL) && reap(pids[i]) == -SIGKILL);
}

/* Each side has its own values at the same addresses, and changes one page for each message. */
static void converse(int input, int output, bool is_first)
{
	char values[SIZE / PAGE], message = 0;

	memset(values, 1 + is_first, sizeof(values));
	memset(own, 1 + is_first, SIZE);
	for (int round = 0; round < 300; round++) {
		/* Some pages rest for long. */
		long page = round % 50 ? round % 4 : round / 5;

		if (round || !is_first)
			CHECK(read(input, &message, 1) == 1 && message == (char)(round - is_first));
		CHECK(is_filled(own + page * PAGE, PAGE, values[page]));
		memset(own + page * PAGE, values[page] += 2, PAGE);
		CHECK_EQ(write(output, &(char){ round }, 1), 1);
	}
	for (long page = 0; page < SIZE / PAGE; page++)
		CHECK(is_filled(own + page * PAGE, PAGE, values[page]));
}

HELPER(answer)
{
	converse(STDIN_FILENO, atoi(getenv("ANSWERS")), false);
}

/* PEER names another build of this program. */
CASE(two_programs_talk)
{
	int there[2], back[2];
	char number[16];
	pid_t peer;

	CHECK(!pipe(there) && !pipe(back) && dup2(there[0], STDIN_FILENO) == STDIN_FILENO);
	sprintf(number, "%d", back[1]);
	setenv("ANSWERS", number, 1);
	self = getenv("PEER") ?: self;
	peer = spawn("answer");
	close(back[1]);
	converse(back[0], there[1], true);
	SHOW(reap(peer));
}

#define HEAVY_TURNS 60

/* The number of the change of turn that is under way, or 0. It lies in the input. */
static atomic_int *map_change(void)
{
	return (void *)map_file(STDIN_FILENO, PAGE, RW, MAP_SHARED);
}

HELPER(change_heavy_turns)
{
	char *pages = map_filled(16 * MIB, 0);
	atomic_int *change = map_change();
	int there[2], back[2];
	pid_t child;

	CHECK(!pipe(there) && !pipe(back));
	child = checked_fork();
	for (int turn = child ? 1 : 2; turn <= HEAVY_TURNS; turn += 2) {
		if (turn > 1)
			hear(child ? back : there);
		*change = 0;
		memset(pages, turn, 16 * MIB);
		*change = turn < HEAVY_TURNS ? turn : 0;
		tell(child ? there : back);
	}
	if (child)
		CHECK_EQ(reap(child), 0);
}

/* Prints the percentage of another family's changes of turn through which this one kept talking. */
HELPER(strangers_do_not_wait)
{
	int calls[HEAVY_TURNS] = { 0 }, busy_changes = 0, status, there[2], back[2];
	atomic_int *change;
	pid_t family, echo;

	CHECK_EQ(dup2(filled_file(PAGE, 0), STDIN_FILENO), STDIN_FILENO);
	change = map_change();
	family = spawn("change_heavy_turns");
	CHECK(!pipe(there) && !pipe(back));
	FORK(echo) {
		for (close(there[1]); read(there[0], &(char){ 0 }, 1) == 1;)
			tell(back);
	}
	while (!waitpid(family, &status, WNOHANG)) {
		tell(there);
		hear(back);
		CHECK_EQ(munmap(map_filled(PAGE, 1), PAGE), 0);
		calls[*change]++;
	}
	CHECK(!status && !close(there[1]) && !reap(echo));
	for (int turn = 1; turn < HEAVY_TURNS; turn++)
		busy_changes += calls[turn] >= 10;
	printf("%d\n", 100 * busy_changes / HEAVY_TURNS);
}
