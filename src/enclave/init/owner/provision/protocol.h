/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How an enclave talks to `rkt-io provision`, and to a key service. Bundles hold this side of it,
 * so it cannot change without a new greeting. A frame is a little-endian 32-bit size and that many
 * bytes. A verdict is a frame with the reason why the run cannot go on, which is empty if it can.
 *
 *	enclave:  PROVISION_GREETING, and a frame with the quote
 *	both:     a TLS 1.3 handshake, each with a certificate for its Ed25519 key
 *	owner:    a frame with the delivery
 *	enclave:  a verdict
 *
 * The quote's REPORTDATA is PROVISION_REPORT_LABEL and the enclave's WireGuard public key. That key
 * and the enclave's Ed25519 key are one secret scalar, on the two forms of Curve25519.
 *
 * The delivery is the date, as 64 bits of nanoseconds since 1970, and then a frame for each secret:
 * the keys of the encrypted disks, the files, and the variables, each in the order of the records.
 *
 * To a key service the enclave dials out, and starts likewise with SERVICE_GREETING and
 * SERVICE_REPORT_LABEL. docs/internals/key-service.md has the rest.
 *
 * The helper's standard input is a socket, on which init first sends struct helper_orders. Then:
 *
 *	helper:  the WireGuard private key, and the frame with the delivery
 *	init:    the verdict
 *
 * Or with a key service, whose answers the helper passes on:
 *
 *	init:    frames with the instance, with the drives' sizes, and with each name for TLS
 *	helper:  the answer with the disks' keys, and any orders to format them
 *	init:    a verdict, and a frame with the claim
 *	helper:  the answer with the grant; 32 bits with the number of the server that gave it; and
 *	         for TLS two frames, with the private key and the attested certificate
 *	init:    a verdict
 */
#ifndef ENCLAVE_INIT_OWNER_PROVISION_PROTOCOL_H
#define ENCLAVE_INIT_OWNER_PROVISION_PROTOCOL_H

#include "abi/key_service.h"
#include "abi/production.h"
#include "enclave/control/control_device.h"

#define PROVISION_GREETING "rkt-io quote v1\n"
#define PROVISION_REPORT_LABEL RUNTIME_REPORT_PREFIX "WireGuard key v1"
#define PROVISION_KEY_SIZE 32
#define PROVISION_MAX_DELIVERY (16 << 20)

#define SERVICE_GREETING "rkt-io start v1\n"
#define SERVICE_REPORT_LABEL RUNTIME_REPORT_PREFIX "for a service v1"
/* Secrets as large as a delivery, with keys and certificates. */
#define SERVICE_MAX_ANSWER (PROVISION_MAX_DELIVERY + (1 << 20))
/* An answer starts with 32 bits: this, an enum reason, or 0 before a frame. */
#define SERVICE_LEASE_HELD 0xffffffff

/* A claim has one for each fresh disk. */
struct disk_claim {
	__u64 number;
	__u8 found_run[16];
	__u64 found_commit;
	__u8 run[16];
};

struct helper_orders {
	struct signed_owner owner; /* with the port to listen on, or to dial from */
	__u32 server_count; /* 0 to wait for `rkt-io provision` */
	struct launch_endpoint servers[KEY_SERVICE_MAX_SERVERS];
	__u32 tls_name_count;
};

/* The helper has the control device as this descriptor. */
#define PROVISION_CONTROL_FD 3

#endif
