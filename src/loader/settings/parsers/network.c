// SPDX-License-Identifier: GPL-2.0
/* Parses the settings of the network card and of the tunnel. */
#include <linux/if_ether.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>

#include "abi/address.h"
#include "host/values.h"
#include "loader/settings/options.h"
#include "loader/settings/parsers/parsers.h"
#include "loader/settings/parsers/publish.h"

/* More than any address with its port, and little enough to copy onto the stack. */
#define MAX_TEXT_SIZE 128

static const char *after(const char *text, const char *start)
{
	return strncasecmp(text, start, strlen(start)) ? NULL : text + strlen(start);
}

/* NAME[:QUEUE][,generic|,zero-copy] */
static const char *parse_xdp(struct xdp_choice *xdp, const char *text)
{
	char *mode = strndupa(text, MAX_TEXT_SIZE), *queue = strsep(&mode, ",");
	const char *name = strsep(&queue, ":");

	xdp->has_queue = queue;
	xdp->generic = mode && !strcasecmp(mode, "generic");
	xdp->zero_copy = mode && !strcasecmp(mode, "zero-copy");
	if (!*name || (queue && !parse_number(queue, 0, UINT16_MAX, &xdp->queue)) ||
	    (mode && !xdp->generic && !xdp->zero_copy))
		return "expected xdp:NAME[:QUEUE][,generic], or ,zero-copy at its end";
	if (strlen(name) >= sizeof(xdp->interface))
		return "no interface has so long a name";
	strcpy(xdp->interface, name);
	return NULL;
}

const char *parse_card(const struct assignment *assignment)
{
	struct card_choice *card = assignment->field;
	const char *text = assignment->text;

	*card = (struct card_choice){
		.tap = after(text, "tap:"),
		.real_card = after(text, "pci:") ? text : NULL,
		.is_user = !strcasecmp(text, "user"),
		.is_container = !strcasecmp(text, "container"),
	};
	if (after(text, "xdp:"))
		return parse_xdp(&card->xdp, after(text, "xdp:"));
	if (card->tap ? !*card->tap :
			!card->real_card && !card->is_user && !card->is_container &&
				strcasecmp(text, "none"))
		return "expected none, user, container, tap:NAME, xdp:NAME or pci:ADDRESS";
	return card->tap && strlen(card->tap) >= IF_NAMESIZE ? "no interface has so long a name" :
							       NULL;
}

const char *parse_card_address(const struct assignment *assignment)
{
	struct launch_address *address = assignment->field;

	if (!parse_address_and_prefix(assignment->text, address))
		return "expected an address with its prefix length, such as 10.0.1.2/24 or fd00::2/64";
	if (address_is_loopback4(address))
		return "127.0.0.0/8 is the enclave's own loopback";
	return NULL;
}

const char *parse_card_mac(const struct assignment *assignment)
{
	static const uint8_t zero[ETH_ALEN];
	uint8_t *mac = assignment->field;

	if (!parse_mac(assignment->text, mac))
		return "expected an address such as 02:00:00:00:00:01";
	if (mac[0] & 1 || !memcmp(mac, zero, ETH_ALEN))
		return "a card cannot have a multicast or all-zero address";
	return NULL;
}

const char *parse_published_ports(const struct assignment *assignment)
{
	return publish_add(assignment->field, assignment->text);
}

const char *parse_bare_address(const struct assignment *assignment)
{
	if (!parse_address(assignment->text, assignment->field))
		return "expected an address such as 10.0.1.1 or fd00::1";
	return NULL;
}

/* The list gets no address for "host", as configuration.c sees to. */
const char *parse_name_server(const struct assignment *assignment)
{
	struct options *options = assignment->holder;

	if (!assignment->is_from_configuration)
		return parse_bare_address(assignment);
	if (!strcasecmp(assignment->text, "host"))
		options->takes_host_dns = true;
	else if (parse_bare_address(assignment))
		return "expected an address such as 10.0.1.1 or fd00::1, or \"host\"";
	return NULL;
}

const char *parse_listener(const struct assignment *assignment)
{
	struct launch_endpoint *endpoint = assignment->field;
	const char *text = assignment->text;
	const char *host = split_endpoint(
		text_format("%s%s", strchr(text, ':') ? "" : "localhost:", text), &endpoint->port);

	if (!host ||
	    !parse_address(strcasecmp(host, "localhost") ? host : "127.0.0.1", &endpoint->address))
		return "expected a port, or an address of this host with one, such as 0.0.0.0:9464";
	return NULL;
}

const char *parse_tunnel_address(const struct assignment *assignment)
{
	if (!parse_network(assignment->text, assignment->field))
		return "expected an address such as 10.0.0.2/24 or fd00::2/64";
	return NULL;
}

/* Two spellings of one network must not give two measurements. */
const char *parse_allowed_network(const struct assignment *assignment)
{
	struct launch_address *network = assignment->field;
	const char *problem = parse_tunnel_address(assignment);

	for (unsigned int bit = network->prefix; bit < 8 * sizeof(network->bytes); bit++)
		network->bytes[bit / 8] &= ~(0x80 >> bit % 8);
	return problem;
}

const char *parse_port(const struct assignment *assignment)
{
	char *protocol = strndupa(assignment->text, MAX_TEXT_SIZE);
	const char *digits = strsep(&protocol, "/");
	bool udp = protocol && !strcasecmp(protocol, "udp");
	unsigned int number;

	if (!parse_number(digits, 1, UINT16_MAX, &number) ||
	    (protocol && !udp && strcasecmp(protocol, "tcp")))
		return "expected a port from 1 to 65535, such as 443 or 53/udp";
	*(struct launch_port *)assignment->field =
		(struct launch_port){ number, udp ? IPPROTO_UDP : IPPROTO_TCP };
	return NULL;
}

const char *parse_peer_key(const struct assignment *assignment)
{
	static const __u8 none[LAUNCH_TUNNEL_KEY_SIZE];

	if (!parse_base64(assignment->text, strlen(assignment->text), assignment->field,
			  sizeof(none)) ||
	    !memcmp(assignment->field, none, sizeof(none)))
		return "expected a key as `wg pubkey` prints it";
	return NULL;
}

/* A name would make the measurement depend on what it resolves to. */
const char *parse_endpoint(const struct assignment *assignment)
{
	struct launch_peer *peer = assignment->field;
	const char *host = split_endpoint(strndupa(assignment->text, MAX_TEXT_SIZE), &peer->port);

	if (!host || !parse_address(host, &peer->endpoint))
		return "expected a numeric ADDRESS:PORT or [ADDRESS]:PORT";
	return NULL;
}
