/* SPDX-License-Identifier: GPL-2.0 */
/* The host's side of abi/folders.h, as the rest of the loader sees it. */
#ifndef LOADER_FOLDERS_FOLDERS_H
#define LOADER_FOLDERS_FOLDERS_H

#include "abi/folders.h"
#include "loader/settings/options.h"

/* Starts the servers, after the device process and before any thread. Returns host_debug.folders.
 */
const struct host_folder *folders_start(const struct options *options);

/* DEBUG_FOLDER_REQUEST. It does not wait for the reply. */
long folders_request(unsigned long number, unsigned long size);

#endif
