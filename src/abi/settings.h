/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of settings. A setting is declared once, in settings/run.def, or in disk.def or
 * peer.def if each disk or WireGuard peer has its own. From its row come the flag, the key in a
 * configuration, the help, the reference, a field in the loader's `struct options`, the record that
 * carries it into the enclave, and a field of the same name in init's `struct description`.
 *
 * There are three kinds of row:
 *
 *   SETTING(type, field, RECORD(...), ...)  reaches the enclave
 *   OPTION(type, field, ...)                stays in the loader and the signer
 *   PART(field, .member, ...)               sets one member of an earlier row's field
 *
 * The last arguments say how users give it; loader/settings/setting.h lists them. Each field comes
 * with a `has_FIELD`, without which a single value is not sent.
 *
 * RECORD(TAG, number, check, ...) names the record. Numbers are stored in bundles, so none may
 * change. `check` is the function in init's description.c that each value must pass, and the rest
 * fills in a `struct record_rule`.
 *
 * To use the table, define ROW(kind, type, field, member, record, ...) and include its files.
 */
#ifndef ABI_SETTINGS_H
#define ABI_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "abi/folders.h"
#include "abi/key_service.h"
#include "abi/launch.h"
#include "abi/linger.h"
#include "abi/list.h"
#include "abi/production.h"

#define SETTING(type, field, record, ...) ROW(SETTING, type, field, , record, __VA_ARGS__)
#define OPTION(type, field, ...) ROW(OPTION, type, field, , , __VA_ARGS__)
#define PART(field, member, ...) ROW(PART, , field, member, , __VA_ARGS__)
#define RECORD(...) (__VA_ARGS__)

/* For a ROW() that means something only for some kinds of row. */
#define IF_RECORD_SETTING(...) __VA_ARGS__
#define IF_RECORD_OPTION(...)
#define IF_RECORD_PART(...)
#define IF_FIELD_SETTING(...) __VA_ARGS__
#define IF_FIELD_OPTION(...) __VA_ARGS__
#define IF_FIELD_PART(...)

#define SETTING_FIELDS(type, field) \
	typeof(type) field;         \
	bool has_##field;

#define TAG_OF(tag, number, ...) tag = number,
#define ROW(kind, type, field, member, record, ...) IF_RECORD_##kind(TAG_OF record)
enum launch_tag {
#include "abi/settings/run.def"
#include "abi/settings/disk.def"
#include "abi/settings/peer.def"
};
#undef ROW

/* Whose setting it is. */
enum scope {
	SCOPE_RUN,
	SCOPE_DISK,
	SCOPE_PEER,
};

struct record_rule {
	enum launch_tag tag;
	size_t most; /* items, for a list; 0 for no limit */
	/* The records of that scope which follow this one belong to a new disk or peer. */
	enum scope opens;
	/* The POLICY_ flag with which a production enclave takes it from the host. 0 for never. */
	__u64 host_needs;
	/* For a record of the host's: the first HOST_INTERFACE_VERSION that knows it. */
	__u32 since;
};

/* Bytes that may be secret, and may hold NULs. */
struct secret {
	char *bytes;
	size_t size;
};

struct text_list LIST_OF(char *);
struct address_list LIST_OF(struct launch_address);
struct port_list LIST_OF(struct launch_port);
struct endpoint_list LIST_OF(struct launch_endpoint);
struct route_list LIST_OF(struct launch_route);
struct neighbour_list LIST_OF(struct launch_neighbour);

/* How a field is held and sent, which follows from its type. */
enum shape {
	SHAPE_VALUE, /* a number or a structure: its bytes */
	SHAPE_SWITCH, /* a bool: an empty record if it is true */
	SHAPE_TEXT, /* with its only NUL at the end */
	SHAPE_SECRET,
	SHAPE_TEXTS, /* these two: a record for each item */
	SHAPE_VALUES,
};

/* Where a setting is in the structure of its scope. */
struct place {
	enum shape shape;
	size_t offset, has_offset;
	size_t size; /* of the field, or of one item of a list */
};

/* clang-format off */
#define PLACE_OF(holder, field, member) {					\
	.shape = _Generic(&((holder *)0)->field member,				\
		bool *: SHAPE_SWITCH,						\
		const char **: SHAPE_TEXT,					\
		struct secret *: SHAPE_SECRET,					\
		struct text_list *: SHAPE_TEXTS,				\
		struct address_list *: SHAPE_VALUES,				\
		struct port_list *: SHAPE_VALUES,				\
		struct endpoint_list *: SHAPE_VALUES,				\
		struct route_list *: SHAPE_VALUES,				\
		struct neighbour_list *: SHAPE_VALUES,				\
		default: SHAPE_VALUE),						\
	.offset = offsetof(holder, field member),				\
	.has_offset = offsetof(holder, has_##field),				\
	.size = _Generic(&((holder *)0)->field member,				\
		struct text_list *: sizeof(char *),				\
		struct address_list *: sizeof(struct launch_address),		\
		struct port_list *: sizeof(struct launch_port),			\
		struct endpoint_list *: sizeof(struct launch_endpoint),		\
		struct route_list *: sizeof(struct launch_route),		\
		struct neighbour_list *: sizeof(struct launch_neighbour),	\
		default: sizeof(((holder *)0)->field member)),			\
}
/* clang-format on */

/* Whether the list has this name, which ends at its first = if it has one. */
static inline bool texts_hold(const struct text_list *names, const char *name)
{
	size_t size = strcspn(name, "=");

	for (size_t i = 0; i < names->count; i++) {
		if (strlen(names->items[i]) == size && !strncmp(names->items[i], name, size))
			return true;
	}
	return false;
}

static inline bool place_is_list(const struct place *place)
{
	return place->shape == SHAPE_TEXTS || place->shape == SHAPE_VALUES;
}

static inline void *place_field(const struct place *place, const void *holder)
{
	return (char *)holder + place->offset;
}

static inline bool *place_has(const struct place *place, const void *holder)
{
	return (bool *)((char *)holder + place->has_offset);
}

#endif
