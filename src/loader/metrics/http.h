/* SPDX-License-Identifier: GPL-2.0 */
/* As much of an HTTP server as Prometheus and a kubelet need: one GET on each connection. */
#ifndef LOADER_METRICS_HTTP_H
#define LOADER_METRICS_HTTP_H

#include <stdio.h>

#include "abi/key_service.h"

enum http_status {
	HTTP_OK = 200,
	HTTP_NOT_FOUND = 404,
	HTTP_UNAVAILABLE = 503,
};

/* Runs on a thread of its own. The path has no query. */
typedef enum http_status http_page(const char *path, FILE *body);

/* Returns 0, or -1 and sets errno. */
int http_start(const struct launch_endpoint *endpoint, http_page *write_page);

#endif
