/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A drive with a cache, which ends its commands in any order. It logs all that it is given, so that
 * a power cut can be staged at any moment afterwards.
 */
#ifndef TESTS_FRESH_DRIVE_H
#define TESTS_FRESH_DRIVE_H

#include "lkl/drivers/block/fresh/fresh.h"

#define SECTOR 512
#define PLACE_BITS 12
#define MAX_PLACES (1 << PLACE_BITS)
#define MAX_LOGGED (1 << 15)
#define MAX_COMMANDS 4096
#define NEVER (~0ULL)

/* One clock for the drive and the workload. */
static u64 now;

/* Contents never change, and NULL stands for zeros. */
struct medium {
	struct {
		u64 place_plus_one;
		const u8 *bytes;
	} slots[MAX_PLACES];
	unsigned int count;
};

static unsigned int slot_for(const struct medium *medium, u64 place)
{
	unsigned int slot = hash_64(place, PLACE_BITS);

	while (medium->slots[slot].place_plus_one &&
	       medium->slots[slot].place_plus_one != place + 1)
		slot = (slot + 1) % MAX_PLACES;
	return slot;
}

static const u8 *stored_at(const struct medium *medium, u64 place)
{
	return medium->slots[slot_for(medium, place)].bytes;
}

static void store(struct medium *medium, u64 place, const u8 *bytes)
{
	unsigned int slot = slot_for(medium, place);

	if (bytes && !medium->slots[slot].place_plus_one) {
		CHECK(++medium->count < MAX_PLACES);
		medium->slots[slot].place_plus_one = place + 1;
	}
	medium->slots[slot].bytes = bytes;
}

static struct {
	u8 blocks[1 << 16][FRESH_BLOCK];
	unsigned int used;
} arena;

static u8 *copy_of(const u8 *bytes)
{
	u8 *copy = arena.blocks[arena.used++];

	CHECK(arena.used < ARRAY_SIZE(arena.blocks));
	return bytes ? memcpy(copy, bytes, FRESH_BLOCK) : memset(copy, 0, FRESH_BLOCK);
}

/* Of one run. A punch is a write of zeros. */
struct log {
	struct medium durable;
	struct written {
		u64 place, begun, ended, flushed;
		const u8 *bytes;
	} writes[MAX_LOGGED];
	unsigned int count;
};

static struct command {
	enum operation operation;
	u64 place, begun;
	unsigned int count, first_logged;
	struct transfer *transfer;
	u8 *blocks;
	/* In place of those two, for a request's data. */
	struct fresh_request *request;
	unsigned int side, first;
} commands[MAX_COMMANDS];
static unsigned int command_count;

static struct medium cached;
static struct log *drive_log;
/* From this time on, writes and flushes fail now and then. */
static u64 failing_since;

static void log_write(u64 place, const u8 *bytes)
{
	CHECK(drive_log->count < MAX_LOGGED);
	drive_log->writes[drive_log->count++] = (struct written){ place, now, NEVER, NEVER, bytes };
}

static struct command *begin_command(struct fresh *disk, enum operation operation, u64 place,
				     unsigned int count)
{
	might_sleep();
	CHECK(command_count < MAX_COMMANDS && place + count <= disk->places);
	CHECK(disk->is_writable || operation == OP_READ || operation == OP_FLUSH);
	commands[command_count] = (struct command){ operation, place, ++now, count,
						    .first_logged = drive_log->count };
	return &commands[command_count++];
}

void device_transfer(struct fresh *disk, struct transfer *transfer, enum operation operation,
		     u64 place, void *blocks, unsigned int count)
{
	struct command *command = begin_command(disk, operation, place, count);

	command->transfer = transfer;
	command->blocks = blocks;
	for (unsigned int i = 0; operation != OP_READ && i < count; i++)
		log_write(place + i, blocks ? copy_of(command->blocks + i * FRESH_BLOCK) : NULL);
}

/* The workload's side of a request's data. */
static void fill_block(struct fresh_request *request, unsigned int slot, u8 *bytes);
static void take_block(struct fresh_request *request, unsigned int slot, const u8 *bytes);

void device_carry(struct fresh_request *request, unsigned int side, unsigned int first,
		  unsigned int count)
{
	struct node *leaf = request->node;
	struct command *command = begin_command(request->disk, request->operation,
						place_of(0, block_at(leaf, first), side), count);

	command->request = request;
	command->side = side;
	command->first = first;
	for (unsigned int i = 0; request->operation == OP_WRITE && i < count; i++) {
		struct label label = block_label(0, block_at(leaf, first + i));
		u8 *bytes = copy_of(NULL);

		fill_block(request, first + i, bytes);
		cipher_seal(NULL, &leaf->entries[first + i], &label, bytes, bytes, FRESH_BLOCK);
		log_write(command->place + i, bytes);
	}
}

void device_fetch(struct fresh_request *request, void *to)
{
	memset(to, 0, request->count * FRESH_BLOCK);
	for (unsigned int i = 0; i < request->count; i++)
		fill_block(request, request->block % FANOUT + i, (u8 *)to + i * FRESH_BLOCK);
}

void device_zero(struct fresh_request *request, unsigned int first, unsigned int count)
{
	while (count--)
		take_block(request, first++, NULL);
}

static void end_read(const struct command *command)
{
	static const u8 zeros[FRESH_BLOCK];

	for (unsigned int i = 0; i < command->count; i++) {
		const u8 *stored = stored_at(&cached, command->place + i) ?: zeros;
		unsigned int slot = command->first + i;
		static u8 plain[FRESH_BLOCK];
		struct entry *entry;
		struct label label;

		if (!command->request) {
			memcpy(command->blocks + i * FRESH_BLOCK, stored, FRESH_BLOCK);
			continue;
		}
		entry = &command->request->node->entries[slot];
		label = block_label(0, block_at(command->request->node, slot));
		if (!entry->is_present || entry->side != command->side)
			continue;
		if (cipher_open(NULL, entry, &label, stored, plain, FRESH_BLOCK))
			take_block(command->request, slot, plain);
		else
			fresh_note_forgery(command->request->node, slot);
	}
}

/* A write that fails may have reached the medium all the same, and no flush vouches for it. */
static int end_write(const struct command *command)
{
	bool fails = now > failing_since && one_in(4);

	for (unsigned int i = 0; i < command->count; i++) {
		struct written *written = &drive_log->writes[command->first_logged + i];

		if (!fails || one_in(2))
			store(&cached, written->place, written->bytes);
		written->ended = fails ? NEVER : now;
	}
	for (unsigned int i = 0; command->operation == OP_FLUSH && i < drive_log->count; i++) {
		struct written *written = &drive_log->writes[i];

		if (!fails && written->ended < command->begun)
			written->flushed = min(written->flushed, now);
	}
	return fails ? -ENOSPC : 0;
}

static bool has_commands(void)
{
	return command_count;
}

static void end_some_command(void)
{
	struct command *chosen = &commands[chance() % command_count], command = *chosen;
	int error = 0;

	*chosen = commands[--command_count];
	now++;
	if (command.operation == OP_READ)
		end_read(&command);
	else
		error = end_write(&command);
	if (command.request)
		fresh_part_done(command.request, error);
	else
		command.transfer->done(command.transfer, error);
}

/* Some sectors are new and some old. One that was being written may be neither. */
static const u8 *tear(const u8 *old, const u8 *new)
{
	u8 *mixed = copy_of(old), *whole = copy_of(new);

	for (unsigned int at = 0; at < FRESH_BLOCK; at += SECTOR)
		if (one_in(2))
			memcpy(mixed + at, whole + at, SECTOR);
	if (one_in(2))
		memset(mixed + (one_in(2) ? 0 : chance() % (FRESH_BLOCK / SECTOR) * SECTOR), 0xff,
		       SECTOR);
	return mixed;
}

/* What the medium may hold after a power cut. Each unflushed write is lost one time in `rarity`. */
static void cut_power(const struct log *log, u64 time, unsigned int rarity, struct medium *medium)
{
	*medium = log->durable;
	for (const struct written *each = log->writes;
	     each < log->writes + log->count && each->begun <= time; each++) {
		if (each->flushed <= time || !one_in(rarity))
			store(medium, each->place, each->bytes);
		else if (one_in(3))
			store(medium, each->place,
			      tear(stored_at(medium, each->place), each->bytes));
	}
}

/* After a kill the cache lives on: the next run finds those writes in its log, still unflushed. */
static void keep_cache(const struct log *log, u64 time, struct log *next)
{
	next->durable = cached = log->durable;
	next->count = 0;
	for (const struct written *each = log->writes;
	     each < log->writes + log->count && each->begun <= time; each++) {
		if (each->ended > time && one_in(2))
			continue;
		store(&cached, each->place, each->bytes);
		if (each->flushed <= time)
			store(&next->durable, each->place, each->bytes);
		else
			next->writes[next->count++] =
				(struct written){ each->place, 0, 0, NEVER, each->bytes };
	}
}

/* No cipher, but it is quick, and any change to a block, its entry or its label alters the tag. */
static __attribute__((no_sanitize("address", "undefined"))) u64 mix(const struct entry *entry,
								    const struct label *label,
								    const u64 *from, u64 *to,
								    size_t size, bool is_sealing)
{
	u64 pad, sum, words[sizeof(*label) / sizeof(u64)];

	memcpy(&pad, entry->salt, sizeof(pad));
	memcpy(words, label, sizeof(words));
	sum = pad + 1;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum = (sum ^ sum >> 29 ^ words[i]) * 0xbf58476d1ce4e5b9;
	for (size_t i = 0; i < size / sizeof(u64); i++) {
		u64 word = from[i];

		to[i] = word ^ pad;
		sum += (is_sealing ? word ^ pad : word) * (2 * i + 0x9e3779b97f4a7c15) +
		       (sum >> 31);
	}
	return sum;
}

void cipher_seal(struct cipher *cipher __maybe_unused, struct entry *entry,
		 const struct label *label, const void *from, void *to, size_t size)
{
	u64 tag;

	get_random_bytes(entry->salt, sizeof(u64));
	tag = mix(entry, label, from, to, size, true);
	memcpy(entry->tag, &tag, sizeof(tag));
}

bool cipher_open(struct cipher *cipher __maybe_unused, const struct entry *entry,
		 const struct label *label, const void *from, void *to, size_t size)
{
	u64 tag = mix(entry, label, from, to, size, false);

	if (!memcmp(entry->tag, &tag, sizeof(tag)))
		return true;
	memset(to, 0, size);
	return false;
}

#endif
