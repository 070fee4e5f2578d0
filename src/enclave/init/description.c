// SPDX-License-Identifier: GPL-2.0
/* Decodes the launch description by the table of settings. The host may have written any of it. */
#include "enclave/init/description.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "abi/address.h"
#include "abi/signals.h"

/* The checks that the table names. Each gets a value of the right size, or text that ends. */

static bool is_anything(const void *value)
{
	return value;
}

static bool is_not_empty(const void *text)
{
	return *(const char *)text;
}

static bool is_absolute(const void *text)
{
	return *(const char *)text == '/';
}

static bool is_one_line(const void *text)
{
	for (const unsigned char *c = text; *c; c++) {
		if (iscntrl(*c))
			return false;
	}
	return true;
}

static bool is_folder(const void *text)
{
	return is_not_empty(text) && is_absolute((const char *)text + 1);
}

static bool is_assignment(const void *text)
{
	const char *equals = strchr(text, '=');

	return equals && equals != text;
}

static bool is_signal(const void *value)
{
	const int *signal = value;

	return *signal >= 1 && *signal <= LAST_SIGNAL;
}

static bool is_linger(const void *value)
{
	const unsigned int *seconds = value;

	return *seconds >= 1 && *seconds <= LINGER_MAX_SECONDS;
}

static bool are_streams(const void *value)
{
	const struct launch_streams *streams = value;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		enum launch_stream stream = streams->of_descriptor[fd];

		if (stream > LAUNCH_STREAM_NULL ||
		    (stream <= LAUNCH_STREAM_STDERR &&
		     (stream == LAUNCH_STREAM_STDIN) != (fd == STDIN_FILENO)))
			return false;
	}
	return true;
}

static bool is_disk_mode(const void *mode)
{
	_Static_assert(sizeof(enum launch_disk_mode) == sizeof(__u32), "stored in bundles");
	return *(const __u32 *)mode <= LAUNCH_DISK_EPHEMERAL;
}

static bool is_verity(const void *value)
{
	const struct launch_verity *verity = value;

	return verity->hash_size == 32 || verity->hash_size == 64;
}

static bool is_pin(const void *value)
{
	const struct launch_disk_pin *pin = value;

	return pin->sector_size && !pin->cipher[sizeof(pin->cipher) - 1] &&
	       !pin->integrity[sizeof(pin->integrity) - 1];
}

static bool is_address(const void *value)
{
	const struct launch_address *address = value;

	return (address->version == 4 && address->prefix <= 32) ||
	       (address->version == 6 && address->prefix <= 128);
}

/* A route into 127.0.0.0/8 would beat the loopback's own, and draw its packets onto the wire. */
static bool is_card_address(const void *value)
{
	const struct launch_address *address = value;

	return is_address(address) && !address_is_loopback4(address);
}

static bool is_route(const void *value)
{
	const struct launch_route *route = value;

	return is_card_address(&route->destination) &&
	       (!route->gateway.version || route->gateway.version == route->destination.version);
}

static bool is_endpoint(const void *value)
{
	const struct launch_endpoint *endpoint = value;

	return endpoint->port && is_address(&endpoint->address);
}

static bool is_instance(const void *text)
{
	return is_not_empty(text) && strlen(text) <= INSTANCE_MAX_SIZE;
}

static bool is_peer(const void *value)
{
	const struct launch_peer *peer = value;

	return !peer->endpoint.version || is_address(&peer->endpoint);
}

static bool is_port(const void *value)
{
	const struct launch_port *port = value;

	return port->number && (port->protocol == IPPROTO_TCP || port->protocol == IPPROTO_UDP);
}

#define DECODER_OF(name, number, check, ...) .is_valid = check, .rule = { .tag = name, __VA_ARGS__ }
#define ROW(kind, type, field, member, record, ...) \
	IF_RECORD_##kind(                           \
		{ .scope = SCOPE, .place = PLACE_OF(HOLDER, field, ), DECODER_OF record }, )

static const struct decoder {
	enum scope scope;
	struct place place;
	struct record_rule rule;
	bool (*is_valid)(const void *value);
} decoders[] = {
#define SCOPE SCOPE_RUN
#define HOLDER struct description
#include "abi/settings/run.def"
#undef SCOPE
#undef HOLDER
#define SCOPE SCOPE_DISK
#define HOLDER struct disk_description
#include "abi/settings/disk.def"
#undef SCOPE
#undef HOLDER
#define SCOPE SCOPE_PEER
#define HOLDER struct peer_description
#include "abi/settings/peer.def"
};

static const struct decoder *find_decoder(__u32 tag)
{
	for (size_t i = 0; i < sizeof(decoders) / sizeof(*decoders); i++) {
		if (decoders[i].rule.tag == tag)
			return &decoders[i];
	}
	return NULL;
}

const struct record_rule *record_rule(__u32 tag)
{
	const struct decoder *decoder = find_decoder(tag);

	return decoder ? &decoder->rule : NULL;
}

bool records_take(struct records *rest, struct record *record)
{
	struct launch_record header;
	size_t size;

	if (rest->size < sizeof(header))
		return false;
	memcpy(&header, rest->bytes, sizeof(header));
	size = sizeof(header) + (size_t)header.size + -header.size % 8;
	if (size > rest->size)
		return false;
	*record = (struct record){
		.tag = header.tag,
		.whole = { rest->bytes, size },
		.value = { rest->bytes + sizeof(header), header.size },
	};
	*rest = (struct records){ rest->bytes + size, rest->size - size };
	return true;
}

/* The run, or its latest disk or peer. NULL if there is none yet, or no room for another. */
static void *holder_for(struct description *description, const struct decoder *decoder)
{
	bool is_new = decoder->rule.opens != SCOPE_RUN;

	if (decoder->scope == SCOPE_PEER) {
		description->peer_count += is_new;
		return description->peer_count ? &description->peers[description->peer_count - 1] :
						 NULL;
	}
	if (decoder->scope == SCOPE_RUN)
		return description;
	if (description->disk_count == (is_new ? LAUNCH_MAX_DISKS : 0))
		return NULL;
	description->disk_count += is_new;
	return &description->disks[description->disk_count - 1];
}

static bool has_shape(const struct place *place, struct records value)
{
	switch (place->shape) {
	case SHAPE_VALUE:
	case SHAPE_VALUES:
		return value.size == place->size;
	case SHAPE_TEXT:
	case SHAPE_TEXTS:
		return value.size && strnlen(value.bytes, value.size) == value.size - 1;
	case SHAPE_SWITCH:
		return !value.size;
	case SHAPE_SECRET:
		return true;
	}
	return false;
}

static int store(const struct decoder *decoder, void *field, struct records value)
{
	const struct place *place = &decoder->place;
	const void *item = place->shape == SHAPE_TEXTS ? (void *)&value.bytes : value.bytes;

	switch (place->shape) {
	case SHAPE_VALUE:
		memcpy(field, value.bytes, value.size);
		explicit_bzero(value.bytes, value.size);
		break;
	case SHAPE_SWITCH:
		*(bool *)field = true;
		break;
	case SHAPE_TEXT:
		*(const char **)field = value.bytes;
		break;
	case SHAPE_SECRET:
		*(struct secret *)field = (struct secret){ value.bytes, value.size };
		break;
	case SHAPE_TEXTS:
	case SHAPE_VALUES:
		if (decoder->rule.most && ((struct any_list *)field)->count == decoder->rule.most)
			return -EINVAL;
		return list_add_item(field, item, place->size) ? 0 : -ENOMEM;
	}
	return 0;
}

static int decode(struct description *description, const struct record *record)
{
	const struct decoder *decoder = find_decoder(record->tag);
	void *holder;

	if (!decoder || !has_shape(&decoder->place, record->value) ||
	    !decoder->is_valid(record->value.bytes))
		return -EINVAL;
	holder = holder_for(description, decoder);
	if (!holder || (*place_has(&decoder->place, holder) && !place_is_list(&decoder->place)))
		return -EINVAL;
	*place_has(&decoder->place, holder) = true;
	return store(decoder, place_field(&decoder->place, holder), record->value);
}

static bool is_whole_disk(const struct disk_description *disk, bool is_root)
{
	if (disk->has_verity && disk->mode == LAUNCH_DISK_WRITABLE)
		return false;
	if (is_root)
		return disk->name && !disk->at && !disk->raw;
	return disk->name && disk->at && disk->mode != LAUNCH_DISK_EPHEMERAL;
}

static bool is_whole(const struct description *description)
{
	for (unsigned int i = 0; i < description->disk_count; i++) {
		if (!is_whole_disk(&description->disks[i], !i))
			return false;
	}
	if (!description->has_tunnel && (description->peer_count || description->has_untunnelled ||
					 description->has_tunnel_addresses))
		return false;
	return description->disk_count &&
	       (description->arguments.count || description->uses_entry_point);
}

/* At once, since an array that grew would leave copies of preshared keys behind. */
static bool make_room_for_peers(struct description *description, struct records rest)
{
	struct record record;
	size_t count = 0;

	while (records_take(&rest, &record))
		count += record.tag == LAUNCH_TUNNEL_PEER;
	description->peers = calloc(count, sizeof(*description->peers));
	return description->peers || !count;
}

/* What the owner has left to the host takes the place of the owner's defaults. */
static int take_supplied(struct description *description)
{
	for (char **each = description->supplied_variables.items; each && *each; each++) {
		if (!texts_hold(&description->host_variables, *each))
			return -EINVAL;
		if (!list_add_item(&description->variables, each, sizeof(*each)))
			return -ENOMEM;
	}
	if (description->supplied_name_servers.count) {
		free(description->name_servers.items);
		description->name_servers = description->supplied_name_servers;
		description->supplied_name_servers = (struct address_list){ 0 };
	}
	return 0;
}

int description_parse(struct description *description, char *untrusted_bytes, size_t size)
{
	struct records rest = { untrusted_bytes, size };
	struct record record;
	int error = 0;

	*description = (struct description){ 0 };
	memset(&description->streams, LAUNCH_STREAM_NULL, sizeof(description->streams));
	if (!make_room_for_peers(description, rest))
		return -ENOMEM;
	while (!error && rest.size)
		error = records_take(&rest, &record) ? decode(description, &record) : -EINVAL;
	return error ?: is_whole(description) ? take_supplied(description) : -EINVAL;
}
