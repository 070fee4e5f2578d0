// SPDX-License-Identifier: GPL-2.0
/* Serves the enclave's quote to whoever connects, until the owner has delivered. */
#include <openssl/err.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "enclave/init/owner/provision/frames.h"
#include "enclave/init/owner/provision/platform.h"
#include "enclave/init/owner/provision/roles.h"

/* One client is served at a time, so none may take long. */
#define STRANGER_SECONDS 10
#define OWNER_SECONDS 120

static volatile int client = -1;
static struct control_quote quote;

static void hang_up(int signal)
{
	(void)signal;
	shutdown(client, SHUT_RDWR);
}

/* Returns the delivery, or NULL unless the client is the owner and sent all of it. */
static struct frame *serve(SSL *session)
{
	alarm(STRANGER_SECONDS);
	if (!open_session(session, client, PROVISION_GREETING, &quote))
		return NULL;
	alarm(OWNER_SECONDS);
	return frame_from_session(session, PROVISION_MAX_DELIVERY);
}

void listen_for_owner(const struct helper_orders *orders, SSL_CTX *tls, struct wireguard_key *key)
{
	struct frame *delivery = NULL, *verdict;
	SSL *session = NULL;
	int listener;

	signal(SIGALRM, hang_up);
	obtain_quote(&quote, PROVISION_REPORT_LABEL, key->public);
	listener = bound_socket(orders->owner.port);
	if (listen(listener, SOMAXCONN))
		give_up("cannot listen on port %u: %m", orders->owner.port);
	guard_secrets();
	tell_host(NOTICE_AWAITS_OWNER);

	while (!delivery) {
		SSL_free(session);
		close(client);
		client = -1;
		session = SSL_new(tls);
		if (!session)
			give_up("out of memory");
		client = accept(listener, NULL, NULL);
		delivery = client < 0 ? NULL : serve(session);
		alarm(0);
		ERR_clear_error();
	}
	close(listener);
	tell_init(key->private, sizeof(key->private));
	explicit_bzero(key, sizeof(*key));
	frame_to_init(delivery);
	frame_free(delivery);

	verdict = frame_from_init();
	alarm(STRANGER_SECONDS);
	close_session(session, client, verdict);
	SSL_free(session);
}
