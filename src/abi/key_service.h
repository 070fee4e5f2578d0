/* SPDX-License-Identifier: GPL-2.0 */
/* What the host tells an enclave about its key service, and all that it hears back. */
#ifndef ABI_KEY_SERVICE_H
#define ABI_KEY_SERVICE_H

#include "abi/launch.h"

#define KEY_SERVICE_MAX_SERVERS 16
#define KEY_SERVICE_MAX_LAG 1000000
#define INSTANCE_MAX_SIZE 63
#define SIGNED_MAX_TLS_NAMES 64
/* In a name for TLS, it stands for the instance's, in lower case. */
#define INSTANCE_PLACEHOLDER "{instance}"
/* The program finds the instance's name in this, as the key service has confirmed it. */
#define INSTANCE_VARIABLE "RKT_IO_INSTANCE"

/* For TCP and for UDP. */
struct launch_endpoint {
	struct launch_address address;
	__u16 port;
};

/* The argument of HOST_NOTICE: what the enclave is waiting for. */
enum notice {
	NOTICE_UNREACHABLE = 1,
	NOTICE_NOT_THE_OWNER, /* a server answered, but not with the signed key */
	NOTICE_INTERRUPTED,
	NOTICE_LEASE_HELD,
	NOTICE_SILENT, /* anchors are not being confirmed */
	NOTICE_ANSWERING,
	NOTICE_AWAITS_OWNER, /* these two since version 5 */
	NOTICE_STARTED,
	NOTICE_COUNT
};

#endif
