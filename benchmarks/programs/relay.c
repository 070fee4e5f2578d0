// SPDX-License-Identifier: GPL-2.0
/*
 * `relay TAP TAP` passes packets between the two, with the offloads and the one thread that the
 * software card has. Native Linux behind it pays for a TAP as an enclave does.
 */
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/ioctl.h>

#include "check.h"

#define BUDGET 16

static int open_tap(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	CHECK_EQ(ioctl(fd, TUNSETIFF, &request), 0);
	CHECK_EQ(ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6), 0);
	return fd;
}

static bool pass_on(int from, int to)
{
	static char packet[1 << 17];
	int count;

	for (count = 0; count < BUDGET; count++) {
		ssize_t size = read(from, packet, sizeof(packet));

		if (size < 0) {
			CHECK_EQ(errno, EAGAIN);
			break;
		}
		/* A TAP that is down refuses it. */
		CHECK(write(to, packet, size) == size || errno == EIO);
	}
	return count;
}

int main(int argc, char **argv)
{
	struct pollfd taps[2];

	CHECK_EQ(argc, 3);
	for (int i = 0; i < 2; i++)
		taps[i] = (struct pollfd){ .fd = open_tap(argv[1 + i]), .events = POLLIN };
	puts("ready");
	fflush(stdout);
	for (;;) {
		if (!(pass_on(taps[0].fd, taps[1].fd) | pass_on(taps[1].fd, taps[0].fd)))
			poll(taps, 2, -1);
	}
}
