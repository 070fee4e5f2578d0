/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Encryption at the enclave's edge: a bio keeps its plaintext, and names a cipher that moves it to
 * or from the bounce buffer. To Linux our disks have inline encryption. So the bio keeps its cipher
 * through splits and merges, and fails at any other device.
 */
#ifndef LKL_DRIVERS_BLOCK_EDGE_H
#define LKL_DRIVERS_BLOCK_EDGE_H

#include <linux/blk-mq.h>
#include <asm/one_copy.h>

/* Promises that the driver passes each request with a `crypt_ctx` to edge_cross(). */
void edge_offer(struct gendisk *disk);

/*
 * False unless the disk is one of ours. A bio carries `words` numbers for the cipher, of which the
 * first counts on by one for each unit.
 */
bool edge_prepare(struct lkl_edge_key *key, struct block_device *disk, unsigned int unit_size,
		  unsigned int words, void (*cross)(struct request *request));

/* The driver must fail a request that is not. */
bool edge_is_whole(struct request *request);

/* Encrypts a write into its buffer, or decrypts a read from there. */
static inline void edge_cross(struct request *request)
{
	container_of(request->crypt_ctx->bc_key, struct lkl_edge_key, block)->cross(request);
}

#endif
