// SPDX-License-Identifier: GPL-2.0
/*
 * The two copies of the superblock. One is durable before the other is written. At rest they are
 * equal, so damage to one takes nothing back.
 */
#include "fresh.h"

static struct label superblock_label(u64 blocks)
{
	return (struct label){ .kind = LABEL_SUPERBLOCK, .level = FRESH_VERSION, .index = blocks };
}

static int open_superblock(struct fresh *disk, struct superblock *copy)
{
	struct label label = superblock_label(copy->blocks);

	if (memcmp(copy->magic, FRESH_MAGIC, sizeof(copy->magic)))
		return -ENODATA;
	if (copy->version != FRESH_VERSION)
		return -EPROTONOSUPPORT;
	if (!cipher_open(disk->cipher, &copy->seal, &label, &copy->body, &copy->body,
			 sizeof(copy->body)))
		return -EBADMSG;
	return 0;
}

int superblock_read(struct fresh *disk, bool *are_equal)
{
	struct superblock *copies = disk->scratch;
	struct batch batch;
	int errors[2];
	bool newer;

	batch_init(&batch, disk);
	for (int copy = 0; copy < 2; copy++)
		batch_add(&batch, OP_READ, SUPERBLOCK_PLACE(copy), &copies[copy], 1);
	/* The copy that cannot be read may be the newer. */
	if (batch_wait(&batch))
		return batch.error;
	for (int copy = 0; copy < 2; copy++)
		errors[copy] = open_superblock(disk, &copies[copy]);
	if (errors[0] && errors[1])
		return errors[0] == errors[1] ? errors[0] : -EBADMSG;

	newer = errors[0] || (!errors[1] && copies[1].body.generation > copies[0].body.generation);
	*are_equal = !errors[!newer] && copies[0].body.generation == copies[1].body.generation;
	disk->first_copy = !newer;
	disk->checkpoint = copies[newer].body;
	disk->blocks = copies[newer].blocks;
	return 0;
}

int superblock_write(struct fresh *disk)
{
	struct label label = superblock_label(disk->blocks);
	struct superblock *copy = disk->scratch;

	memset(copy, 0, sizeof(*copy));
	memcpy(copy->magic, FRESH_MAGIC, sizeof(copy->magic));
	copy->version = FRESH_VERSION;
	copy->blocks = disk->blocks;
	cipher_seal(disk->cipher, &copy->seal, &label, &disk->checkpoint, &copy->body,
		    sizeof(copy->body));
	return transfer_now(disk, OP_WRITE, SUPERBLOCK_PLACE(disk->first_copy), copy, 1) ?:
		       transfer_now(disk, OP_FLUSH, 0, NULL, 0)				 ?:
		       transfer_now(disk, OP_WRITE, SUPERBLOCK_PLACE(!disk->first_copy), copy, 1);
}
