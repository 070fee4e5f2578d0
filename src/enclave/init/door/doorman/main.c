// SPDX-License-Identifier: GPL-2.0
/*
 * doorman: proves the enclave to one client, and the client's key to itself. Only then does it
 * start the agent, whose bytes it carries through TLS.
 */
#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave/init/door/protocol.h"
#include "enclave/init/owner/provision/platform.h"
#include "enclave/init/owner/provision/tls.h"

/* The client may have to fetch collateral, before it shakes hands. */
#define HANDSHAKE_SECONDS 60
/* For the agent's last bytes, once the program has ended. */
#define FAREWELL_MS 1000
#define LINE DOOR_CONNECTION_FD

_Static_assert(DOOR_CONTROL_FD == PROVISION_CONTROL_FD, "obtain_quote() uses it");
_Static_assert(sizeof(DOORMAN_REPORT_LABEL) - 1 == HALF_REPORT_DATA, "it fills half");

struct passage {
	char bytes[64 << 10];
	size_t start, end;
};

/* What the line must become before a call that has returned this is repeated. 0 for a failure. */
static short awaited_by(SSL *session, int result)
{
	int error = SSL_get_error(session, result);

	return error == SSL_ERROR_WANT_READ ? POLLIN : error == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
}

/* An empty ring takes all of it. */
static bool greet(const struct wireguard_key *key)
{
	static struct control_quote quote;

	obtain_quote(&quote, DOORMAN_REPORT_LABEL, key->public);
	return write(LINE, DOORMAN_GREETING, strlen(DOORMAN_GREETING)) > 0 &&
	       write(LINE, &quote.size, sizeof(quote.size)) > 0 &&
	       write(LINE, quote.bytes, quote.size) == quote.size;
}

static bool shake_hands(SSL *session)
{
	struct pollfd fds[] = { { .fd = LINE }, { .fd = DOOR_CLOSING_FD, .events = POLLIN } };
	int result;

	while ((result = SSL_accept(session)) != 1) {
		fds[0].events = awaited_by(session, result);
		if (!fds[0].events || poll(fds, 2, -1) < 0 || fds[1].revents)
			return false;
	}
	return true;
}

static SSL *admit(void)
{
	static struct door_orders orders;
	struct wireguard_key key;
	SSL *session;
	SSL_CTX *tls;

	if (pread(DOOR_ORDERS_FD, &orders, sizeof(orders), 0) != sizeof(orders) ||
	    !(tls = tls_server_new(*orders.keys, orders.key_count, &key)))
		return NULL;
	explicit_bzero(key.private, sizeof(key.private));
	session = SSL_new(tls);
	if (!session || !SSL_set_fd(session, LINE) || !greet(&key) || !shake_hands(session))
		return NULL;
	SSL_set_mode(session, SSL_MODE_ENABLE_PARTIAL_WRITE);
	SSL_set_read_ahead(session, 1);
	return session;
}

/* Returns our end of its connection, or -1. */
static int start_agent(void)
{
	posix_spawn_file_actions_t actions;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) ||
	    posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_adddup2(&actions, pair[1], DOOR_CONNECTION_FD) ||
	    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, DOOR_CONTROL_FD) ||
	    posix_spawn(&(pid_t){ 0 }, AGENT_PATH, &actions, NULL, (char *[]){ AGENT_PATH, NULL },
			(char *[]){ NULL }))
		return -1;
	close(pair[1]);
	return pair[0];
}

/* These two move all that they can, add what they wait for, and return false at an end. */
static bool carry_in(SSL *session, struct pollfd *line, struct pollfd *agent)
{
	static struct passage in;

	for (;;) {
		int size;

		if (in.start == in.end) {
			size = SSL_read(session, in.bytes, sizeof(in.bytes));
			if (size <= 0) {
				line->events |= awaited_by(session, size);
				return awaited_by(session, size);
			}
			in.start = 0;
			in.end = size;
		}
		size = write(agent->fd, in.bytes + in.start, in.end - in.start);
		if (size < 0 && errno == EAGAIN) {
			agent->events |= POLLOUT;
			return true;
		}
		/* An agent that has ended may have left its last frames for us. */
		in.start = size < 0 ? in.end : in.start + size;
	}
}

static bool carry_out(SSL *session, struct pollfd *line, struct pollfd *agent)
{
	static struct passage out;

	for (;;) {
		int size;

		if (out.start == out.end) {
			size = read(agent->fd, out.bytes, sizeof(out.bytes));
			if (size <= 0) {
				agent->events |= POLLIN;
				return size && errno == EAGAIN;
			}
			out.start = 0;
			out.end = size;
		}
		size = SSL_write(session, out.bytes + out.start, out.end - out.start);
		if (size <= 0) {
			line->events |= awaited_by(session, size);
			return awaited_by(session, size);
		}
		out.start += size;
	}
}

static void carry(SSL *session, int agent)
{
	bool is_closing = false;

	for (;;) {
		struct pollfd fds[] = {
			{ .fd = LINE },
			{ .fd = agent },
			{ .fd = is_closing ? -1 : DOOR_CLOSING_FD, .events = POLLIN },
		};

		if (!carry_in(session, &fds[0], &fds[1]) || !carry_out(session, &fds[0], &fds[1]))
			return;
		for (int i = 0; i < 2; i++)
			fds[i].fd = fds[i].events ? fds[i].fd : -1;
		if (!poll(fds, 3, is_closing && fds[0].events & POLLOUT ? FAREWELL_MS : -1))
			return;
		is_closing |= fds[2].revents != 0;
	}
}

int main(void)
{
	sigset_t all;
	SSL *session;
	int agent;

	sigfillset(&all);
	sigdelset(&all, SIGALRM);
	sigprocmask(SIG_SETMASK, &all, NULL);
	alarm(HANDSHAKE_SECONDS);
	session = admit();
	alarm(0);
	if (!session || (agent = start_agent()) < 0)
		return EXIT_FAILURE;
	/* The attached disks' writes pass through here. */
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	carry(session, agent);
	close(agent);
	/* The line stays taken until the agent has tidied up. */
	wait(NULL);
	return EXIT_SUCCESS;
}
