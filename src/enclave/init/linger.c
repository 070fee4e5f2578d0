// SPDX-License-Identifier: GPL-2.0
/* Lets what the program wrote to its sockets leave, before the kernel ends with the run. */
#include "enclave/init/linger.h"

#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include <linux/rtnetlink.h>

#include "enclave/init/wireguard.h"

#define NEIGHBOUR_PATIENCE_MS 200
#define TCP_PATIENCE_MS 2000
#define TCP_LIMIT_MS 10000

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* In bytes, and one for each FIN. */
static unsigned long unacknowledged_in(const char *path)
{
	FILE *table = fopen(path, "re");
	unsigned long total = 0, size;
	unsigned int state;
	char line[256];

	if (!table)
		return 0;
	while (fgets(line, sizeof(line), table)) {
		if (sscanf(line, "%*s %*s %*s %x %lx:", &state, &size) == 2 && state != TCP_LISTEN)
			total += size;
	}
	fclose(table);
	return total;
}

static void await_acknowledgements(void)
{
	long start = now_ms(), last_progress = start;
	unsigned long least = ~0UL;

	while (now_ms() - last_progress < TCP_PATIENCE_MS && now_ms() - start < TCP_LIMIT_MS) {
		unsigned long left =
			unacknowledged_in("/proc/net/tcp") + unacknowledged_in("/proc/net/tcp6");

		if (!left)
			return;
		if (left < least) {
			least = left;
			last_progress = now_ms();
		}
		usleep(1000);
	}
}

/* Packets wait at a neighbour until its address is known. */
static bool is_resolving_a_neighbour(void)
{
	struct {
		struct nlmsghdr header;
		struct ndmsg body;
	} request = { .header = { .nlmsg_len = sizeof(request),
				  .nlmsg_type = RTM_GETNEIGH,
				  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP } };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	bool resolving = false;
	struct nlmsghdr answers[512];
	ssize_t size;

	send(fd, &request, sizeof(request), 0);
	/* Each read makes the kernel queue the next part, so none has to wait. */
	while ((size = recv(fd, answers, sizeof(answers), MSG_DONTWAIT)) > 0) {
		for (struct nlmsghdr *next = answers; NLMSG_OK(next, size);
		     next = NLMSG_NEXT(next, size)) {
			const struct ndmsg *neighbour = NLMSG_DATA(next);

			if (next->nlmsg_type == RTM_NEWNEIGH &&
			    neighbour->ndm_state & NUD_INCOMPLETE)
				resolving = true;
		}
	}
	close(fd);
	return resolving;
}

void linger(void)
{
	struct ifreq card = { .ifr_name = "eth0" };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (!ioctl(fd, SIOCGIFFLAGS, &card)) {
		long start = now_ms();

		while (is_resolving_a_neighbour() && now_ms() - start < NEIGHBOUR_PATIENCE_MS)
			usleep(1000);
		wireguard_linger();
		await_acknowledgements();
		/* The driver waits for the card to send what is in its ring. */
		card.ifr_flags &= ~IFF_UP;
		ioctl(fd, SIOCSIFFLAGS, &card);
	}
	close(fd);
}
