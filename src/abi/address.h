/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares and prints the IP addresses of abi/launch.h, in one way for the loader, the setuid
 * helpers and init. It needs a C library, so the kernel cannot include it.
 */
#ifndef ABI_ADDRESS_H
#define ABI_ADDRESS_H

#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

#include "abi/launch.h"

static inline int address_family(const struct launch_address *address)
{
	return address->version == 4 ? AF_INET : AF_INET6;
}

static inline size_t address_size(const struct launch_address *address)
{
	return address->version == 4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

/* That one address, so with the longest prefix. */
static inline struct launch_address address_from_bytes(unsigned int version, const void *bytes)
{
	struct launch_address address = { .version = version };

	address.prefix = 8 * address_size(&address);
	memcpy(address.bytes, bytes, address_size(&address));
	return address;
}

/* Ignores the prefix lengths. */
static inline bool address_equal(const struct launch_address *one,
				 const struct launch_address *other)
{
	return one->version == other->version &&
	       !memcmp(one->bytes, other->bytes, address_size(one));
}

static inline bool address_is_in(const struct launch_address *address,
				 const struct launch_address *network)
{
	unsigned int whole = network->prefix / 8, rest = network->prefix % 8;

	return address->version == network->version &&
	       !memcmp(address->bytes, network->bytes, whole) &&
	       (!rest || !((address->bytes[whole] ^ network->bytes[whole]) >> (8 - rest)));
}

/* In 127.0.0.0/8. */
static inline bool address_is_loopback4(const struct launch_address *address)
{
	return address->version == 4 && address->bytes[0] == IN_LOOPBACKNET;
}

union socket_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

static inline struct launch_address address_from_socket(const struct sockaddr *from)
{
	if (from->sa_family == AF_INET6)
		return address_from_bytes(6, &((const struct sockaddr_in6 *)from)->sin6_addr);
	return address_from_bytes(4, &((const struct sockaddr_in *)from)->sin_addr);
}

/* Returns the size of the part that it has filled in. */
static inline socklen_t address_to_socket(union socket_address *to,
					  const struct launch_address *address, __u16 port)
{
	memset(to, 0, sizeof(*to));
	if (address->version == 4) {
		to->four.sin_family = AF_INET;
		to->four.sin_port = htons(port);
		memcpy(&to->four.sin_addr, address->bytes, sizeof(to->four.sin_addr));
		return sizeof(to->four);
	}
	to->six.sin6_family = AF_INET6;
	to->six.sin6_port = htons(port);
	memcpy(&to->six.sin6_addr, address->bytes, sizeof(to->six.sin6_addr));
	return sizeof(to->six);
}

static inline const char *address_print(const struct launch_address *address,
					char text[INET6_ADDRSTRLEN])
{
	return inet_ntop(address_family(address), address->bytes, text, INET6_ADDRSTRLEN);
}

/* Without the prefix length. The text lasts to the end of the caller's block. */
#define address_text(address) address_print(address, (char[INET6_ADDRSTRLEN]){ 0 })

#endif
