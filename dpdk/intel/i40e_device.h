/* SPDX-License-Identifier: GPL-2.0 */
/* How much of i40e_ethdev.c is hardened. The compiler drops the rest. */
#ifndef DPDK_INTEL_I40E_DEVICE_H
#define DPDK_INTEL_I40E_DEVICE_H

/* All that the controller has, for its functions together. */
#define I40E_MOST_QUEUES 1536
#define I40E_MOST_VECTORS 1168

int i40e_shared_rx_status(void *queue, uint16_t offset);
int i40e_shared_tx_done_cleanup(void *queue, uint32_t limit);

/* These size tables and loops. The firmware is asked only once, so they stay as checked. */
static void i40e_check_capabilities(struct i40e_hw *hw)
{
	struct i40e_hw_capabilities *untrusted = &hw->func_caps;

	if (!untrusted->num_tx_qp || untrusted->num_tx_qp > I40E_MOST_QUEUES ||
	    !untrusted->num_rx_qp || untrusted->num_rx_qp > I40E_MOST_QUEUES)
		card_misbehaved("has an impossible number of queues");
	if (untrusted->num_msix_vectors < 2 || untrusted->num_msix_vectors > I40E_MOST_VECTORS)
		card_misbehaved("has an impossible number of interrupt vectors");
	if (untrusted->rss_table_size != RTE_ETH_RSS_RETA_SIZE_128 &&
	    untrusted->rss_table_size != RTE_ETH_RSS_RETA_SIZE_512)
		card_misbehaved("has an RSS table of an impossible size");
	untrusted->vmdq = untrusted->sr_iov_1_1 = false;
}

/*
 * There is no way to disarm. An XL710 whose vector is off holds received descriptors back until
 * they fill a cache line, and so would hide a lone frame from a CPU that polls.
 */
static const struct eth_dev_ops i40e_hardened_ops = {
	.dev_configure = i40e_dev_configure,
	.dev_start = i40e_dev_start,
	.dev_infos_get = i40e_dev_info_get,
	.allmulticast_enable = i40e_dev_allmulticast_enable,
	.link_update = i40e_dev_link_update,
	.rx_queue_setup = i40e_dev_rx_queue_setup,
	.tx_queue_setup = i40e_dev_tx_queue_setup,
	.rx_queue_intr_enable = i40e_dev_rx_queue_intr_enable,
	.tx_done_cleanup = i40e_shared_tx_done_cleanup,
};

#endif
