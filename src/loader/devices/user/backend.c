// SPDX-License-Identifier: GPL-2.0
/* Gives the enclave's TCP to tcp/ and its other packets to libslirp, if the filter lets them by. */
#include "loader/devices/user/backend.h"

#include <errno.h>
#include <netinet/udp.h>

#include "host/monotonic.h"
#include "host/report.h"
#include "loader/devices/user/events.h"
#include "loader/devices/user/filter.h"
#include "loader/devices/user/link.h"
#include "loader/devices/frames/pieces.h"
#include "loader/devices/user/ports.h"
#include "loader/devices/user/sockets.h"
#include "loader/devices/user/tcp/segment.h"
#include "loader/devices/user/tcp/tcp.h"

/* In bytes that wait for the enclave. Further datagrams are left to the host's sockets. */
#define PAUSE_ABOVE (4 << 20)
#define RESUME_BELOW (1 << 20)

static const uint8_t default_mac[ETH_ALEN] = { 0x02, 0x00, 0x0a, 0x00, 0x02, 0x0f };

/* A run has one network card. */
static struct {
	struct net_backend backend;
	struct user_network network;
	Slirp *slirp;
	bool paused;
	bool up_to_date; /* libslirp has done nothing since sockets_update() */
} user;

/* The copy is what is judged, since the enclave could still change its own buffers. */
static struct {
	struct virtio_net_hdr_v1 header;
	uint8_t frame[NET_MAX_PACKET - sizeof(struct virtio_net_hdr_v1)];
} copy;

static ssize_t from_libslirp(const void *bytes, size_t size, void *unused)
{
	uint8_t *frame = link_add(bytes, size);
	struct packet packet;

	(void)unused;
	if (frame && packet_parse(&packet, frame, size))
		filter_incoming(&user.network, &packet, monotonic_ms());
	return size;
}

/* It checks UDP's checksum. The enclave's offset for that could point at the ports that were
 * judged. */
static void to_libslirp(const struct packet *packet, const struct pieces *whole)
{
	uint8_t *end = packet->ip + packet->size;
	bool is_summed = !(copy.header.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM);
	struct pieces rest;

	pieces_cut(&rest, whole->iov, whole->count, sizeof(copy.header) + SEGMENT_MAX_HEADERS,
		   SIZE_MAX);
	pieces_gather(copy.frame + SEGMENT_MAX_HEADERS, &rest);
	if (!is_summed && packet->protocol == IPPROTO_UDP && !packet->is_fragment)
		packet_finish_checksum(packet->transport, end - packet->transport,
				       offsetof(struct udphdr, check));
	slirp_input(user.slirp, copy.frame, end - copy.frame);
	user.up_to_date = false;
}

static void refuse(const struct packet *packet)
{
	const struct launch_address *to = &packet->destination;
	uint8_t frame[PACKET_REFUSAL_SIZE];

	if (address_is_in(to, &user_addresses(&user.network, to->version)->enclave))
		report_info("refused a packet for port %u of the host; see --allow-host-loopback",
			    packet->destination_port);
	else
		report_info("refused a packet for a link-local address; see --allow-link-local");
	link_send(frame, packet_make_refusal(frame, packet, ECONNREFUSED));
}

static void user_send(struct net_backend *backend, const struct iovec *iov, unsigned int count)
{
	struct pieces whole, head;
	struct packet packet;
	enum verdict verdict;

	(void)backend;
	pieces_cut(&whole, iov, count, 0, SIZE_MAX);
	if (whole.size < NET_MIN_PACKET || whole.size > NET_MAX_PACKET)
		return;
	pieces_cut(&head, iov, count, 0, sizeof(copy.header) + SEGMENT_MAX_HEADERS);
	pieces_gather(&copy, &head);
	if (!packet_parse(&packet, copy.frame, whole.size - sizeof(copy.header))) {
		if (get16(copy.frame + 2 * ETH_ALEN) == ETH_P_ARP)
			slirp_input(user.slirp, copy.frame, head.size - sizeof(copy.header));
		return;
	}
	verdict = filter_outgoing(&user.network, &packet, monotonic_ms());
	if (verdict == VERDICT_REFUSE)
		refuse(&packet);
	else if (verdict == VERDICT_PASS && packet.protocol == IPPROTO_TCP)
		tcp_take(&packet, iov, count, NET_MIN_PACKET);
	else if (verdict == VERDICT_PASS)
		to_libslirp(&packet, &whole);
}

static void user_start(struct net_backend *backend)
{
	(void)backend;
	tcp_start();
}

static void user_end_batch(struct net_backend *backend)
{
	(void)backend;
	tcp_end_batch();
}

/* In this order, since a SYN-ACK has to be ahead of its connection's data. */
static size_t user_receive(struct net_backend *backend, const struct iovec *iov, unsigned int count)
{
	(void)backend;
	return link_take(iov, count) ?: tcp_next(iov, count);
}

static bool user_serve(struct net_backend *backend)
{
	bool paused = link_waiting() > (user.paused ? RESUME_BELOW : PAUSE_ABOVE), worked;

	(void)backend;
	if (!user.up_to_date || paused != user.paused)
		sockets_update(user.slirp, !paused);
	user.paused = paused;
	worked = events_serve();
	user.up_to_date = !sockets_dispatch(user.slirp);
	return worked;
}

static void user_hand_over(struct net_backend *backend)
{
	(void)backend;
	ports_hand_over();
}

static void log_error(const char *text, void *unused)
{
	(void)unused;
	report_info("libslirp: %s", text);
}

static int64_t clock_ns(void *unused)
{
	(void)unused;
	return monotonic_ms() * 1000000;
}

/* The only timer is for router advertisements, which we do without. */
static void *new_timer(SlirpTimerId id, void *argument, void *unused)
{
	(void)id, (void)argument;
	return unused;
}

static void set_timer(void *timer, int64_t time, void *unused)
{
	(void)timer, (void)time, (void)unused;
}

static void socket_made(int fd, void *unused)
{
	(void)fd, (void)unused;
}

static void socket_closing(int fd, void *unused)
{
	(void)unused;
	sockets_forget(fd);
}

static void ignore(void *unused)
{
	(void)unused;
}

static const SlirpCb callbacks = {
	.send_packet = from_libslirp,
	.guest_error = log_error,
	.clock_get_ns = clock_ns,
	.timer_new_opaque = new_timer,
	.timer_mod = set_timer,
	.register_poll_fd = socket_made,
	.unregister_poll_fd = socket_closing,
	.notify = ignore,
};

static Slirp *new_slirp(const struct user_network *network)
{
	const struct user_addresses *four = &network->four, *six = &network->six;
	SlirpConfig config = {
		.version = 4,
		.in_enabled = true,
		.vnetmask.s_addr = htonl(UINT32_MAX << (32 - four->enclave.prefix)),
		.in6_enabled = six->enclave.version,
		.vprefix_len = six->enclave.prefix,
		.if_mtu = network->mtu,
		.if_mru = network->mtu,
		.disable_dhcp = true,
	};

	memcpy(&config.vhost, four->gateway.bytes, sizeof(config.vhost));
	memcpy(&config.vnameserver, four->name_server.bytes, sizeof(config.vnameserver));
	config.vnetwork.s_addr = config.vhost.s_addr & config.vnetmask.s_addr;
	memcpy(&config.vprefix_addr6, six->gateway.bytes, sizeof(config.vprefix_addr6));
	memcpy(&config.vhost6, six->gateway.bytes, sizeof(config.vhost6));
	memcpy(&config.vnameserver6, six->name_server.bytes, sizeof(config.vnameserver6));
	return slirp_new(&config, &callbacks, NULL);
}

/* Otherwise libslirp would hold the first datagrams back, to ask for the Ethernet address. */
static void announce(const struct user_addresses *addresses)
{
	uint8_t frame[PACKET_ANNOUNCEMENT_SIZE];

	if (addresses->enclave.version)
		slirp_input(user.slirp, frame,
			    packet_make_announcement(frame, user.backend.default_mac,
						     &addresses->enclave, &addresses->gateway));
}

struct net_backend *user_open(const struct user_network *network, const uint8_t *mac,
			      struct device_error *error)
{
	user.network = *network;
	user.backend = (struct net_backend){
		.offloads = 1 << VIRTIO_NET_F_GUEST_CSUM | 1 << VIRTIO_NET_F_CSUM |
			    1 << VIRTIO_NET_F_HOST_TSO4 | 1 << VIRTIO_NET_F_HOST_TSO6,
		.fd = events_open(),
		.mtu = network->mtu,
		.start = user_start,
		.receive = user_receive,
		.send = user_send,
		.end_batch = user_end_batch,
		.serve = user_serve,
		.hand_over = user_hand_over,
	};
	memcpy(user.backend.default_mac, mac ?: default_mac, ETH_ALEN);
	link_open(user.backend.default_mac);
	if (user.backend.fd < 0 || !tcp_open(&user.network) || !(user.slirp = new_slirp(network))) {
		device_error_set(error, "cannot start user-mode networking: %m");
		return NULL;
	}
	announce(&network->four);
	announce(&network->six);
	return ports_open(user.slirp, &user.network, error) ? &user.backend : NULL;
}
