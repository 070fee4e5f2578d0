// SPDX-License-Identifier: GPL-2.0
/* What only a real card needs: its interrupt armed while a CPU sleeps, and its link watched. */
#include <linux/delay.h>
#include <linux/rtnetlink.h>

#include "net.h"

/* No interrupt says that the card has made room. This is about half a ring at 40 Gbit/s. */
#define FULL_RING_SLEEP_NS (100 * NSEC_PER_USEC)
/* Starting a card resets its link, and negotiating a new one takes copper a few seconds. */
#define LINK_PATIENCE (6 * HZ)

/* Every sleeper arms anew, since some cards raise one interrupt and then no more. */
u64 nic_arm(struct lkl_poller *poller)
{
	struct nic *nic = container_of(poller, struct nic, poller);

	spin_lock(&nic->arm_lock);
	nic->sleepers++;
	dpdk_port_arm(nic->port, true);
	spin_unlock(&nic->arm_lock);

	if (!READ_ONCE(nic->up) || !netif_carrier_ok(nic->netdev))
		return U64_MAX;
	for_each_nic_queue(queue, nic) {
		if (netif_tx_queue_stopped(queue->tx))
			return FULL_RING_SLEEP_NS;
	}
	return U64_MAX;
}

/* The CPUs that are awake may be computing, so the card stays armed for as long as any sleeps. */
void nic_disarm(struct lkl_poller *poller)
{
	struct nic *nic = container_of(poller, struct nic, poller);

	spin_lock(&nic->arm_lock);
	if (!--nic->sleepers)
		dpdk_port_arm(nic->port, false);
	spin_unlock(&nic->arm_lock);
}

/* Returns the microseconds until the next time. */
static unsigned int update_carrier(struct nic *nic)
{
	unsigned int again_us;

	rtnl_lock();
	if (dpdk_port_watch(nic->port, &again_us))
		netif_carrier_on(nic->netdev);
	else
		netif_carrier_off(nic->netdev);
	rtnl_unlock();
	return again_us;
}

static void watch(struct work_struct *work)
{
	struct nic *nic = container_of(work, struct nic, watch.work);

	schedule_delayed_work(&nic->watch, usecs_to_jiffies(update_carrier(nic)));
}

void __init nic_watch_link(struct nic *nic)
{
	unsigned long deadline = jiffies + LINK_PATIENCE;
	unsigned int again_us = update_carrier(nic);

	while (!netif_carrier_ok(nic->netdev) && time_before(jiffies, deadline)) {
		fsleep(again_us);
		again_us = update_carrier(nic);
	}
	if (!netif_carrier_ok(nic->netdev))
		netdev_warn(nic->netdev, "starting without a link\n");
	INIT_DELAYED_WORK(&nic->watch, watch);
	schedule_delayed_work(&nic->watch, usecs_to_jiffies(again_us));
}
