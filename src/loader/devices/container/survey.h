/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a container's network interface, and how it is set up. */
#ifndef LOADER_DEVICES_CONTAINER_SURVEY_H
#define LOADER_DEVICES_CONTAINER_SURVEY_H

#include <net/if.h>
#include <stdint.h>

#include "abi/settings.h"

struct container_interface {
	char name[IF_NAMESIZE];
	unsigned int index, mtu;
	uint8_t mac[6];
	/* Without what every IPv6 interface makes for itself. */
	struct address_list addresses;
	struct route_list routes;
	struct neighbour_list neighbours; /* the permanent ones */
};

/* It is the one that the default route leads to, or the only one with routes. Ends the run if none.
 */
const struct container_interface *container_survey(void);

#endif
