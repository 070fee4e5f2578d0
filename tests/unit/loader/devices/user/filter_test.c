// SPDX-License-Identifier: GPL-2.0
/* What the filter makes of fragments, replies to clients, link-local addresses and damaged frames.
 */
#include <arpa/inet.h>
#include <stdlib.h>

#include "check.h"
#include "loader/devices/user/filter.c"
#include "loader/devices/frames/packet.c"

#define PUBLISHED 7
#define CLIENT 40000
#define NOW 1000

static const struct published_port published = { { 4, 32, { 127, 0, 0, 1 } }, 7, PUBLISHED, true };
static struct user_network network = {
	.four = { { 4, 24, { 10, 0, 2, 15 } },
		  { 4, 32, { 10, 0, 2, 2 } },
		  { 4, 32, { 10, 0, 2, 3 } } },
	.six = { { 6, 64, { 0xfd, [15] = 0x15 } },
		 { 6, 128, { 0xfd, [15] = 2 } },
		 { 6, 128, { 0xfd, [15] = 3 } } },
	.ports = &published,
	.port_count = 1,
};

static uint8_t frame[128];
static size_t frame_size;

static struct packet parsed(void)
{
	struct packet packet;

	CHECK(packet_parse(&packet, frame, frame_size));
	return packet;
}

static void make(const struct launch_address *from, uint16_t from_port,
		 const struct launch_address *to, uint16_t to_port, uint8_t protocol)
{
	uint8_t *transport =
		packet_make_ip_header(frame, from, to, protocol, sizeof(struct tcphdr));

	memset(transport, 0, sizeof(struct tcphdr));
	put16(transport, from_port);
	put16(transport + 2, to_port);
	frame_size = transport + sizeof(struct tcphdr) - frame;
}

static enum verdict verdict_at(uint64_t now)
{
	struct packet packet = parsed();

	return filter_outgoing(&network, &packet, now);
}

static enum verdict reply(uint16_t from_port, uint16_t to_port, uint64_t now)
{
	make(&network.four.enclave, from_port, &network.four.gateway, to_port, IPPROTO_UDP);
	return verdict_at(now);
}

static void receive(const struct launch_address *from, uint16_t from_port, uint16_t to_port)
{
	struct packet packet;

	make(from, from_port, &network.four.enclave, to_port, IPPROTO_UDP);
	packet = parsed();
	filter_incoming(&network, &packet, NOW);
}

static void only_recent_clients_of_published_ports_are_answered(void)
{
	static const struct launch_address elsewhere = { 4, 32, { 192, 0, 2, 1 } };

	receive(&elsewhere, CLIENT, PUBLISHED);
	receive(&network.four.gateway, CLIENT, PUBLISHED + 1);
	CHECK_EQ(reply(PUBLISHED, CLIENT, NOW), VERDICT_REFUSE);
	receive(filter_host_loopback(4), CLIENT, PUBLISHED);
	CHECK_EQ(reply(PUBLISHED, CLIENT, NOW + CLIENT_LIFETIME_MS - 1), VERDICT_PASS);
	CHECK_EQ(reply(PUBLISHED, CLIENT, NOW + CLIENT_LIFETIME_MS), VERDICT_REFUSE);
	CHECK_EQ(reply(PUBLISHED, CLIENT + 1, NOW), VERDICT_REFUSE);
	CHECK_EQ(reply(PUBLISHED + 1, CLIENT, NOW), VERDICT_REFUSE);
}

static void fragments_hide_nothing(void)
{
	uint8_t *ip = frame + ETH_HLEN;
	struct packet packet;

	make(&network.four.enclave, 1, &network.four.gateway, 2, IPPROTO_TCP);
	CHECK_EQ(verdict_at(NOW), VERDICT_PASS);
	put16(ip + offsetof(struct iphdr, frag_off), IP_MF);
	CHECK_EQ(verdict_at(NOW), VERDICT_DROP);
	put16(ip + offsetof(struct iphdr, frag_off), 1);
	CHECK_EQ(verdict_at(NOW), VERDICT_DROP);

	make(&network.four.enclave, 1, &network.four.gateway, 2, IPPROTO_UDP);
	put16(ip + offsetof(struct iphdr, frag_off), IP_MF);
	CHECK_EQ(verdict_at(NOW), VERDICT_REFUSE);
	/* The ports would be those of the frame's padding. */
	put16(ip + offsetof(struct iphdr, tot_len), sizeof(struct iphdr));
	CHECK(!packet_parse(&packet, frame, frame_size));
}

static struct launch_address address_from(const char *text)
{
	bool six = strchr(text, ':');
	uint8_t bytes[16];

	CHECK_EQ(inet_pton(six ? AF_INET6 : AF_INET, text, bytes), 1);
	return address_from_bytes(six ? 6 : 4, bytes);
}

/* On a frame in memory: nothing is sent. */
static enum verdict judge(const char *text, uint16_t port, uint8_t protocol, uint8_t tcp_flags)
{
	struct launch_address to = address_from(text);

	make(&user_addresses(&network, to.version)->enclave, PUBLISHED, &to, port, protocol);
	parsed().transport[TCP_FLAGS_OFFSET] = tcp_flags;
	return verdict_at(NOW);
}

static void link_local_services_take_an_option(void)
{
	static const char *const guarded[] = {
		"169.254.0.0",
		"169.254.169.254",
		"169.254.255.255",
		"100.100.100.200",
		"168.63.129.16",
		"192.0.0.192",
		"fd00:ec2::254",
		"fd00:ec2::23",
		"fd20:ce::254",
		"fd00:c1::a9fe:a9fe",
		"fd00:a9fe:a9fe::1",
		"fd00:42::42",
		"64:ff9b::169.254.169.254",
		"64:ff9b:1::168.63.129.16",
		"2002:a9fe:a9fe::1",
	};
	static const char *const ordinary[] = {
		"169.253.255.255", "169.255.0.0",	 "100.100.100.201",	"fd00:ec3::254",
		"fd20:ce::255",	   "64:ff9b::192.0.2.1", "2001:db8::a9fe:a9fe",
	};
	static const char *const never[] = { "::ffff:169.254.169.254", "::169.254.169.254",
					     "fe80::a9fe:a9fe" };

	for (int allowed = 0; allowed < 2; allowed++) {
		enum verdict expected = allowed ? VERDICT_PASS : VERDICT_REFUSE;

		network.allow_link_local = allowed;
		network.allow_host_loopback = !allowed;
		for (size_t i = 0; i < sizeof(guarded) / sizeof(*guarded); i++) {
			CHECK_EQ(judge(guarded[i], 80, IPPROTO_TCP, TH_SYN), expected);
			CHECK_EQ(judge(guarded[i], 80, IPPROTO_UDP, 0), expected);
			CHECK_EQ(judge(guarded[i], DNS_PORT, IPPROTO_TCP, TH_SYN), VERDICT_PASS);
			CHECK_EQ(judge(guarded[i], DNS_PORT, IPPROTO_UDP, 0), VERDICT_PASS);
		}
		CHECK_EQ(judge(guarded[1], DNS_PORT, IPPROTO_ICMP, 0), expected);
		for (size_t i = 0; i < sizeof(ordinary) / sizeof(*ordinary); i++)
			CHECK_EQ(judge(ordinary[i], 80, IPPROTO_TCP, TH_SYN), VERDICT_PASS);
		for (size_t i = 0; i < sizeof(never) / sizeof(*never); i++)
			CHECK_EQ(judge(never[i], 80, IPPROTO_TCP, TH_SYN), VERDICT_DROP);
	}
	network.allow_link_local = network.allow_host_loopback = false;

	judge(guarded[1], 80, IPPROTO_TCP, TH_SYN);
	put16(frame + ETH_HLEN + offsetof(struct iphdr, frag_off), IP_MF);
	CHECK_EQ(verdict_at(NOW), VERDICT_DROP);
}

static void link_local_clients_are_answered(void)
{
	const char *text = "169.254.1.1";
	struct launch_address client = address_from(text);

	CHECK_EQ(judge(text, CLIENT, IPPROTO_TCP, TH_SYN | TH_ACK), VERDICT_PASS);
	CHECK_EQ(judge(text, CLIENT + 2, IPPROTO_UDP, 0), VERDICT_REFUSE);
	receive(&client, CLIENT + 2, PUBLISHED);
	CHECK_EQ(judge(text, CLIENT + 2, IPPROTO_UDP, 0), VERDICT_PASS);
	/* That opens nothing on the loopback. */
	CHECK_EQ(reply(PUBLISHED, CLIENT + 2, NOW), VERDICT_REFUSE);
}

static uint16_t udp_sum(const struct packet *packet)
{
	size_t size = packet->ip + packet->size - packet->transport;
	uint16_t sum = add_up(IPPROTO_UDP + size, packet->source.bytes, 16);

	return add_up(add_up(sum, packet->destination.bytes, 16), packet->transport, size);
}

static void new_source_keeps_checksums_right(const struct user_addresses *own)
{
	for (int round = 0; round < 10000; round++) {
		bool four = own->enclave.version == 4;
		struct packet packet;

		make(filter_host_loopback(own->enclave.version), random(), &own->enclave, 9,
		     IPPROTO_UDP);
		packet = parsed();
		put16(packet.transport + offsetof(struct udphdr, check),
		      (uint16_t)~udp_sum(&packet) ?: 0xffff);
		filter_incoming(&network, &packet, NOW);
		packet = parsed();
		CHECK(address_equal(&packet.source, &own->gateway));
		CHECK_EQ(udp_sum(&packet), 0xffff);
		CHECK(!four || add_up(0, packet.ip, sizeof(struct iphdr)) == 0xffff);
	}
}

/* The sanitisers are the judges of all but the last check. */
static void damaged_frames_are_read_within_bounds(const struct user_addresses *own)
{
	unsigned int accepted = 0;

	for (int round = 0; round < 100000; round++) {
		uint8_t refusal[PACKET_REFUSAL_SIZE], *exact;
		struct packet packet;
		size_t size;

		make(&own->enclave, 1, &own->gateway, 2, round % 2 ? IPPROTO_TCP : IPPROTO_UDP);
		for (int i = 0; i < 3; i++)
			frame[random() % frame_size] = random();
		size = random() % 4 ? frame_size : 1 + random() % frame_size;
		exact = memcpy(malloc(size), frame, size);
		if (packet_parse(&packet, exact, size)) {
			accepted++;
			filter_outgoing(&network, &packet, NOW);
			filter_incoming(&network, &packet, NOW);
			packet_make_refusal(refusal, &packet, ECONNREFUSED);
		}
		free(exact);
	}
	CHECK(accepted > 10000 && accepted < 90000);
}

int main(void)
{
	srandom(1);
	only_recent_clients_of_published_ports_are_answered();
	fragments_hide_nothing();
	link_local_services_take_an_option();
	link_local_clients_are_answered();
	new_source_keeps_checksums_right(&network.four);
	new_source_keeps_checksums_right(&network.six);
	damaged_frames_are_read_within_bounds(&network.four);
	damaged_frames_are_read_within_bounds(&network.six);
	return 0;
}
