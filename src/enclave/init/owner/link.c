// SPDX-License-Identifier: GPL-2.0
/* Runs the helper that talks to the owner or the key service, and exchanges frames with it. */
#include "enclave/init/owner/link.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/init/helper.h"
#include "enclave/init/network/confinement.h"
#include "enclave/init/supervise.h"
#include "enclave/policy.h"

#define HELPER_FOLDER "/provision"

static struct helper helper;
static int helper_fd;
static struct launch_port port;
static bool owes_verdict;

void link_open(const struct helper_orders *orders)
{
	static const char *const arguments[] = { HELPER_FOLDER "/provision", NULL };
	int link[2];

	port = (struct launch_port){ orders->owner.port, IPPROTO_TCP };
	confinement_admit(port);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) ||
	    write(link[0], orders, sizeof(*orders)) < 0)
		fail("cannot wait for the owner: %m");
	if (helper_start(&helper, arguments, link[1], PROVISION_CONTROL_FD))
		fail("cannot start the helper that waits for the owner: %m");
	close(link[1]);
	helper_fd = link[0];
}

/* If the helper has died, the next read shows it. */
void link_send_frame(const void *bytes, size_t size)
{
	if (send(helper_fd, &(uint32_t){ size }, sizeof(uint32_t), MSG_NOSIGNAL) > 0 && size)
		send(helper_fd, bytes, size, MSG_NOSIGNAL);
}

void link_receive(void *bytes, size_t size)
{
	struct pollfd fds[] = {
		{ .fd = helper_fd, .events = POLLIN },
		{ .fd = control_fd, .events = POLLIN },
	};
	const char *complaint;

	if (!size)
		return;
	while (poll(fds, 2, -1) < 0 || !fds[0].revents)
		supervise_catch_up(-1);
	if (recv(helper_fd, bytes, size, MSG_WAITALL) == (ssize_t)size)
		return;
	complaint = helper_complaint(&helper);
	if (!*complaint)
		fail("the helper that waits for the owner has died");
	fail("cannot wait for the owner: %s", complaint);
}

struct records link_receive_frame(void)
{
	struct records frame;
	uint32_t size;

	link_receive(&size, sizeof(size));
	frame = (struct records){ malloc(size), size };
	if (!frame.bytes)
		fail("cannot take the owner's secrets: %m");
	link_receive(frame.bytes, frame.size);
	return frame;
}

void link_owe_verdict(bool is_owed)
{
	owes_verdict = is_owed;
	/* The doorman uses its libraries. */
	if (!enclave_has_door())
		remove_files(HELPER_FOLDER);
}

void link_conclude(const char *failure)
{
	if (!owes_verdict)
		return;
	owes_verdict = false;
	link_send_frame(failure, failure ? strnlen(failure, LAUNCH_MESSAGE_SIZE) : 0);
	waitpid(helper.pid, NULL, 0);
	close(helper_fd);
	close(helper.complaint_fd);
	confinement_withdraw(port);
}
