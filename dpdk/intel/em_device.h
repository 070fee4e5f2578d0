/* SPDX-License-Identifier: GPL-2.0 */
/* How much of em_ethdev.c is hardened, and its wake-ups. The compiler drops the rest. */
#ifndef DPDK_INTEL_EM_DEVICE_H
#define DPDK_INTEL_EM_DEVICE_H

#define EM_ID(name)                                                        \
	{                                                                  \
		RTE_PCI_DEVICE(E1000_INTEL_VENDOR_ID, E1000_DEV_ID_##name) \
	}

/* Those of upstream's cards that base/e1000_82571.c drives. */
static const struct rte_pci_id em_hardened_ids[] = {
	EM_ID(82571EB_COPPER),
	EM_ID(82571EB_FIBER),
	EM_ID(82571EB_SERDES),
	EM_ID(82571EB_SERDES_DUAL),
	EM_ID(82571EB_SERDES_QUAD),
	EM_ID(82571EB_QUAD_COPPER),
	EM_ID(82571EB_QUAD_COPPER_LP),
	EM_ID(82571EB_QUAD_FIBER),
	EM_ID(82571PT_QUAD_COPPER),
	EM_ID(82572EI),
	EM_ID(82572EI_COPPER),
	EM_ID(82572EI_FIBER),
	EM_ID(82572EI_SERDES),
	EM_ID(82573L),
	EM_ID(82574L),
	EM_ID(82574LA),
	EM_ID(82583V),
	{ .vendor_id = 0 },
};

/* 50 microseconds, in the card's units of 256 ns. */
#define EM_WAKE_UP_INTERVAL 195

int em_shared_rx_status(void *queue, uint16_t offset);
int em_shared_tx_done_cleanup(void *queue, uint32_t limit);

/* The 82574 alone has MSI-X, and there a cause of its own for each queue. */
static uint32_t em_receive_cause(const struct e1000_hw *hw)
{
	return hw->mac.type == e1000_82574 ? E1000_ICR_RXQ0 : E1000_ICR_RXT0;
}

static void em_set_up_wake_ups(struct e1000_hw *hw)
{
	E1000_WRITE_REG(hw, E1000_ITR, EM_WAKE_UP_INTERVAL);
	if (hw->mac.type != e1000_82574)
		return;
	/* Queue 0 raises vector 0, which clears the cause and masks nothing. */
	E1000_WRITE_REG(hw, E1000_IVAR, E1000_IVAR_INT_ALLOC_VALID);
	E1000_WRITE_REG(hw, E1000_EITR_82574(0), EM_WAKE_UP_INTERVAL);
	E1000_WRITE_REG(hw, E1000_EIAC_82574, E1000_ICR_RXQ0);
	E1000_WRITE_REG(hw, E1000_IAM, 0);
	E1000_WRITE_REG(hw, E1000_CTRL_EXT,
			E1000_READ_REG(hw, E1000_CTRL_EXT) | E1000_CTRL_EXT_IAME |
				E1000_CTRL_EXT_PBA_CLR);
}

static int em_arm(struct rte_eth_dev *dev, uint16_t queue __rte_unused)
{
	struct e1000_hw *hw = E1000_DEV_PRIVATE_TO_HW(dev->data->dev_private);

	/* The frames that were polled meanwhile have left their cause set. */
	E1000_WRITE_REG(hw, E1000_ICR, em_receive_cause(hw));
	E1000_WRITE_REG(hw, E1000_IMS, em_receive_cause(hw));
	E1000_WRITE_FLUSH(hw);
	return 0;
}

static int em_disarm(struct rte_eth_dev *dev, uint16_t queue __rte_unused)
{
	struct e1000_hw *hw = E1000_DEV_PRIVATE_TO_HW(dev->data->dev_private);

	E1000_WRITE_REG(hw, E1000_IMC, em_receive_cause(hw));
	return 0;
}

/* Asking the PHY takes several sleeps, so a link that stays up is left alone. */
static int em_link_update(struct rte_eth_dev *dev, int wait)
{
	struct e1000_hw *hw = E1000_DEV_PRIVATE_TO_HW(dev->data->dev_private);

	if (dev->data->dev_link.link_status && E1000_READ_REG(hw, E1000_STATUS) & E1000_STATUS_LU)
		return -1;
	return eth_em_link_update(dev, wait);
}

static int em_infos_get(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	int error = eth_em_infos_get(dev, info);

	info->max_mtu = info->max_rx_pktlen - E1000_ETH_OVERHEAD;
	return error;
}

static const struct eth_dev_ops em_hardened_ops = {
	.dev_configure = eth_em_configure,
	.dev_start = eth_em_start,
	.dev_infos_get = em_infos_get,
	.allmulticast_enable = eth_em_allmulticast_enable,
	.link_update = em_link_update,
	.mtu_set = eth_em_mtu_set,
	.rx_queue_setup = eth_em_rx_queue_setup,
	.tx_queue_setup = eth_em_tx_queue_setup,
	.rx_queue_intr_enable = em_arm,
	.rx_queue_intr_disable = em_disarm,
	.tx_done_cleanup = em_shared_tx_done_cleanup,
};

#endif
