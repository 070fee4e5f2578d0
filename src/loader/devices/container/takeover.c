// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the TAP, and forks the keeper: a process that only waits for the loader to end, in whatever
 * way, and then gives the interface back. It alone keeps the capability for that.
 */
#include "loader/devices/container/takeover.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/capability.h>

#include "host/report.h"
#include "loader/devices/container/rtnetlink.h"
#include "loader/devices/container/steering.h"
#include "loader/devices/tap.h"

#define FLAG "--net container: "
/* One run at a time can have it open, so it is also the lock on the interface. */
#define TAP_NAME "rkt-io"
/* A TAP drops what its queue cannot hold, and a burst of many connections needs room. */
#define QUEUE_LENGTH 16384

static int tap_fd, keeper_link;
static pid_t keeper;

/* A user other than root gets it from the program's file, as permitted but not effective. */
static bool set_net_admin(bool is_wanted)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets))
		return false;
	if (is_wanted) {
		sets->effective |= CAP_TO_MASK(CAP_NET_ADMIN);
	} else {
		sets->effective &= ~CAP_TO_MASK(CAP_NET_ADMIN);
		sets->permitted &= ~CAP_TO_MASK(CAP_NET_ADMIN);
	}
	return !syscall(SYS_capset, &header, sets);
}

void takeover_prepare(const struct container_interface *interface)
{
	if (!set_net_admin(true))
		report_fail(FLAG "it needs the capability NET_ADMIN; add that to the container");
	tap_fd = tap_create(TAP_NAME);
	if (tap_fd < 0 && errno == EBUSY)
		report_fail(FLAG "another run has taken %s", interface->name);
	if (tap_fd < 0)
		report_fail(
			FLAG
			"cannot make a TAP: %m; give the container /dev/net/tun, and NET_ADMIN over its network");
	steering_undo(interface->index);
}

static void __attribute__((noreturn)) keep(const struct container_interface *interface, int link)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "rkt-io-keeper");
	dup2(link, STDIN_FILENO);
	dup2(tap_fd, STDOUT_FILENO);
	closefrom(STDERR_FILENO);
	(void)!read(STDIN_FILENO, &(char){ 0 }, 1);
	steering_undo(interface->index);
	_exit(0);
}

static void give_back(void)
{
	shutdown(keeper_link, SHUT_WR);
	while (waitpid(keeper, NULL, 0) < 0 && errno == EINTR)
		;
}

static void start_keeper(const struct container_interface *interface)
{
	int link[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) || (keeper = fork()) < 0)
		report_fail(FLAG "cannot start a process: %m");
	if (!keeper)
		keep(interface, link[1]);
	close(link[1]);
	keeper_link = link[0];
	report_at_end(give_back);
}

static bool bring_up(unsigned int tap, unsigned int mtu)
{
	struct ifinfomsg link = { .ifi_index = tap };
	struct nlmsghdr *request = rtnetlink_begin(RTM_NEWLINK, 0, &link, sizeof(link));
	struct nlattr *families = mnl_attr_nest_start(request, IFLA_AF_SPEC);
	struct nlattr *six = mnl_attr_nest_start(request, AF_INET6);

	/* Without an address, the host's kernel says nothing on it. One without IPv6 refuses. */
	mnl_attr_put_u8(request, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(request, six);
	mnl_attr_nest_end(request, families);
	rtnetlink_submit(request, NULL, NULL);

	link.ifi_flags = link.ifi_change = IFF_UP;
	request = rtnetlink_begin(RTM_NEWLINK, 0, &link, sizeof(link));
	mnl_attr_put_u32(request, IFLA_MTU, mtu);
	mnl_attr_put_u32(request, IFLA_TXQLEN, QUEUE_LENGTH);
	return !rtnetlink_submit(request, NULL, NULL);
}

struct net_backend *takeover_start(const struct container_interface *interface, uint16_t kept_port)
{
	unsigned int tap = if_nametoindex(TAP_NAME);

	start_keeper(interface);
	if (!bring_up(tap, interface->mtu))
		report_fail(FLAG "cannot bring up the TAP: %m");
	if (!steering_join(interface->index, tap, kept_port))
		report_fail(
			FLAG
			"cannot lead %s to a TAP: %m; the host needs the modules sch_ingress, cls_u32 and act_mirred",
			interface->name);
	if (!set_net_admin(false))
		report_fail(FLAG "cannot give up NET_ADMIN: %m");
	return tap_adopt(tap_fd, interface->mtu, interface->mac);
}
