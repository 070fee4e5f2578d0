// SPDX-License-Identifier: GPL-2.0
/* rkt-io-xdp: gives one run AF_XDP sockets on an interface, for addresses that it may have. */
#include <unistd.h>

#include "allow.h"
#include "helper.h"
#include "xdp_request.h"

int main(int argc, char **argv)
{
	int fds[2 + HOST_XDP_MAX_QUEUES];
	static struct helper_reply reply;
	struct xdp_request request;
	struct xdp_grant grant;
	bool may_share_frames;

	helper_start("rkt-io-xdp", "install-setuid-xdp", STDERR_FILENO + 1);
	xdp_request_read(&request, argc, argv);
	allow_load();
	may_share_frames = allow_xdp(&request);

	/* Only bound sockets may leave: binding takes no privilege, and names any interface. */
	if (!xdp_create_sockets(&request, &grant) ||
	    !xdp_connect(&request, may_share_frames, &grant))
		refuse("%s", grant.problem);
	fds[0] = grant.memory;
	fds[1] = grant.link;
	memcpy(fds + 2, grant.sockets, request.queue_count * sizeof(*fds));
	send_reply(&reply, fds, 2 + request.queue_count);
	return 0;
}
