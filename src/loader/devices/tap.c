// SPDX-License-Identifier: GPL-2.0
/* A TAP interface as the network card's backend. */
#include "loader/devices/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/if_tun.h>
#include <linux/sockios.h>

#include "host/report.h"
#include "loader/devices/frames/trains.h"

#define TUN_DEVICE "/dev/net/tun"
/* A run that was killed lets go of its TAP a moment later. */
#define BUSY_RETRIES 50
#define BUSY_RETRY_US 10000

/* TUN_F_USO4 and TUN_F_USO6, of Linux 6.2. */
#define TUN_F_TRAINS 0x60

#define TAP_OFFLOADS                                                                          \
	(1 << VIRTIO_NET_F_CSUM | 1 << VIRTIO_NET_F_HOST_TSO4 | 1 << VIRTIO_NET_F_HOST_TSO6 | \
	 1 << VIRTIO_NET_F_GUEST_CSUM | 1 << VIRTIO_NET_F_GUEST_TSO4 |                        \
	 1 << VIRTIO_NET_F_GUEST_TSO6)

/* A run has one network card. */
static struct {
	struct net_backend backend;
	char name[IFNAMSIZ];
	bool has_trains;
	struct outgoing_train outgoing;
	struct incoming_train incoming;
} tap;

static void __attribute__((noreturn)) fail(const char *action)
{
	if (errno == EBADFD)
		device_fail("the TAP interface %s was deleted while in use", tap.name);
	device_fail("cannot %s the TAP interface %s: %s", action, tap.name, strerror(errno));
}

/* These govern what the TAP hands us. It always accepts every offload. */
static unsigned long flags_for(uint64_t offloads)
{
	unsigned long flags = 0;

	if (offloads & 1 << VIRTIO_NET_F_GUEST_CSUM) {
		flags = TUN_F_CSUM;
		flags |= offloads & 1 << VIRTIO_NET_F_GUEST_TSO4 ? TUN_F_TSO4 : 0;
		flags |= offloads & 1 << VIRTIO_NET_F_GUEST_TSO6 ? TUN_F_TSO6 : 0;
	}
	return flags;
}

static void tap_set_offloads(struct net_backend *backend, uint64_t offloads)
{
	unsigned long flags = flags_for(offloads);

	tap.has_trains = flags && !ioctl(backend->fd, TUNSETOFFLOAD, flags | TUN_F_TRAINS);
	if (!tap.has_trains && ioctl(backend->fd, TUNSETOFFLOAD, flags))
		fail("set the offloads of");
}

/* They outlive us, and the TAP's next user may not expect them. */
static void clear_offloads(void)
{
	ioctl(tap.backend.fd, TUNSETOFFLOAD, 0UL);
}

static size_t tap_receive(struct net_backend *backend, const struct iovec *iov, unsigned int count)
{
	ssize_t size = train_take(&tap.incoming, iov, count);

	if (size)
		return size;
	size = readv(backend->fd, iov, count);
	if (size >= 0)
		return tap.has_trains && train_arrive(&tap.incoming, iov, count, size) ?
			       train_take(&tap.incoming, iov, count) :
			       (size_t)size;
	/* EINVAL drops a packet that no header can describe. EFAULT races a deletion. */
	if (errno != EAGAIN && errno != EINTR && errno != EINVAL && errno != EFAULT)
		fail("read from");
	return 0;
}

static void write_packet(struct net_backend *backend, const struct iovec *iov, unsigned int count)
{
	/* The other errors are of this packet, of memory, or of a TAP that is down. */
	if (writev(backend->fd, iov, count) < 0 && errno == EBADFD)
		fail("write to");
}

static void tap_end_batch(struct net_backend *backend)
{
	const struct pieces *train = train_depart(&tap.outgoing);

	if (train)
		write_packet(backend, train->iov, train->count);
}

static void tap_send(struct net_backend *backend, const struct iovec *iov, unsigned int count)
{
	if (tap.outgoing.count && train_join(&tap.outgoing, iov, count))
		return;
	tap_end_batch(backend);
	if (!tap.has_trains || !train_join(&tap.outgoing, iov, count))
		write_packet(backend, iov, count);
}

static int interface_ioctl(int fd, unsigned long command, struct ifreq *request)
{
	memcpy(request->ifr_name, tap.name, IFNAMSIZ);
	return ioctl(fd, command, request);
}

static bool missing(struct device_error *error)
{
	device_error_set(
		error,
		"there is no TAP interface %s; create it with `sudo ip tuntap add dev %s mode tap user %u`",
		tap.name, tap.name, geteuid());
	return false;
}

/* Asks through a socket, since /sys may show another network namespace. */
static bool inspect(int socket_fd, struct device_error *error)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = {};
	uint8_t *mac = tap.backend.default_mac;

	if (interface_ioctl(socket_fd, SIOCGIFMTU, &request))
		return missing(error);
	tap.backend.mtu = request.ifr_mtu;

	request.ifr_data = (void *)&driver;
	if (interface_ioctl(socket_fd, SIOCETHTOOL, &request) || strcmp(driver.driver, "tun") ||
	    strcmp(driver.bus_info, "tap")) {
		device_error_set(
			error,
			"%s is %s, not a TAP; create one with `sudo ip tuntap add dev NAME mode tap user %u`",
			tap.name,
			strcmp(driver.driver, "tun") ? "another kind of interface" :
						       "a TUN interface",
			geteuid());
		return false;
	}

	/* As unique and as lasting as the TAP's own, so that neighbours' caches stay right. */
	if (interface_ioctl(socket_fd, SIOCGIFHWADDR, &request))
		return missing(error);
	memcpy(mac, request.ifr_hwaddr.sa_data, ETH_ALEN);
	mac[0] = (mac[0] | 0x02) ^ 0x80;
	return true;
}

static bool refused(int cause, struct device_error *error)
{
	if (cause == EBUSY)
		device_error_set(
			error,
			"the TAP interface %s is in use; stop the program that has it open, or name another",
			tap.name);
	else if (cause == EPERM)
		device_error_set(
			error,
			"the TAP interface %s belongs to another user or group; recreate it with `sudo ip tuntap add dev %s mode tap user %u`",
			tap.name, tap.name, geteuid());
	else if (cause == EINVAL)
		device_error_set(
			error,
			"the TAP interface %s has several queues; recreate it without multi_queue",
			tap.name);
	else
		device_error_set(error, "cannot attach to the TAP interface %s: %s", tap.name,
				 strerror(cause));
	return false;
}

/* Makes one of that name if there is none. */
static int attach(int fd)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };
	int header_size = sizeof(struct virtio_net_hdr_v1);

	for (int retries = 0; interface_ioctl(fd, TUNSETIFF, &request); retries++) {
		if (errno != EBUSY || retries == BUSY_RETRIES)
			return -1;
		usleep(BUSY_RETRY_US);
	}
	return ioctl(fd, TUNSETVNETHDRSZ, &header_size);
}

static bool attach_existing(int fd, struct device_error *error)
{
	struct ifreq request = {};

	if (attach(fd) || ioctl(fd, TUNGETIFF, &request))
		return refused(errno, error);
	/* It went away since we looked, and TUNSETIFF made a new one. Closing removes that. */
	return request.ifr_flags & IFF_PERSIST ? true : missing(error);
}

static struct net_backend *become_backend(int fd)
{
	tap.backend.fd = fd;
	tap.backend.offloads = TAP_OFFLOADS;
	tap.backend.set_offloads = tap_set_offloads;
	tap.backend.receive = tap_receive;
	tap.backend.send = tap_send;
	tap.backend.end_batch = tap_end_batch;
	report_at_end(clear_offloads);
	return &tap.backend;
}

static bool find(const char *name, struct device_error *error)
{
	int socket_fd;
	bool found;

	/* The kernel would read a colon as the start of an alias, and a % as a pattern. */
	if (!*name || strlen(name) >= IFNAMSIZ || strpbrk(name, ":%/ \t\n")) {
		device_error_set(
			error,
			"'%s' cannot name a TAP interface; use 1 to %d characters, without spaces, ':', '%%' or '/'",
			name, IFNAMSIZ - 1);
		return false;
	}
	strcpy(tap.name, name);

	socket_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (socket_fd < 0)
		return refused(errno, error);
	found = inspect(socket_fd, error);
	close(socket_fd);
	return found;
}

struct net_backend *tap_open(const char *name, struct device_error *error)
{
	int fd;

	if (!find(name, error))
		return NULL;
	fd = open(TUN_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0) {
		device_error_set(
			error,
			"cannot open %s for %s: %s; it must exist with mode 666, in a container too",
			TUN_DEVICE, name, strerror(errno));
		return NULL;
	}
	if (attach_existing(fd, error))
		return become_backend(fd);
	close(fd);
	return NULL;
}

int tap_open_bare(const char *name, uint8_t default_mac[ETH_ALEN], struct device_error *error)
{
	if (!tap_open(name, error))
		return -1;
	if (ioctl(tap.backend.fd, TUNSETOFFLOAD, flags_for(TAP_OFFLOADS))) {
		refused(errno, error);
		return -1;
	}
	memcpy(default_mac, tap.backend.default_mac, ETH_ALEN);
	return tap.backend.fd;
}

int tap_create(const char *name)
{
	int fd = open(TUN_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	snprintf(tap.name, sizeof(tap.name), "%s", name);
	return fd < 0 || attach(fd) ? -1 : fd;
}

struct net_backend *tap_adopt(int fd, unsigned int mtu, const uint8_t mac[ETH_ALEN])
{
	tap.backend.mtu = mtu;
	memcpy(tap.backend.default_mac, mac, ETH_ALEN);
	return become_backend(fd);
}
