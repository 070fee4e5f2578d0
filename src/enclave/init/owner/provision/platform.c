// SPDX-License-Identifier: GPL-2.0
/* Gets quotes and sockets from the enclave's kernel. */
#include "enclave/init/owner/provision/platform.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "enclave/init/owner/provision/frames.h"

_Static_assert(sizeof(PROVISION_REPORT_LABEL) - 1 == HALF_REPORT_DATA &&
		       sizeof(SERVICE_REPORT_LABEL) - 1 == HALF_REPORT_DATA &&
		       PROVISION_KEY_SIZE == HALF_REPORT_DATA,
	       "a label and a key fill REPORTDATA");

void obtain_quote(struct control_quote *quote, const void *first, const void *second)
{
	memcpy(mempcpy(quote->data, first, HALF_REPORT_DATA), second, HALF_REPORT_DATA);
	if (ioctl(PROVISION_CONTROL_FD, CONTROL_QUOTE, quote))
		give_up("the host gave no quote");
}

void tell_host(enum notice notice)
{
	ioctl(PROVISION_CONTROL_FD, CONTROL_NOTICE, (unsigned long)notice);
}

void guard_secrets(void)
{
	if (ioctl(PROVISION_CONTROL_FD, CONTROL_GUARD_SECRETS))
		give_up("cannot silence the kernel: %m");
}

int bound_socket(unsigned int port)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	int fd = socket(AF_INET6, SOCK_STREAM, 0), off = 0, on = 1;

	if (fd < 0 || setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)))
		give_up("cannot use port %u: %m", port);
	return fd;
}
