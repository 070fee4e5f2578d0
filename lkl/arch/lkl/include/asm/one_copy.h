/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What dm-crypt and TCP call to save a copy at the enclave's edge.
 *
 * Ordinarily they build their data in enclave memory, and a driver copies it to or from the host's.
 * On a one-copy path the cipher, or TCP's copy from the program, works on the host's buffer itself.
 * drivers/lkl/block/one_copy_xts.c and net/one_copy_tcp.c have the two paths.
 */
#ifndef _ASM_LKL_ONE_COPY_H
#define _ASM_LKL_ONE_COPY_H

#include <linux/blk-crypto.h>

struct crypto_aes_ctx;
struct crypto_skcipher;
struct iov_iter;
struct net_device;
struct net_iov;
struct request;
struct sk_buff;
struct sock;

/* For whole sectors it loads each byte of `from` once, and stores only the result to `to`. */
typedef void lkl_xts_routine(const struct crypto_aes_ctx *key, const u8 *from, u8 *to,
			     unsigned int size, u8 tweak[16]);

/* The keys stay the cipher's, so that they change and are wiped with it. */
struct lkl_xts_cipher {
	const struct crypto_aes_ctx *tweak_key, *data_key;
	void (*encrypt_tweak)(const struct crypto_aes_ctx *key, u8 tweak[16]);
	lkl_xts_routine *encrypt, *decrypt;
};

/* False unless the cipher is XTS in AVX or VAES code. The others use `to` as scratch space. */
bool lkl_xts_cipher_of(struct crypto_skcipher *cipher, struct lkl_xts_cipher *found);
/* Whether ciphers that are made from now on may use the processor's AES instructions. */
void lkl_offer_aes_instructions(bool offered);

/* See drivers/lkl/block/edge.h. */
struct lkl_edge_key {
	struct blk_crypto_key block; /* holds no key: it ties bios to this */
	void (*cross)(struct request *request);
};

struct lkl_xts_key {
	struct lkl_edge_key edge;
	struct lkl_xts_cipher cipher;
	unsigned int tweak_shift;
	struct request_queue *queue; /* NULL if its driver cannot do this */
};

void lkl_xts_prepare(struct lkl_xts_key *key, struct crypto_skcipher *cipher,
		     struct block_device *disk, unsigned int sector_size,
		     bool counts_large_sectors);
/* True if the disk's driver will do the bio's encryption. It may sleep. */
bool lkl_xts_attach(const struct lkl_xts_key *key, struct bio *bio, u64 tweak_sector);

/* How many of the `wanted` bytes that go next into this skb can be kept in host memory. */
int lkl_payload_room(struct sock *sk, struct sk_buff *skb, size_t wanted);
int lkl_payload_add(struct sock *sk, struct sk_buff *skb, struct iov_iter *from, int size);
/* Whether the device may send an skb with such a payload. It may copy that back in. */
bool lkl_payload_admit(struct sk_buff *skb, struct net_device *netdev);
void lkl_payload_get(struct net_iov *handle);
void lkl_payload_put(struct net_iov *handle);

#endif
