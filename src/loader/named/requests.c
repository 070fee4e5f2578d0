// SPDX-License-Identifier: GPL-2.0
/* Accepts the clients of a named run, and hands each to the server of its request. */
#include "loader/named/requests.h"

#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "abi/list.h"
#include "host/buffer.h"
#include "host/report.h"
#include "host/thread.h"

#define MOST_CLIENTS 64
#define MAX_LINE_SIZE (PATH_MAX + 64)
#define LINE_SECONDS 10
#define PAUSE_US 100000

struct request {
	const char *word;
	request_server *serve;
};

static struct request_list LIST_OF(struct request) requests;
static atomic_uint client_count;

void requests_add(const char *word, request_server *serve)
{
	list_append(&requests, &(struct request){ word, serve }, sizeof(struct request));
}

bool request_accept(int client)
{
	return dprintf(client, "ok\n") > 0;
}

void request_refuse(int client, const char *format, ...)
{
	char cause[MAX_LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	for (char *newline = cause; (newline = strchr(newline, '\n'));)
		*newline = ' ';
	dprintf(client, "error %s\n", cause);
}

bool request_is_abandoned(int client, int ms)
{
	return poll(&(struct pollfd){ .fd = client }, 1, ms) > 0;
}

/* Takes no byte beyond it. */
static bool read_line(int client, char line[MAX_LINE_SIZE])
{
	struct pollfd readable = { .fd = client, .events = POLLIN };

	for (size_t size = 0; size < MAX_LINE_SIZE; size++) {
		if (poll(&readable, 1, LINE_SECONDS * 1000) < 1 || read(client, line + size, 1) < 1)
			return false;
		if (line[size] == '\n') {
			line[size] = '\0';
			return true;
		}
	}
	request_refuse(client, "the request is too long");
	return false;
}

static void dispatch(int client, char *line)
{
	const char *word = strsep(&line, " ");

	for (size_t i = 0; i < requests.count; i++) {
		if (!strcmp(word, requests.items[i].word)) {
			requests.items[i].serve(client, line ?: "");
			return;
		}
	}
	request_refuse(client, "its rkt-io-run does not know the request %.40s", word);
}

static void *serve_client(void *argument)
{
	int client = (intptr_t)argument;
	char line[MAX_LINE_SIZE];

	if (read_line(client, line))
		dispatch(client, line);
	close(client);
	client_count--;
	return NULL;
}

/* The folder keeps others out already, unless its mode is changed. */
static bool is_our_user(int client)
{
	struct ucred peer;

	return !getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	       (peer.uid == geteuid() || !peer.uid);
}

static void *accept_clients(void *listener)
{
	for (;;) {
		int client = accept4((intptr_t)listener, NULL, NULL, SOCK_CLOEXEC);

		if (client < 0) {
			usleep(PAUSE_US);
			continue;
		}
		if (client_count++ >= MOST_CLIENTS)
			request_refuse(client, "it has %d clients already", MOST_CLIENTS);
		else if (!is_our_user(client))
			request_refuse(client, "it belongs to another user");
		else if (!thread_start(NULL, NULL, serve_client, (void *)(intptr_t)client))
			continue;
		close(client);
		client_count--;
	}
	return NULL;
}

void requests_start(int listener)
{
	int error = thread_start(NULL, NULL, accept_clients, (void *)(intptr_t)listener);

	if (error)
		report_fail("cannot start a thread for --name: %s", strerror(error));
}
