/* SPDX-License-Identifier: GPL-2.0 */
/* A 9P server for one folder of the host, which can reach nothing else. */
#ifndef LOADER_FOLDERS_SERVER_H
#define LOADER_FOLDERS_SERVER_H

#include <stdbool.h>

/* The server takes itself for this user and group, and knows no others. To it, 0 is special. */
#define SERVER_ID 1

/*
 * Returns a socket on which the folder is FOLDER_EXPORT, or ends the run. The server lasts until
 * that is closed. Call it while the loader has one thread.
 */
int server_start(const char *path, bool read_only);

#endif
