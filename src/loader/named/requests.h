/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Serves the clients of a named run. A client sends one line: a word, and perhaps a blank and an
 * argument. It gets the line "ok", after which the connection is the request's, or "error CAUSE".
 */
#ifndef LOADER_NAMED_REQUESTS_H
#define LOADER_NAMED_REQUESTS_H

#include <stdbool.h>

/*
 * Runs on a thread of its own, and answers with one of the two functions below. `client` blocks,
 * and is closed afterwards. `argument` is "" if there is none.
 */
typedef void request_server(int client, const char *argument);

/* Before requests_start(). */
void requests_add(const char *word, request_server *serve);
void requests_start(int listener);

/* False if the client has gone. */
bool request_accept(int client);
void request_refuse(int client, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Waits up to `ms`, or for ever if that is -1. True if the client has hung up. */
bool request_is_abandoned(int client, int ms);

#endif
