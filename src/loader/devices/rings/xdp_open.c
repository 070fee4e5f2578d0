// SPDX-License-Identifier: GPL-2.0
/* Looks at an interface, gets AF_XDP sockets on it, and maps their rings. */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if_arp.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/address.h"
#include "host/report.h"
#include "loader/devices/helper_call.h"
#include "loader/devices/rings/xdp.h"

#include <linux/ethtool.h>
#include <linux/if_xdp.h>
#include <linux/sockios.h>

static struct xdp_request request;
static struct xdp_grant grant;
static struct host_ring_card card;

static bool __attribute__((format(printf, 2, 3)))
refuse(struct device_error *error, const char *format, ...)
{
	char text[sizeof(grant.problem)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	device_error_set(error, "xdp:%s: %s", request.interface, text);
	return false;
}

/* Through a socket, since /sys may show another network namespace. */
static bool ask(int fd, unsigned long command, struct ifreq *answer)
{
	memcpy(answer->ifr_name, request.interface, IF_NAMESIZE);
	return !ioctl(fd, command, answer);
}

static bool inspect_link(int fd, unsigned int wanted_mtu, struct device_error *error)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq answer = { 0 };

	if (!ask(fd, SIOCGIFHWADDR, &answer))
		return refuse(error, "there is no such interface; `ip link` lists them");
	if (answer.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		return refuse(error, "it is not an Ethernet interface; " XDP_INSTEAD);
	memcpy(card.mac, answer.ifr_hwaddr.sa_data, ETH_ALEN);
	if (!ask(fd, SIOCGIFFLAGS, &answer) || !(answer.ifr_flags & IFF_UP))
		return refuse(error, "it is down; run `sudo ip link set %s up`", request.interface);

	ask(fd, SIOCGIFMTU, &answer);
	card.mtu = answer.ifr_mtu;
	if (card.mtu > HOST_XDP_MAX_MTU(HOST_XDP_LARGE_FRAME))
		return refuse(
			error,
			"its MTU of %llu is too large; run `sudo ip link set %s mtu %d`, or " XDP_INSTEAD,
			card.mtu, request.interface, HOST_XDP_MAX_MTU(HOST_XDP_LARGE_FRAME));
	if (wanted_mtu > card.mtu)
		return refuse(error, "--mtu %u is more than its own %llu", wanted_mtu, card.mtu);
	card.frame_size = card.mtu > HOST_XDP_MAX_MTU(HOST_XDP_SMALL_FRAME) ? HOST_XDP_LARGE_FRAME :
									      HOST_XDP_SMALL_FRAME;

	answer.ifr_data = (void *)&driver;
	/* Only a card has a place on a bus, and a virtio card's frames may come from a veth. */
	card.is_virtual = !ask(fd, SIOCETHTOOL, &answer) || !strchr(driver.bus_info, ':') ||
			  !strcmp(driver.driver, "virtio_net");
	return true;
}

static bool choose_queues(int fd, const struct xdp_choice *options, struct device_error *error)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ifreq answer = { .ifr_data = (void *)&channels };
	unsigned int count;

	ask(fd, SIOCETHTOOL, &answer);
	count = channels.combined_count + channels.rx_count ?: 1;
	if (options->has_queue && options->queue >= count)
		return refuse(error, "there is no queue %u; the last is %u", options->queue,
			      count - 1);
	if (!options->has_queue && count > HOST_XDP_MAX_QUEUES)
		return refuse(error,
			      "it has over %d queues; name one, or use fewer with `ethtool -L`",
			      HOST_XDP_MAX_QUEUES);
	request.first_queue = options->has_queue ? options->queue : 0;
	card.queue_count = request.queue_count = options->has_queue ? 1 : count;
	return true;
}

static bool is_same(const struct sockaddr *host, const struct launch_address *address)
{
	struct launch_address own;

	if (host->sa_family != AF_INET && host->sa_family != AF_INET6)
		return false;
	own = address_from_socket(host);
	return address_equal(&own, address);
}

/* Taking one of the host's addresses would cut it off, and its administrator with it. */
static bool check_addresses(struct device_error *error)
{
	const struct launch_address *taken = NULL;
	struct ifaddrs *list;

	if (getifaddrs(&list))
		return refuse(error, "cannot list the host's addresses: %m");
	for (const struct ifaddrs *each = list; each; each = each->ifa_next) {
		for (unsigned int i = 0; each->ifa_addr && i < request.address_count; i++) {
			if (is_same(each->ifa_addr, &request.addresses[i]))
				taken = &request.addresses[i];
		}
	}
	freeifaddrs(list);
	return !taken || refuse(error, "%s is the host's own address; give --ip another",
				address_text(taken));
}

/* Cards and switches pass a neighbour solicitation on only if somebody has joined its group. */
static void listen_for_neighbours(const struct launch_address *address)
{
	static int fd = -1;
	struct ipv6_mreq group = { .ipv6mr_interface = if_nametoindex(request.interface) };

	if (address->version != 6)
		return;
	if (fd < 0)
		fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	inet_pton(AF_INET6, "ff02::1:ff00:0", &group.ipv6mr_multiaddr);
	memcpy(&group.ipv6mr_multiaddr.s6_addr[13], &address->bytes[13], 3);
	if (setsockopt(fd, IPPROTO_IPV6, IPV6_JOIN_GROUP, &group, sizeof(group)) &&
	    errno != EADDRINUSE)
		report_info("xdp:%s: cannot join an IPv6 group: %m", request.interface);
}

static bool map_ring(struct host_ring *ring, int fd, const struct xdp_ring_offset *offsets,
		     size_t entry_size, off_t which)
{
	char *start = mmap(NULL, offsets->desc + HOST_XDP_ENTRIES * entry_size,
			   PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, which);

	*ring = (struct host_ring){
		.entries = (uintptr_t)start + offsets->desc,
		.producer = (uintptr_t)start + offsets->producer,
		.consumer = (uintptr_t)start + offsets->consumer,
	};
	return start != MAP_FAILED;
}

static bool map_queue(unsigned int index, struct xdp_flags *flags)
{
	struct host_xdp_queue *queue = &card.queues[index];
	size_t memory = HOST_XDP_MEMORY(card.frame_size);
	struct xdp_mmap_offsets at;
	socklen_t size = sizeof(at);
	int fd = grant.sockets[index];

	queue->frames = (uintptr_t)mmap(NULL, memory, PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_POPULATE, grant.memory, index * memory);
	if (queue->frames == (uintptr_t)MAP_FAILED ||
	    getsockopt(fd, SOL_XDP, XDP_MMAP_OFFSETS, &at, &size) ||
	    !map_ring(&queue->fill, fd, &at.fr, sizeof(__u64), XDP_UMEM_PGOFF_FILL_RING) ||
	    !map_ring(&queue->sent, fd, &at.cr, sizeof(__u64), XDP_UMEM_PGOFF_COMPLETION_RING) ||
	    !map_ring(&queue->rx, fd, &at.rx, sizeof(struct xdp_desc), XDP_PGOFF_RX_RING) ||
	    !map_ring(&queue->tx, fd, &at.tx, sizeof(struct xdp_desc), XDP_PGOFF_TX_RING))
		return false;
	flags->fill = queue->fill.entries - at.fr.desc + at.fr.flags;
	flags->tx = queue->tx.entries - at.tx.desc + at.tx.flags;
	return true;
}

static bool map_queues(struct xdp_flags *flags, struct device_error *error)
{
	for (unsigned int i = 0; i < request.queue_count; i++) {
		if (map_queue(i, &flags[i]))
			continue;
		if (errno == EBUSY)
			return refuse(error,
				      "before Linux 6.4, only root can use AF_XDP; " XDP_INSTEAD);
		return refuse(error, "cannot map its rings: %m");
	}
	return true;
}

static bool ask_helper(struct device_error *error)
{
	char numbers[4][16], addresses[LAUNCH_MAX_ADDRESSES][INET6_ADDRSTRLEN];
	const uint32_t values[] = { request.first_queue, request.queue_count, request.frame_size,
				    request.mode };
	char *argv[7 + LAUNCH_MAX_ADDRESSES] = { "rkt-io-xdp", request.interface },
		       **word = argv + 2;
	static struct helper_call call;

	for (size_t i = 0; i < 4; i++)
		sprintf(*word++ = numbers[i], "%u", values[i]);
	for (unsigned int i = 0; i < request.address_count; i++)
		*word++ = (char *)address_print(&request.addresses[i], addresses[i]);
	call = (struct helper_call){ .argv = argv, .window = -1 };
	if (!helper_call(&call, error))
		return refuse(error, "%.*s%s", (int)sizeof(grant.problem), error->text,
			      strstr(error->text, XDP_INSTEAD) ? "" : ", or " XDP_INSTEAD);
	close(call.socket);
	grant.memory = call.fds[0];
	grant.link = call.fds[1];
	memcpy(grant.sockets, call.fds + 2, request.queue_count * sizeof(int));
	return true;
}

static bool get_sockets(struct xdp_flags *flags, struct device_error *error)
{
	if (xdp_create_sockets(&request, &grant))
		return map_queues(flags, error) &&
		       (xdp_connect(&request, &grant) || refuse(error, "%s", grant.problem));
	if (errno != EPERM)
		return refuse(error, "%s", grant.problem);
	close(grant.memory);
	return ask_helper(error) && map_queues(flags, error);
}

bool xdp_open(const struct xdp_choice *options, const struct launch_address *addresses,
	      unsigned int address_count, unsigned int mtu, struct device_error *error)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct xdp_flags flags[HOST_XDP_MAX_QUEUES];
	struct launch_address link_local;
	bool is_usable;

	memcpy(request.interface, options->interface, IF_NAMESIZE);
	memcpy(request.addresses, addresses, address_count * sizeof(*addresses));
	request.address_count = address_count;
	request.mode = options->generic	  ? XDP_MODE_GENERIC :
		       options->zero_copy ? XDP_MODE_ZERO_COPY :
					    XDP_MODE_COPY;
	is_usable = inspect_link(fd, mtu, error) && choose_queues(fd, options, error) &&
		    check_addresses(error);
	close(fd);
	request.frame_size = card.frame_size;
	if (!is_usable || !get_sockets(flags, error))
		return false;
	close(grant.memory);

	link_local = xdp_link_local(card.mac);
	listen_for_neighbours(&link_local);
	for (unsigned int i = 0; i < address_count; i++)
		listen_for_neighbours(&addresses[i]);
	return xdp_watch(request.interface, &card, &grant, flags, error);
}
