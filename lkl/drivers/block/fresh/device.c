// SPDX-License-Identifier: GPL-2.0
/*
 * The core's transfers, as bios to the device below. A program's data goes there as plaintext, and
 * is sealed or opened as it crosses the enclave's edge (../edge.h).
 */
#include "../block.h"
#include "cipher.h"
#include "target.h"

/* What such a bio carries. Bios merge only if the first runs on, and the others are equal. */
enum {
	UNIT_SLOT,
	UNIT_LEAF,
	UNIT_SIDE,
	UNITS
};

static sector_t sector_of(const struct target *target, u64 place)
{
	return target->offset + place * SECTORS_PER_BLOCK;
}

static int end_bio(struct bio *bio)
{
	int error = blk_status_to_errno(bio->bi_status);

	bio_put(bio);
	return error;
}

static void on_transfer(struct bio *bio)
{
	struct transfer *transfer = bio->bi_private;

	transfer->done(transfer, end_bio(bio));
}

void device_transfer(struct fresh *disk, struct transfer *transfer, enum operation operation,
		     u64 place, void *blocks, unsigned int count)
{
	static const blk_opf_t flags[] = {
		[OP_READ] = REQ_OP_READ | REQ_SYNC,
		[OP_WRITE] = REQ_OP_WRITE | REQ_SYNC,
		[OP_FLUSH] = REQ_OP_WRITE | REQ_SYNC | REQ_PREFLUSH,
		[OP_DISCARD] = REQ_OP_DISCARD,
	};
	struct target *target = target_of(disk);
	struct bio *bio = bio_alloc_bioset(target->device->bdev, !!blocks, flags[operation],
					   GFP_NOIO, &target->bios);

	if (blocks)
		__bio_add_page(bio, virt_to_page(blocks), count * FRESH_BLOCK, 0);
	bio->bi_iter.bi_sector = count ? sector_of(target, place) : 0;
	bio->bi_iter.bi_size = count * FRESH_BLOCK;
	bio->bi_private = transfer;
	bio->bi_end_io = on_transfer;
	submit_bio_noacct(bio);
}

static struct bio *bio_of(struct fresh_request *request)
{
	return dm_bio_from_per_bio_data(request, sizeof(*request));
}

static unsigned int offset_of(const struct fresh_request *request, unsigned int slot)
{
	return (slot - request->block % FANOUT) * FRESH_BLOCK;
}

static void on_carry(struct bio *bio)
{
	struct fresh_request *request = bio->bi_private;

	fresh_part_done(request, end_bio(bio));
}

void device_carry(struct fresh_request *request, unsigned int side, unsigned int first,
		  unsigned int count)
{
	struct target *target = target_of(request->disk);
	struct node *leaf = request->node;
	u64 units[BLK_CRYPTO_DUN_ARRAY_SIZE] = {
		[UNIT_SLOT] = first, [UNIT_LEAF] = (unsigned long)leaf, [UNIT_SIDE] = side
	};
	struct bio *bio =
		bio_alloc_clone(target->device->bdev, bio_of(request), GFP_NOIO, &target->bios);

	bio_advance(bio, offset_of(request, first));
	bio->bi_iter.bi_size = count * FRESH_BLOCK;
	bio->bi_iter.bi_sector = sector_of(target, place_of(0, block_at(leaf, first), side));
	bio->bi_opf &= ~(REQ_FUA | REQ_PREFLUSH);
	bio->bi_private = request;
	bio->bi_end_io = on_carry;
	bio_crypt_set_ctx(bio, &target->key.block, units, GFP_NOIO);
	submit_bio_noacct(bio);
}

void device_zero(struct fresh_request *request, unsigned int first, unsigned int count)
{
	struct bio *bio = bio_of(request);
	struct bvec_iter part = bio->bi_iter;

	bio_advance_iter(bio, &part, offset_of(request, first));
	part.bi_size = count * FRESH_BLOCK;
	zero_fill_bio_iter(bio, part);
}

void device_fetch(struct fresh_request *request, void *to)
{
	struct bvec_iter iterator;
	struct bio_vec page;

	bio_for_each_segment(page, bio_of(request), iterator)
	{
		memcpy_from_bvec(to, &page);
		to += page.bv_len;
	}
}

static void cross_edge(struct request *request)
{
	const u64 *units = request->crypt_ctx->bc_dun;
	struct node *leaf = (struct node *)(unsigned long)units[UNIT_LEAF];
	char __host *outside = block_buffer_of(request);
	struct cipher *cipher = leaf->disk->cipher;
	unsigned int slot = units[UNIT_SLOT];
	struct req_iterator iterator;
	struct bio_vec page;

	rq_for_each_segment(page, request, iterator) {
		struct label label = block_label(0, block_at(leaf, slot));
		struct entry *entry = &leaf->entries[slot];

		if (req_op(request) == REQ_OP_WRITE)
			cipher_seal_to_host(cipher, entry, &label, bvec_virt(&page), outside);
		else if (entry->is_present && entry->side == units[UNIT_SIDE] &&
			 !cipher_open_from_host(cipher, entry, &label, outside, bvec_virt(&page)))
			fresh_note_forgery(leaf, slot);
		outside += FRESH_BLOCK;
		slot++;
	}
}

int device_init(struct target *target)
{
	BUILD_BUG_ON(FRESH_BLOCK != PAGE_SIZE);
	if (!edge_prepare(&target->key, target->device->bdev, FRESH_BLOCK, UNITS, cross_edge))
		return -ENOTBLK;
	return bioset_init(&target->bios, FANOUT, 0, BIOSET_NEED_BVECS | BIOSET_NEED_RESCUER);
}
