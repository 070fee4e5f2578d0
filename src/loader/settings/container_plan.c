// SPDX-License-Identifier: GPL-2.0
/* Makes the enclave's eth0 a copy of the container's. */
#include "loader/settings/container_plan.h"

#include "host/report.h"
#include "loader/bundle/bundle.h"
#include "loader/devices/container/takeover.h"

#define FIRST_INTERFACE_WITH_ROUTES 5

void container_plan(struct options *options)
{
	const char *own = options->addresses.count ? "--ip" :
			  options->gateways.count  ? "--gateway" :
			  options->has_mac	   ? "--mac" :
						     NULL;
	const struct container_interface *interface;

	if (own)
		report_fail("%s does not go with --net container, which keeps the container's own",
			    own);
	if (options->bundle && options->bundle->host_interface < FIRST_INTERFACE_WITH_ROUTES)
		report_fail(
			"--net container: %s is from a release that takes no routes; sign it again",
			options->signed_path);
	options->container = interface = container_survey();
	if (options->nic.mtu > interface->mtu)
		report_fail("--mtu %u: the container's %s has only %u", options->nic.mtu,
			    interface->name, interface->mtu);
	options->nic.mtu = options->nic.mtu ?: interface->mtu;
	options->addresses = interface->addresses;
	options->routes = interface->routes;
	options->neighbours = interface->neighbours;
	/* Now, since what a killed run has left would keep names from being looked up. */
	takeover_prepare(interface);
}
