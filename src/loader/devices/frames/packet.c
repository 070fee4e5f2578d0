// SPDX-License-Identifier: GPL-2.0
/*
 * Parses and builds IP packets in Ethernet frames. Headers are copied, since a frame leaves them
 * unaligned.
 */
#include "loader/devices/frames/packet.h"

#include <errno.h>
#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/param.h>

#define MIN_TRANSPORT 8
#define TCP_FLAGS_OFFSET 13
/* Neighbour discovery takes no other. */
#define HOP_LIMIT 255
/* Of a refused packet: any IP header, and the start of what follows. */
#define MAX_QUOTE 96

static bool parse_ipv4(struct packet *packet, size_t room)
{
	struct iphdr ip;

	if (room < sizeof(ip))
		return false;
	memcpy(&ip, packet->ip, sizeof(ip));
	packet->size = ntohs(ip.tot_len);
	if (ip.version != 4 || ip.ihl * 4U < sizeof(ip) || packet->size < ip.ihl * 4U)
		return false;
	packet->source = address_from_bytes(4, &ip.saddr);
	packet->destination = address_from_bytes(4, &ip.daddr);
	packet->protocol = ip.protocol;
	packet->is_fragment = ntohs(ip.frag_off) & (IP_MF | IP_OFFMASK);
	if (!(ntohs(ip.frag_off) & IP_OFFMASK))
		packet->transport = packet->ip + ip.ihl * 4;
	return true;
}

/* libslirp knows no extension headers, so they count as unknown protocols. */
static bool parse_ipv6(struct packet *packet, size_t room)
{
	struct ip6_hdr ip;

	if (room < sizeof(ip))
		return false;
	memcpy(&ip, packet->ip, sizeof(ip));
	packet->size = sizeof(ip) + ntohs(ip.ip6_plen);
	packet->source = address_from_bytes(6, &ip.ip6_src);
	packet->destination = address_from_bytes(6, &ip.ip6_dst);
	packet->protocol = ip.ip6_nxt;
	packet->transport = packet->ip + sizeof(ip);
	return ip.ip6_vfc >> 4 == 6;
}

bool packet_parse(struct packet *packet, uint8_t *frame, size_t size)
{
	size_t room = size - ETH_HLEN, transport_size;
	uint16_t type;

	if (size < ETH_HLEN)
		return false;
	*packet = (struct packet){ .ip = frame + ETH_HLEN };
	type = get16(frame + offsetof(struct ether_header, ether_type));
	if (type == ETHERTYPE_IP ? !parse_ipv4(packet, room) :
				   type != ETHERTYPE_IPV6 || !parse_ipv6(packet, room))
		return false;
	if (packet->size > room)
		return false;
	if (!packet->transport)
		return true;

	transport_size = packet->ip + packet->size - packet->transport;
	if (transport_size < MIN_TRANSPORT)
		return false;
	packet->source_port = get16(packet->transport);
	packet->destination_port = get16(packet->transport + 2);
	if (packet->protocol == IPPROTO_TCP && !packet->is_fragment) {
		if (transport_size < sizeof(struct tcphdr))
			return false;
		packet->tcp_flags = packet->transport[TCP_FLAGS_OFFSET];
	}
	return true;
}

/* The Internet checksum's sum, which is added to `sum`. */
static uint16_t add_up(uint32_t sum, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i + 1 < size; i += 2)
		sum += get16(bytes + i);
	if (size % 2)
		sum += bytes[size - 1] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

static void adjust_checksum(uint8_t *field, const struct launch_address *old,
			    const struct launch_address *new)
{
	uint32_t without = 2 * 0xffff - get16(field) - add_up(0, old->bytes, address_size(old));

	put16(field, (uint16_t)~add_up(without, new->bytes, address_size(new)) ?: 0xffff);
}

void packet_set_source(struct packet *packet, const struct launch_address *source)
{
	bool four = source->version == 4;

	if (four)
		adjust_checksum(packet->ip + offsetof(struct iphdr, check), &packet->source,
				source);
	if (packet->transport && get16(packet->transport + offsetof(struct udphdr, check)))
		adjust_checksum(packet->transport + offsetof(struct udphdr, check), &packet->source,
				source);
	memcpy(packet->ip +
		       (four ? offsetof(struct iphdr, saddr) : offsetof(struct ip6_hdr, ip6_src)),
	       source->bytes, address_size(source));
	packet->source = *source;
}

uint8_t *packet_make_ip_header(uint8_t *frame, const struct launch_address *source,
			       const struct launch_address *destination, uint8_t protocol,
			       size_t payload_size)
{
	struct ip6_hdr six = { 0 };
	struct iphdr four = { 0 };

	put16(frame + offsetof(struct ether_header, ether_type),
	      source->version == 4 ? ETHERTYPE_IP : ETHERTYPE_IPV6);
	if (source->version == 6) {
		six.ip6_vfc = 6 << 4;
		six.ip6_plen = htons(payload_size);
		six.ip6_nxt = protocol;
		six.ip6_hlim = HOP_LIMIT;
		memcpy(&six.ip6_src, source->bytes, sizeof(six.ip6_src));
		memcpy(&six.ip6_dst, destination->bytes, sizeof(six.ip6_dst));
		return mempcpy(frame + ETH_HLEN, &six, sizeof(six));
	}
	four.version = 4;
	four.ihl = sizeof(four) / 4;
	four.tot_len = htons(sizeof(four) + payload_size);
	four.ttl = HOP_LIMIT;
	four.protocol = protocol;
	memcpy(&four.saddr, source->bytes, sizeof(four.saddr));
	memcpy(&four.daddr, destination->bytes, sizeof(four.daddr));
	four.check = htons(~add_up(0, (uint8_t *)&four, sizeof(four)));
	return mempcpy(frame + ETH_HLEN, &four, sizeof(four));
}

uint16_t packet_pseudo_sum(uint8_t protocol, size_t size, const struct launch_address *from,
			   const struct launch_address *to)
{
	return add_up(add_up(protocol + size, from->bytes, address_size(from)), to->bytes,
		      address_size(to));
}

void packet_finish_checksum(uint8_t *transport, size_t size, size_t offset)
{
	/* To UDP, 0 would mean that there is none. */
	put16(transport + offset, (uint16_t)~add_up(0, transport, size) ?: 0xffff);
}

static void set_icmp_checksum(uint8_t *icmp, size_t size, const struct launch_address *from,
			      const struct launch_address *to)
{
	uint16_t sum = from->version == 6 ? packet_pseudo_sum(IPPROTO_ICMPV6, size, from, to) : 0;

	put16(icmp + offsetof(struct icmphdr, checksum), ~add_up(sum, icmp, size));
}

size_t packet_make_refusal(uint8_t frame[PACKET_REFUSAL_SIZE], const struct packet *refused,
			   int error)
{
	const struct launch_address *from = &refused->destination, *to = &refused->source;
	size_t quote_size = MIN(refused->size, MAX_QUOTE);
	/* The two versions' headers have one shape. */
	size_t size = sizeof(struct icmphdr) + quote_size;
	bool four = from->version == 4;
	uint8_t *icmp =
		packet_make_ip_header(frame, from, to, four ? IPPROTO_ICMP : IPPROTO_ICMPV6, size);

	memset(icmp, 0, sizeof(struct icmphdr));
	icmp[0] = four ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH;
	if (error == ECONNREFUSED)
		icmp[1] = four ? ICMP_PORT_UNREACH : ICMP6_DST_UNREACH_NOPORT;
	else if (error == ENETUNREACH)
		icmp[1] = four ? ICMP_NET_UNREACH : ICMP6_DST_UNREACH_NOROUTE;
	else
		icmp[1] = four ? ICMP_HOST_UNREACH : ICMP6_DST_UNREACH_ADDR;
	memcpy(icmp + sizeof(struct icmphdr), refused->ip, quote_size);
	set_icmp_checksum(icmp, size, from, to);
	return icmp + size - frame;
}

static size_t make_arp(uint8_t *frame, const uint8_t *mac, const struct launch_address *address)
{
	struct ether_arp arp = { .ea_hdr = { htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), ETH_ALEN,
					     sizeof(struct in_addr), htons(ARPOP_REQUEST) } };

	memcpy(arp.arp_sha, mac, ETH_ALEN);
	memcpy(arp.arp_spa, address->bytes, sizeof(arp.arp_spa));
	memcpy(arp.arp_tpa, address->bytes, sizeof(arp.arp_tpa));
	put16(frame + offsetof(struct ether_header, ether_type), ETHERTYPE_ARP);
	memcpy(frame + ETH_HLEN, &arp, sizeof(arp));
	return ETH_HLEN + sizeof(arp);
}

size_t packet_make_announcement(uint8_t frame[PACKET_ANNOUNCEMENT_SIZE], const uint8_t *mac,
				const struct launch_address *address,
				const struct launch_address *gateway)
{
	struct nd_neighbor_advert advert = { .nd_na_type = ND_NEIGHBOR_ADVERT };
	const struct nd_opt_hdr option = { ND_OPT_TARGET_LINKADDR, 1 };
	const size_t size = sizeof(advert) + sizeof(option) + ETH_ALEN;
	uint8_t *icmp, *end;

	memset(frame, 0xff, ETH_ALEN);
	memcpy(frame + ETH_ALEN, mac, ETH_ALEN);
	if (address->version == 4)
		return make_arp(frame, mac, address);
	memcpy(&advert.nd_na_target, address->bytes, sizeof(advert.nd_na_target));
	icmp = packet_make_ip_header(frame, address, gateway, IPPROTO_ICMPV6, size);
	end = mempcpy(icmp, &advert, sizeof(advert));
	end = mempcpy(end, &option, sizeof(option));
	end = mempcpy(end, mac, ETH_ALEN);
	set_icmp_checksum(icmp, size, address, gateway);
	return end - frame;
}
