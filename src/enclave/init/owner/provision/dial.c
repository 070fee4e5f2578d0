// SPDX-License-Identifier: GPL-2.0
/*
 * Carries a start to the key service, and tries its servers in turn until one has seen it through.
 * init hears each answer once, however often the conversation begins again: the service takes a
 * claim that is repeated as the same one.
 */
#include <netinet/in.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "enclave/init/owner/provision/attested.h"
#include "enclave/init/owner/provision/frames.h"
#include "enclave/init/owner/provision/platform.h"
#include "enclave/init/owner/provision/roles.h"

/* Each wait has its limit. The service may have to fetch collateral before it answers. */
#define CONNECT_SECONDS 3
#define HANDSHAKE_SECONDS 5
#define ANSWER_SECONDS 30
#define FAREWELL_SECONDS 2
#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 2000

static struct control_quote quote;
static struct frame *instance, *drive_sizes, *claim;
static struct attested attested;

static void set_patience(int peer, int seconds)
{
	struct timeval limit = { .tv_sec = seconds };

	setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

static bool connect_to(int peer, const struct launch_endpoint *server)
{
	struct sockaddr_in6 to = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(server->port),
		.sin6_addr.s6_addr = { [10] = 0xff, 0xff },
	};
	size_t size = server->address.version == 4 ? 4 : 16;

	memcpy(to.sin6_addr.s6_addr + sizeof(to.sin6_addr) - size, server->address.bytes, size);
	set_patience(peer, CONNECT_SECONDS);
	return !connect(peer, (struct sockaddr *)&to, sizeof(to));
}

/* NULL if the session fails. A refusal goes to init, and ends the helper. */
static struct frame *await_answer(SSL *session)
{
	uint32_t reason;

	for (;;) {
		if (!session_receive(session, &reason, sizeof(reason)))
			return NULL;
		if (reason != SERVICE_LEASE_HELD)
			break;
		tell_host(NOTICE_LEASE_HELD);
	}
	if (!reason)
		return frame_from_session(session, SERVICE_MAX_ANSWER);
	reset_connection(SSL_get_fd(session));
	tell_init(&reason, sizeof(reason));
	exit(EXIT_SUCCESS);
}

static void pass_answer(const struct frame *answer)
{
	tell_init(&(uint32_t){ 0 }, sizeof(uint32_t));
	frame_to_init(answer);
}

static void conclude(SSL *session, const struct frame *verdict)
{
	set_patience(SSL_get_fd(session), FAREWELL_SECONDS);
	close_session(session, SSL_get_fd(session), verdict);
}

/* Returns whether the conversation came to its end. */
static bool converse(SSL *session, uint32_t server)
{
	static const struct frame nothing;
	bool has_asked =
		frame_to_session(session, instance) && frame_to_session(session, drive_sizes);
	struct frame *answer = has_asked ? await_answer(session) : NULL;

	if (!answer)
		return false;
	if (!claim)
		pass_answer(answer);
	frame_free(answer);
	if (!claim) {
		struct frame *verdict = frame_from_init();

		if (verdict->size) {
			conclude(session, verdict);
			return true;
		}
		claim = frame_from_init();
	}
	if (!frame_to_session(session, &nothing) || !frame_to_session(session, claim) ||
	    !frame_to_session(session, attested.der ?: &nothing))
		return false;
	answer = await_answer(session);
	if (!answer)
		return false;
	pass_answer(answer);
	frame_free(answer);
	tell_init(&server, sizeof(server));
	if (attested.der) {
		frame_to_init(attested.key);
		frame_to_init(attested.pem);
		frame_free(attested.key);
	}
	conclude(session, frame_from_init());
	return true;
}

/* Returns what went wrong, or 0. */
static enum notice try_server(const struct helper_orders *orders, SSL_CTX *tls, uint32_t server)
{
	int peer = bound_socket(orders->owner.port);
	enum notice problem = NOTICE_UNREACHABLE;
	SSL *session = SSL_new(tls);

	if (!session)
		give_up("out of memory");
	if (connect_to(peer, &orders->servers[server])) {
		problem = NOTICE_INTERRUPTED;
		set_patience(peer, HANDSHAKE_SECONDS);
		if (open_session(session, peer, SERVICE_GREETING, &quote)) {
			set_patience(peer, ANSWER_SECONDS);
			problem = converse(session, server) ? 0 : problem;
		} else if (SSL_get_verify_result(session) == X509_V_ERR_CERT_REJECTED) {
			problem = NOTICE_NOT_THE_OWNER;
		}
	}
	if (problem)
		reset_connection(peer);
	SSL_free(session);
	ERR_clear_error();
	return problem;
}

void dial_service(const struct helper_orders *orders, SSL_CTX *tls, const struct wireguard_key *key)
{
	/* The key is random, so enclaves spread over the servers, and do not retry in step. */
	unsigned int first = key->public[0], jitter = key->public[1];

	instance = frame_from_init();
	drive_sizes = frame_from_init();
	obtain_quote(&quote, SERVICE_REPORT_LABEL, key->public);
	if (orders->tls_name_count)
		attested_make(&attested, orders->tls_name_count);
	guard_secrets();

	for (unsigned int ms = FIRST_PAUSE_MS;; ms = MIN(2 * ms, LONGEST_PAUSE_MS)) {
		enum notice told = NOTICE_UNREACHABLE;

		for (unsigned int i = 0; i < orders->server_count; i++) {
			enum notice problem =
				try_server(orders, tls, (first + i) % orders->server_count);

			if (!problem)
				return;
			told = problem == NOTICE_UNREACHABLE ? told : problem;
		}
		tell_host(told);
		usleep(ms * (1000 - jitter));
	}
}
