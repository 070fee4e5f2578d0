// SPDX-License-Identifier: GPL-2.0
/* XTS straight between the enclave's plaintext and a bounce buffer's ciphertext (edge.h). */
#include <asm/fpu/api.h>

#include "../one_copy.h"
#include "block.h"

static DEFINE_PER_CPU(unsigned long, bytes);
struct one_copy_path one_copy_disk = { .is_on = true, .bytes = &bytes };

static void cross_edge(struct request *request)
{
	const struct lkl_xts_key *key =
		container_of(request->crypt_ctx->bc_key, struct lkl_xts_key, edge.block);
	unsigned int size = key->edge.block.crypto_cfg.data_unit_size;
	const struct lkl_xts_cipher *cipher = &key->cipher;
	/* This reaches host memory without hostmem.h, in aligned vectors. */
	u8 *outside = (__force u8 *)block_buffer_of(request);
	u64 unit = request->crypt_ctx->bc_dun[0];
	struct req_iterator iterator;
	struct bio_vec piece;

	kernel_fpu_begin();
	rq_for_each_bvec(piece, request, iterator) {
		u8 *inside = bvec_virt(&piece), *end = inside + piece.bv_len;

		for (; inside < end; inside += size, outside += size) {
			__le64 tweak[2] = { cpu_to_le64(unit++ << key->tweak_shift) };

			cipher->encrypt_tweak(cipher->tweak_key, (u8 *)tweak);
			if (req_op(request) == REQ_OP_READ)
				cipher->decrypt(cipher->data_key, outside, inside, size,
						(u8 *)tweak);
			else
				cipher->encrypt(cipher->data_key, inside, outside, size,
						(u8 *)tweak);
		}
	}
	kernel_fpu_end();
	this_cpu_add(bytes, blk_rq_bytes(request));
}

/* Not over dm-verity or dm-integrity, which must check the very bytes that are decrypted. */
void lkl_xts_prepare(struct lkl_xts_key *key, struct crypto_skcipher *cipher,
		     struct block_device *disk, unsigned int sector_size, bool counts_large_sectors)
{
	key->tweak_shift = counts_large_sectors ? 0 : ilog2(sector_size) - SECTOR_SHIFT;
	if (edge_prepare(&key->edge, disk, sector_size, 1, cross_edge) &&
	    lkl_xts_cipher_of(cipher, &key->cipher))
		key->queue = bdev_get_queue(disk);
}

bool lkl_xts_attach(const struct lkl_xts_key *key, struct bio *bio, u64 tweak_sector)
{
	unsigned int size = key->edge.block.crypto_cfg.data_unit_size;
	u64 unit[BLK_CRYPTO_DUN_ARRAY_SIZE] = { 0 };
	struct bvec_iter iterator;
	struct bio_vec piece;

	if (!key->queue || !READ_ONCE(one_copy_disk.is_on) || !bio_has_data(bio) ||
	    bio_has_crypt_ctx(bio) || !IS_ALIGNED(queue_max_bytes(key->queue), size))
		return false;
	bio_for_each_bvec(piece, bio, iterator)
	{
		if (!IS_ALIGNED(piece.bv_offset | piece.bv_len, size))
			return false;
	}
	unit[0] = tweak_sector >> (key->edge.block.data_unit_size_bits - SECTOR_SHIFT);
	bio_crypt_set_ctx(bio, &key->edge.block, unit, GFP_NOIO);
	return true;
}
