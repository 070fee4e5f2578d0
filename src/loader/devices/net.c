// SPDX-License-Identifier: GPL-2.0
/* Plugs the software network card into the backend that the user chose. */
#include "loader/devices/net.h"

#include "host/report.h"
#include "loader/devices/container/takeover.h"
#include "loader/devices/tap.h"
#include "loader/devices/user/backend.h"
#include "loader/devices/virtio/net.h"

static struct net_backend *open_backend(const struct net_options *options,
					struct device_error *error)
{
	if (options->container)
		return takeover_start(options->container, options->kept_port);
	return options->tap ? tap_open(options->tap, error) :
			      user_open(options->user, options->mac, error);
}

struct device *net_open(const struct net_options *options, struct device_error *error)
{
	struct net_backend *backend = open_backend(options, error);

	if (!backend)
		return NULL;
	if (options->mtu > backend->mtu)
		report_warn(
			"%s has an MTU of %u, so larger frames may be lost; run `ip link set %s mtu %u`",
			options->tap, backend->mtu, options->tap, options->mtu);
	return virtio_net_open(backend, options->mac ?: backend->default_mac, error);
}
