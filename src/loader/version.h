/* SPDX-License-Identifier: GPL-2.0 */
/* What --version prints. The build defines these. */
#ifndef LOADER_VERSION_H
#define LOADER_VERSION_H

extern const char rkt_io_version[], linux_version[];

#endif
