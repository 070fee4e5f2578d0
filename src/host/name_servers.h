/* SPDX-License-Identifier: GPL-2.0 */
/* The host's name servers, as res_ninit() found them. */
#ifndef HOST_NAME_SERVERS_H
#define HOST_NAME_SERVERS_H

#include <resolv.h>

/* For an index below `nscount`. glibc has the IPv6 addresses in a second list. */
static inline const struct sockaddr *name_server_at(const struct __res_state *resolver, int index)
{
	const struct sockaddr_in *four = &resolver->nsaddr_list[index];
	const struct sockaddr_in6 *six = resolver->_u._ext.nsaddrs[index];

	return four->sin_family == AF_INET || !six ? (const struct sockaddr *)four :
						     (const struct sockaddr *)six;
}

#endif
