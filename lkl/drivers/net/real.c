// SPDX-License-Identifier: GPL-2.0
/* What only a real card needs: its interrupt armed while a CPU sleeps, and a watch kept on it. */
#include <linux/delay.h>
#include <linux/reboot.h>
#include <linux/rtnetlink.h>
#include <linux/syscalls.h>

#include "../console/events.h"
#include "net.h"

/* No interrupt says that the card has made room. This is about half a ring at 40 Gbit/s. */
#define FULL_RING_SLEEP_NS (100 * NSEC_PER_USEC)
/* Starting a card resets its link, and negotiating a new one takes copper a few seconds. */
#define LINK_PATIENCE (6 * HZ)
/* Twice what Linux gives a queue, since it only resets the card. */
#define STUCK_PATIENCE_US (10 * USEC_PER_SEC)
/* For the program to save its data, once the card is dead. */
#define STOP_PATIENCE (30 * HZ)

/* Every sleeper arms anew, since some cards raise one interrupt and then no more. */
u64 nic_arm(struct lkl_poller *poller)
{
	struct nic *nic = container_of(poller, struct nic, card.poller);

	spin_lock(&nic->arm_lock);
	nic->sleepers++;
	dpdk_port_arm(nic->port, true);
	spin_unlock(&nic->arm_lock);

	if (!READ_ONCE(nic->card.up) || !netif_carrier_ok(nic->card.netdev))
		return U64_MAX;
	for_each_nic_queue(queue, nic) {
		if (netif_tx_queue_stopped(queue->card.tx))
			return FULL_RING_SLEEP_NS;
	}
	return U64_MAX;
}

/* The CPUs that are awake may be computing, so the card stays armed for as long as any sleeps. */
void nic_disarm(struct lkl_poller *poller)
{
	struct nic *nic = container_of(poller, struct nic, card.poller);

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
		netif_carrier_on(nic->card.netdev);
	else
		netif_carrier_off(nic->card.netdev);
	rtnl_unlock();
	return again_us;
}

/* Adds up the watch's own periods, since a jump of the clock is no fault of the card's. */
static bool has_stuck_queue(struct nic *nic, unsigned int period_us)
{
	for_each_nic_queue(queue, nic) {
		bool stuck;

		__netif_tx_lock_bh(queue->card.tx);
		stuck = dpdk_tx_is_stuck(queue->dpdk) && netif_carrier_ok(nic->card.netdev);
		__netif_tx_unlock_bh(queue->card.tx);
		queue->stuck_us = stuck ? queue->stuck_us + period_us : 0;
		if (queue->stuck_us > STUCK_PATIENCE_US)
			return true;
	}
	return false;
}

static void leave(struct nic *nic)
{
	rtnl_lock();
	dpdk_port_leave(nic->port);
	rtnl_unlock();
}

/* The drivers cannot start a card twice. A run that ends can be started again by its supervisor. */
static void watch(struct work_struct *work)
{
	struct nic *nic = container_of(work, struct nic, watch.work);
	unsigned int again_us;

	/* The program has had its time. */
	if (nic->failure) {
		leave(nic);
		ksys_sync();
		dpdk_os_fail(nic->failure);
	}
	again_us = update_carrier(nic);
	nic->failure = dpdk_port_failure(nic->port);
	if (!nic->failure && has_stuck_queue(nic, again_us))
		nic->failure = "has stopped sending, though its link is up";
	if (nic->failure)
		events_stop_program();
	schedule_delayed_work(&nic->watch,
			      nic->failure ? STOP_PATIENCE : usecs_to_jiffies(again_us));
}

static int end_of_run(struct notifier_block *block, unsigned long event, void *unused)
{
	struct nic *nic = container_of(block, struct nic, end_of_run);

	cancel_delayed_work_sync(&nic->watch);
	leave(nic);
	if (nic->failure)
		dpdk_os_fail(nic->failure);
	return NOTIFY_DONE;
}

void __init nic_watch_link(struct nic *nic)
{
	unsigned long deadline = jiffies + LINK_PATIENCE;
	unsigned int again_us = update_carrier(nic);

	while (!netif_carrier_ok(nic->card.netdev) && time_before(jiffies, deadline)) {
		fsleep(again_us);
		again_us = update_carrier(nic);
	}
	if (!netif_carrier_ok(nic->card.netdev))
		netdev_warn(nic->card.netdev, "starting without a link\n");
	INIT_DELAYED_WORK(&nic->watch, watch);
	/* After the drives have been shut down, since it may not return. */
	nic->end_of_run = (struct notifier_block){ .notifier_call = end_of_run, .priority = -1 };
	register_reboot_notifier(&nic->end_of_run);
	schedule_delayed_work(&nic->watch, usecs_to_jiffies(again_us));
}
