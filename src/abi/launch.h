/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What to run, and how the run ended.
 *
 * host_boot.launch is a series of records, each padded to a multiple of 8 bytes. The enclave copies
 * it in once and then zeroes it, since it holds keys. abi/settings.h lists the records, and
 * this file has the structures in them.
 */
#ifndef ABI_LAUNCH_H
#define ABI_LAUNCH_H

#include <linux/types.h>

#define LAUNCH_MAX_SIZE (64 << 20)
#define LAUNCH_MAX_DISKS 24
/* Of each of LAUNCH_ADDRESS, LAUNCH_GATEWAY, LAUNCH_DNS and LAUNCH_TUNNEL_ADDRESS. */
#define LAUNCH_MAX_ADDRESSES 16
#define LAUNCH_MAX_UNTUNNELLED 64
#define LAUNCH_MAX_ROUTES 256
#define LAUNCH_MESSAGE_SIZE 1024

struct launch_record {
	__u32 tag;
	__u32 size; /* of what follows, without padding */
};

/* What one of the program's descriptors is connected to. The first three are console channels. */
enum launch_stream {
	LAUNCH_STREAM_STDIN,
	LAUNCH_STREAM_STDOUT,
	LAUNCH_STREAM_STDERR,
	LAUNCH_STREAM_TERMINAL,
	LAUNCH_STREAM_NULL,
};

struct launch_streams {
	__u8 of_descriptor[3];
};

/* Sent as 32 bits. */
enum launch_disk_mode {
	LAUNCH_DISK_WRITABLE,
	LAUNCH_DISK_READ_ONLY,
	LAUNCH_DISK_EPHEMERAL, /* the root only */
};

/* The disk must not be writable. The hashes cover its LUKS header too, if it has one. */
struct launch_verity {
	__u64 offset; /* of veritysetup's superblock, or 0 to look for it */
	__u64 hash_size; /* 32 for SHA-256, or 64 for SHA-512 */
	__u8 root_hash[64];
};

/* No kernel has such a cipher, so stock cryptsetup cannot map a fresh disk. */
#define LAUNCH_FRESH_CIPHER "rktio-fresh"
#define LAUNCH_FRESH_INTEGRITY "fresh"

/* What a LUKS header must say. The names are spelled as in its JSON, and padded with NULs. */
struct launch_disk_pin {
	char cipher[48]; /* may be empty for a fresh disk */
	char integrity[24]; /* "fresh", "none", "aead" or "hmac(sha256)" */
	__u64 offset; /* of the data, in bytes */
	__u64 sector_size;
};

struct launch_nic {
	__u32 mtu; /* or 0 for the card's own */
};

struct launch_address {
	__u8 version; /* 4 or 6 */
	__u8 prefix; /* in bits */
	__u8 bytes[16];
};

/* Through eth0. The gateway is all zeroes for a destination that is on the link. */
struct launch_route {
	struct launch_address destination, gateway;
	__u32 metric;
};

/* One that answers no ARP or neighbour solicitation. */
struct launch_neighbour {
	struct launch_address address;
	__u8 mac[6];
};

#define LAUNCH_TUNNEL_KEY_SIZE 32

/* A field that is all zeroes is chosen in the enclave. */
struct launch_tunnel {
	__u8 private_key[LAUNCH_TUNNEL_KEY_SIZE];
	__u32 mark; /* of the tunnel's own packets */
	__u16 mtu;
	__u16 port;
};

/* A field that is all zeroes is not set. */
struct launch_peer {
	__u8 public_key[LAUNCH_TUNNEL_KEY_SIZE];
	__u8 preshared_key[LAUNCH_TUNNEL_KEY_SIZE];
	struct launch_address endpoint;
	__u16 port;
	__u16 keepalive_seconds;
};

struct launch_port {
	__u16 number;
	__u16 protocol; /* 6 for TCP, or 17 for UDP */
};

/* Text in here is padded with NULs, and need not end with one. */
struct launch_result {
	__u64 syscalls;
	__u64 trapped_syscalls;
	struct launch_disk_result {
		__u64 reads, writes;
		char cipher_driver[128];
	} disks[LAUNCH_MAX_DISKS];
	__u64 rx_packets, tx_packets;
	char message[LAUNCH_MESSAGE_SIZE]; /* lines for the user, with a NUL between two */
};

/* What only the enclave knows of its memory. A production enclave leaves it zero. */
struct launch_memory_result {
	__u64 pages_added; /* accepted since the start, with EACCEPT or EACCEPTCOPY */
	__u64 turns; /* changes of turn between processes */
};

#endif
