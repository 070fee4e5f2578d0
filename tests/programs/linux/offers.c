// SPDX-License-Identifier: GPL-2.0
/* What programs probe for: user namespaces, NUMA, kcmp, key rings and leases. */
#include <arpa/inet.h>
#include <linux/kcmp.h>
#include <linux/keyctl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "../cases.h"

#define NOBODY 65534
/* Past the last system call of Linux 6.12. */
#define CALL_COUNT 463

static void write_text(const char *path, const char *format, int number)
{
	int fd = open(path, O_WRONLY);

	CHECK(dprintf(fd, format, number) > 0);
	close(fd);
}

/* As bubblewrap does. */
CASE(sandbox_in_a_user_namespace)
{
	int uid = geteuid(), gid = getegid();
	pid_t child;

	CHECK(!mkdir("sandbox", 0755) || errno == EEXIST);
	CHECK_EQ(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID), 0);
	write_text("/proc/self/setgroups", "deny", 0);
	write_text("/proc/self/uid_map", "7 %d 1", uid);
	write_text("/proc/self/gid_map", "8 %d 1", gid);
	FORK(child) {
		CHECK_EQ(mount("tmpfs", "sandbox", "tmpfs", 0, NULL), 0);
		CHECK_EQ(chdir("sandbox"), 0);
		SHOW(syscall(SYS_pivot_root, ".", "."));
		SHOW(umount2(".", MNT_DETACH));
		SHOW(access("/proc", F_OK));
		printf("process %d of %d:%d\n", getpid(), getuid(), getgid());
	}
	CHECK_EQ(reap(child), 0);
}

static void show_policy(void *address, int flags)
{
	unsigned long nodes[2] = { -1, -1 };
	int mode = -1;

	SHOW(syscall(SYS_get_mempolicy, &mode, nodes, 129, address, flags));
	printf("%#x %lx %lx\n", mode, nodes[0] & 1, nodes[1]);
}

CASE(memory_policies_of_tasks)
{
	static const int modes[] = { MPOL_BIND,
				     MPOL_PREFERRED,
				     MPOL_LOCAL,
				     MPOL_DEFAULT,
				     MPOL_BIND | MPOL_F_STATIC_NODES | MPOL_F_RELATIVE_NODES,
				     99,
				     MPOL_INTERLEAVE | MPOL_F_STATIC_NODES };
	unsigned long sets[][2] = { { 0, 0 }, { 0, 1UL << 63 }, { 1, 0 } };
	pid_t child;

	for (size_t i = 0; i < COUNT(modes); i++) {
		for (size_t j = 0; j < COUNT(sets); j++) {
			SHOW(syscall(SYS_set_mempolicy, modes[i], sets[j], 129));
			show_policy(NULL, 0);
		}
	}
	FORK(child)
		show_policy(NULL, 0);
	CHECK_EQ(reap(child), 0);
	show_policy(NULL, MPOL_F_NODE);
	show_policy(NULL, MPOL_F_MEMS_ALLOWED);
	show_policy(NULL, MPOL_F_MEMS_ALLOWED | MPOL_F_NODE);
	show_policy(sets, 0);
	show_policy(NULL, MPOL_F_ADDR);
	SHOW(syscall(SYS_set_mempolicy, MPOL_BIND, 8, 65));
	SHOW(syscall(SYS_set_mempolicy, MPOL_BIND, sets[2], 1 << 20));
}

CASE(memory_policies_of_pages)
{
	char *pages = map(3 * PAGE, PROT_READ | PROT_WRITE);
	void *asked[] = { pages + 1, pages + PAGE };
	int nodes[] = { 0, 0 }, status[] = { 1, 1 };
	unsigned long ours = 1;

	CHECK_EQ(munmap(pages + PAGE, PAGE), 0);
	SHOW(syscall(SYS_mbind, pages, PAGE, MPOL_BIND, &ours, 65, MPOL_MF_MOVE));
	SHOW(syscall(SYS_mbind, pages + 1, PAGE, MPOL_BIND, &ours, 65, 0));
	SHOW(syscall(SYS_mbind, pages, 3 * PAGE, MPOL_BIND, &ours, 65, 0));
	SHOW(syscall(SYS_mbind, pages, PAGE, MPOL_BIND, &ours, 65, 1 << 20));
	*pages = 1;
	SHOW(syscall(SYS_get_mempolicy, status, NULL, 0, pages, MPOL_F_NODE | MPOL_F_ADDR));
	SHOW(*status);
	SHOW(syscall(SYS_move_pages, 0, 2, asked, NULL, status, 0));
	printf("%d %d\n", status[0], status[1]);
	SHOW(syscall(SYS_move_pages, 0, 1, asked, nodes, status, MPOL_MF_MOVE));
	*nodes = 1000;
	SHOW(syscall(SYS_move_pages, 0, 1, asked, nodes, status, MPOL_MF_MOVE));
	SHOW(syscall(SYS_move_pages, 1 << 30, 1, asked, NULL, status, 0));
	SHOW(syscall(SYS_migrate_pages, 0, 65, &ours, &ours));
	SHOW(syscall(SYS_mbind, pages, 3 * PAGE, MPOL_DEFAULT, NULL, 0, 0));
}

/* The cases from here on need what a host's kernel or its container may lack. */

HELPER(kcmp_tells_files_apart)
{
	int one = open("/dev/null", O_RDONLY), same = dup(one), other = open("/dev/null", O_RDONLY);

	CHECK_EQ(syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, one, same), 0);
	CHECK(syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, one, other) > 0);
}

HELPER(key_rings_hold_keys)
{
	long key = syscall(SYS_add_key, "user", "name", "value", 5, KEY_SPEC_SESSION_KEYRING);
	char value[8] = "";

	CHECK(key > 0);
	CHECK_EQ(syscall(SYS_request_key, "user", "name", NULL, 0), key);
	CHECK_EQ(syscall(SYS_keyctl, KEYCTL_READ, key, value, sizeof(value)), 5);
	CHECK(!strcmp(value, "value"));
	CHECK_ERRNO(syscall(SYS_request_key, "user", "other", "ask for it", 0), ENOENT);
	CHECK_EQ(syscall(SYS_keyctl, KEYCTL_REVOKE, key), 0);
	CHECK_ERRNO(syscall(SYS_keyctl, KEYCTL_READ, key, value, sizeof(value)), EKEYREVOKED);
}

HELPER(leases_break_in_time)
{
	int holder = open("leased", O_RDONLY | O_CREAT, 0600);
	long start = now(CLOCK_MONOTONIC);

	signal(SIGIO, SIG_IGN);
	write_text("/proc/sys/fs/lease-break-time", "%d", 1);
	CHECK_EQ(fcntl(holder, F_SETLEASE, F_RDLCK), 0);
	CHECK(open("leased", O_WRONLY) >= 0);
	CHECK(now(CLOCK_MONOTONIC) - start > 900 * MILLISECOND);
	CHECK(now(CLOCK_MONOTONIC) - start < CASE_SECONDS * 1000 * MILLISECOND);
}

HELPER(low_port_and_ping)
{
	struct sockaddr_in web = { .sin_family = AF_INET, .sin_port = htons(80) };

	CHECK(geteuid());
	SHOW(bind(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&web, sizeof(web)));
	CHECK(socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP) >= 0);
}

/* In a folder of the host, which has "text" in a file. */
HELPER(mappings_of_a_hosts_file)
{
	int fd = open("file", O_RDWR);
	char *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	char *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("file", O_RDONLY), 0);

	CHECK(copy != MAP_FAILED && view != MAP_FAILED);
	CHECK(!strcmp(copy, "text") && !strcmp(view, "text"));
	*copy = 'x';
	CHECK_ERRNO(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), EINVAL);
	CHECK_ERRNO(mprotect(view, PAGE, PROT_READ | PROT_WRITE), EACCES);
	CHECK_EQ(write(fd, "n", 1), 1);
	CHECK(!strcmp(view, "next"));
	CHECK(!strcmp(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0), "next"));
}

static bool refuses(long number, long word)
{
	return syscall(number, word, word, word, word, word, word) == -1 && errno == ENOSYS;
}

/* Prints the numbers of the calls that give ENOSYS whatever they are asked. Never run it natively.
 */
HELPER(calls_left_out)
{
	CHECK(!access("/proc/sys/dev/rkt_io", F_OK));
	for (long number = 0; number < CALL_COUNT; number++) {
		pid_t child;

		FORK(child) {
			/* Some wait for ever. */
			setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_sec = 1 }, NULL);
			if (setsid() < 0 || setuid(NOBODY))
				_exit(1);
			if (refuses(number, -1) && refuses(number, 0))
				_exit(ENOSYS);
		}
		if (reap(child) == ENOSYS)
			printf("%ld\n", number);
	}
}
