// SPDX-License-Identifier: GPL-2.0
/*
 * Anybody in a cluster can connect, and a probe that is kept out gets the enclave killed. So one
 * thread waits for all requests, and a newcomer takes the place of whoever has waited longest.
 */
#include "loader/metrics/http.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/address.h"
#include "host/thread.h"

#define MOST_WAITING 64
#define MOST_ANSWERING 16
#define MAX_REQUEST_SIZE 8192
#define MAX_PATH_SIZE 64
#define PAUSE_US 100000
/* A run that was killed lets go of its port a moment later. */
#define BUSY_RETRIES 25
#define BUSY_RETRY_US 10000

struct request {
	int client;
	size_t size;
	char bytes[MAX_REQUEST_SIZE + 1];
};

static struct pollfd fds[MOST_WAITING + 1];
static struct request *waiting[MOST_WAITING];
static http_page *page_writer;
static sem_t answerers;

static void drop(struct request *request)
{
	if (request)
		close(request->client);
	free(request);
}

/* Every answer fits into the socket's buffer, so a client that does not read holds nobody up. */
static void *answer(void *argument)
{
	struct request *request = argument;
	char path[MAX_PATH_SIZE] = "", *body = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&body, &size);

	sscanf(request->bytes, "GET %63[^? \r\n]", path);
	if (file) {
		enum http_status status = page_writer(path, file);

		if (!fclose(file))
			dprintf(request->client,
				"HTTP/1.1 %d \r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
				"Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
				status, size, body);
	}
	free(body);
	drop(request);
	sem_post(&answerers);
	return NULL;
}

/* Returns whether the request is still to be waited for. */
static bool hear(struct request *request)
{
	ssize_t size = read(request->client, request->bytes + request->size,
			    MAX_REQUEST_SIZE - request->size);

	if (size <= 0) {
		drop(request);
		return false;
	}
	request->size += size;
	if (!strstr(request->bytes, "\n\r\n") && !strstr(request->bytes, "\n\n"))
		return true;
	while (sem_wait(&answerers))
		;
	if (thread_start(NULL, NULL, answer, request)) {
		drop(request);
		sem_post(&answerers);
	}
	return false;
}

static void admit(int listener)
{
	static unsigned int next;
	int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct request *request = client < 0 ? NULL : calloc(1, sizeof(*request));

	if (!request) {
		close(client);
		usleep(PAUSE_US);
		return;
	}
	request->client = client;
	drop(waiting[next]);
	waiting[next] = request;
	next = (next + 1) % MOST_WAITING;
}

static void *__attribute__((noreturn)) serve(void *unused)
{
	(void)unused;
	for (;;) {
		for (int i = 0; i < MOST_WAITING; i++)
			fds[i] = (struct pollfd){ waiting[i] ? waiting[i]->client : -1, POLLIN, 0 };
		if (poll(fds, MOST_WAITING + 1, -1) < 1)
			continue;
		for (int i = 0; i < MOST_WAITING; i++) {
			if (fds[i].revents && !hear(waiting[i]))
				waiting[i] = NULL;
		}
		if (fds[MOST_WAITING].revents)
			admit(fds[MOST_WAITING].fd);
	}
}

int http_start(const struct launch_endpoint *endpoint, http_page *write_page)
{
	int listener = socket(address_family(&endpoint->address),
			      SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	union socket_address where;
	socklen_t size = address_to_socket(&where, &endpoint->address, endpoint->port);

	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)))
		return -1;
	for (int retries = 0; bind(listener, &where.any, size); retries++) {
		if (errno != EADDRINUSE || retries == BUSY_RETRIES)
			return -1;
		usleep(BUSY_RETRY_US);
	}
	if (listen(listener, SOMAXCONN))
		return -1;
	fds[MOST_WAITING] = (struct pollfd){ listener, POLLIN, 0 };
	page_writer = write_page;
	sem_init(&answerers, 0, MOST_ANSWERING);
	errno = thread_start(NULL, NULL, serve, NULL);
	return errno ? -1 : 0;
}
