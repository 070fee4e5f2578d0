// SPDX-License-Identifier: GPL-2.0
/* The addresses and the ports of user-mode networking. */
#include "loader/settings/user_plan.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "abi/address.h"
#include "host/report.h"
#include "loader/settings/parsers/publish.h"

/* No frame leaves the machine, and large ones save work. libslirp takes no more. */
#define MAX_MTU 65520
#define IPV6_MIN_MTU 1280
/* Counted from the start of the network, which needs room for them. */
#define GATEWAY_NUMBER 2
#define NAME_SERVER_NUMBER 3
#define MIN_HOST_BITS 3

static const struct launch_address default4 = { 4, 24, { 10, 0, 2, 15 } };
static const struct launch_address default6 = { 6, 64, { 0xfd, [15] = 0x15 } };

static void add(struct address_list *list, const struct launch_address *address)
{
	if (list->count < LAUNCH_MAX_ADDRESSES)
		list_append(list, address, sizeof(*address));
}

static struct launch_address numbered(const struct launch_address *network, uint8_t number)
{
	struct launch_address address = *network;

	address.prefix = address.version == 4 ? 32 : 128;
	for (unsigned int bit = network->prefix; bit < address.prefix; bit++)
		address.bytes[bit / 8] &= ~(0x80 >> bit % 8);
	address.bytes[address.prefix / 8 - 1] |= number;
	return address;
}

static void plan_version(struct options *options, struct user_addresses *own,
			 const struct launch_address *by_default)
{
	for (unsigned int i = 0; i < options->addresses.count; i++) {
		if (options->addresses.items[i].version != by_default->version)
			continue;
		if (own->enclave.version)
			report_fail("--net user takes one --ip for IPv4, and one for IPv6");
		own->enclave = options->addresses.items[i];
	}
	if (!own->enclave.version) {
		own->enclave = *by_default;
		add(&options->addresses, &own->enclave);
	}
	own->gateway = numbered(&own->enclave, GATEWAY_NUMBER);
	own->name_server = numbered(&own->enclave, NAME_SERVER_NUMBER);
	if (own->gateway.prefix - own->enclave.prefix < MIN_HOST_BITS ||
	    address_equal(&own->enclave, &own->gateway) ||
	    address_equal(&own->enclave, &own->name_server))
		report_fail(
			"--ip: --net user needs a network of 8 addresses or more, and takes numbers %d and %d for itself",
			GATEWAY_NUMBER, NAME_SERVER_NUMBER);
	add(&options->gateways, &own->gateway);
}

static bool wants_ipv6(const struct options *options)
{
	for (char **setting = options->sysctls.items; setting && *setting; setting++) {
		if (strstr(*setting, "disable_ipv6=1") && !strstr(*setting, "lo.disable_ipv6"))
			return false;
	}
	return options->nic.mtu >= IPV6_MIN_MTU;
}

static bool is_published(const struct options *options, const struct launch_port *port)
{
	const struct published_port *all = (const void *)options->ports.bytes;

	for (size_t i = 0; i < options->ports.size / sizeof(*all); i++) {
		if (all[i].port == port->number && all[i].udp == (port->protocol == IPPROTO_UDP))
			return true;
	}
	return false;
}

static bool host_has_ipv6(void)
{
	int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && !close(fd);
}

/* A -p for the same port of the enclave says better where it is wanted. */
static void expose(struct options *options, const struct launch_port *port)
{
	int versions = options->user_network.six.enclave.version && host_has_ipv6() ? 2 : 1;
	const char *problem = NULL;

	if (is_published(options, port))
		return;
	for (int i = 0; i < versions && !problem; i++)
		problem = publish_add(&options->ports,
				      text_format("%s:%u:%u/%s", i ? "[::]" : "0.0.0.0",
						  port->number, port->number,
						  port->protocol == IPPROTO_UDP ? "udp" : "tcp"));
	if (problem)
		report_fail("--expose %u: %s", port->number, problem);
}

void user_plan(struct options *options)
{
	struct user_network *network = &options->user_network;

	if (options->gateways.count)
		report_fail("--gateway does not go with --net user, which is its own gateway");
	if (options->nic.mtu > MAX_MTU)
		report_fail("--mtu %u: the most for --net user is %d", options->nic.mtu, MAX_MTU);
	network->mtu = options->nic.mtu = options->nic.mtu ?: MAX_MTU;

	plan_version(options, &network->four, &default4);
	if (wants_ipv6(options))
		plan_version(options, &network->six, &default6);
	for (size_t i = 0; i < options->exposed.count; i++)
		expose(options, &options->exposed.items[i]);
	network->ports = (const struct published_port *)options->ports.bytes;
	network->port_count = options->ports.size / sizeof(*network->ports);
	for (unsigned int i = 0; i < network->port_count; i++) {
		if (network->ports[i].host.version == 6 && !network->six.enclave.version)
			report_fail(
				"-p names an IPv6 address, but --mtu or --sysctl turns IPv6 off");
	}
}
