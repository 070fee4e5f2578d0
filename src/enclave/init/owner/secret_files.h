/* SPDX-License-Identifier: GPL-2.0 */
/* The files in /run/secrets. */
#ifndef ENCLAVE_INIT_OWNER_SECRET_FILES_H
#define ENCLAVE_INIT_OWNER_SECRET_FILES_H

#include <sys/types.h>

#include "enclave/init/description.h"

#define TLS_FOLDER "tls"
#define TLS_KEY TLS_FOLDER "/key.pem"
#define TLS_CERTIFICATE TLS_FOLDER "/cert.pem"
#define TLS_ATTESTED TLS_FOLDER "/attested.pem"
#define TLS_AUTHORITY TLS_FOLDER "/ca.pem"

/* Keeps the name and the contents for secret_files_write(), which wipes the contents. */
void secret_files_add(const char *name, struct records contents);

/* Makes them files that only this user can read. Call it in the program's root. */
void secret_files_write(const struct description *description, uid_t uid, gid_t gid);

/* A reader sees all of the old file or all of the new. Returns false, and sets errno. */
bool secret_files_replace(const char *name, struct records contents);

#endif
