// SPDX-License-Identifier: GPL-2.0
/*
 * Seals and sends requests, and receives and opens answers. Each datagram has a key of its own,
 * from a random salt, so that several servers can answer without agreeing on nonces.
 */
#include <crypto/blake2s.h>
#include <crypto/chacha20poly1305.h>
#include <linux/random.h>
#include <net/ipv6.h>

#include "datagram.h"

#define REQUEST_MAGIC "rkt-io?1"
#define ANSWER_MAGIC "rkt-io!1"

struct datagram {
	struct header {
		char magic[8];
		u8 session[sizeof_field(struct anchor_session, name)];
		u8 salt[16];
	} header;
	u8 sealed[sizeof(struct anchor_message) + CHACHA20POLY1305_AUTHTAG_SIZE];
};

static_assert(sizeof(struct datagram) == 512);

static void derive_key(u8 key[CHACHA20POLY1305_KEY_SIZE], const struct anchor_session *session,
		       const struct header *header)
{
	blake2s(key, (const u8 *)header, session->key, CHACHA20POLY1305_KEY_SIZE, sizeof(*header),
		sizeof(session->key));
}

void datagram_send(struct socket *socket, const struct anchor_session *session,
		   const struct launch_endpoint *server, const struct anchor_message *request)
{
	struct sockaddr_in6 to = { .sin6_family = AF_INET6, .sin6_port = htons(server->port) };
	struct msghdr envelope = { .msg_name = &to,
				   .msg_namelen = sizeof(to),
				   .msg_flags = MSG_DONTWAIT };
	struct datagram datagram;
	struct kvec bytes = { &datagram, sizeof(datagram) };
	u8 key[CHACHA20POLY1305_KEY_SIZE];

	memcpy(&to.sin6_addr, server->address.bytes, sizeof(to.sin6_addr));
	if (server->address.version == 4)
		ipv6_addr_set_v4mapped(to.sin6_addr.s6_addr32[0], &to.sin6_addr);
	memcpy(datagram.header.magic, REQUEST_MAGIC, sizeof(datagram.header.magic));
	memcpy(datagram.header.session, session->name, sizeof(session->name));
	get_random_bytes(datagram.header.salt, sizeof(datagram.header.salt));
	derive_key(key, session, &datagram.header);
	chacha20poly1305_encrypt(datagram.sealed, (const u8 *)request, sizeof(*request), NULL, 0, 0,
				 key);
	memzero_explicit(key, sizeof(key));
	kernel_sendmsg(socket, &envelope, &bytes, 1, sizeof(datagram));
}

int datagram_receive(struct socket *socket, const struct anchor_session *session,
		     struct anchor_message *answer)
{
	struct datagram untrusted;
	struct kvec bytes = { &untrusted, sizeof(untrusted) };
	struct msghdr envelope = {};
	int size = kernel_recvmsg(socket, &envelope, &bytes, 1, sizeof(untrusted),
				  MSG_DONTWAIT | MSG_TRUNC);
	u8 key[CHACHA20POLY1305_KEY_SIZE];
	bool is_authentic;

	if (size < 0)
		return -EAGAIN;
	/* The magic tells an answer from our own request, which the host could send back. */
	if (size != sizeof(untrusted) ||
	    memcmp(untrusted.header.magic, ANSWER_MAGIC, sizeof(untrusted.header.magic)))
		return -EBADMSG;
	derive_key(key, session, &untrusted.header);
	is_authentic = chacha20poly1305_decrypt((u8 *)answer, untrusted.sealed,
						sizeof(untrusted.sealed), NULL, 0, 0, key);
	memzero_explicit(key, sizeof(key));
	return is_authentic ? 0 : -EBADMSG;
}
