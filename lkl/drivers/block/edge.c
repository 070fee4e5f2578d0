// SPDX-License-Identifier: GPL-2.0
/* Shows our disks to Linux as having inline encryption. edge.h explains why. */
#include <linux/blk-crypto-profile.h>

#include "edge.h"

/* It stands for any cipher. */
#define MODE BLK_ENCRYPTION_MODE_AES_256_XTS

/* Without key slots. */
static struct blk_crypto_profile profile = {
	.max_dun_bytes_supported = BLK_CRYPTO_MAX_IV_SIZE,
	.modes_supported[MODE] = SZ_512 | SZ_1K | SZ_2K | SZ_4K,
};

void edge_offer(struct gendisk *disk)
{
	blk_crypto_register(&profile, disk->queue);
}

bool edge_prepare(struct lkl_edge_key *key, struct block_device *disk, unsigned int unit_size,
		  unsigned int words, void (*cross)(struct request *request))
{
	key->block = (struct blk_crypto_key){
		.crypto_cfg = { MODE, unit_size, words * sizeof(u64) },
		.data_unit_size_bits = ilog2(unit_size),
	};
	key->cross = cross;
	return bdev_get_queue(disk)->crypto_profile == &profile;
}

/* A unit is split only if max_sectors_kb is no multiple of it. */
bool edge_is_whole(struct request *request)
{
	struct req_iterator iterator;
	struct bio_vec piece;

	if (!request->crypt_ctx)
		return true;
	rq_for_each_bvec(piece, request, iterator) {
		if (!IS_ALIGNED(piece.bv_len,
				request->crypt_ctx->bc_key->crypto_cfg.data_unit_size))
			return false;
	}
	return true;
}
