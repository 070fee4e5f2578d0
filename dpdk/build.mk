# SPDX-License-Identifier: GPL-2.0
# DPDK's ethdev, mbuf pools and virtio driver, as one object that exports only dpdk/port.h.

DPDK_B := $(B)/dpdk
# Files of these folders come from a patched copy, and all others from $(DPDK_SRC).
DPDK_PATCHED := drivers/net/virtio lib/mempool
DPDK_PATCHES := $(sort $(wildcard dpdk/patches/*.patch))

DPDK_FILES := \
	$(addprefix drivers/net/virtio/,virtio virtio_ethdev virtio_pci virtio_pci_ethdev \
		virtio_rxtx virtqueue) \
	$(addprefix lib/ethdev/,ethdev_driver ethdev_private ethdev_profile rte_ethdev) \
	$(addprefix lib/mempool/,rte_mempool rte_mempool_ops rte_mempool_ops_default) \
	drivers/mempool/ring/rte_mempool_ring lib/mbuf/rte_mbuf lib/ring/rte_ring

dpdk_path = $(if $(filter $(DPDK_PATCHED:=%),$1),$(DPDK_B)/src,$(DPDK_SRC))/$1
DPDK_INCLUDES := $(foreach folder,lib/eal/x86/include lib/eal/linux/include lib/eal/include \
	lib/eal/common lib/ethdev lib/kvargs lib/mbuf lib/mempool lib/meter lib/net lib/pci lib/ring \
	lib/telemetry drivers/bus/pci,$(call dpdk_path,$(folder)))
DPDK_CFLAGS := $(ENCLAVE_CFLAGS) -D_GNU_SOURCE -ffunction-sections -fdata-sections \
	-I. -Idpdk/include -Idpdk/virtio -include rte_config.h

DPDK_OWN_SRCS := $(wildcard dpdk/*.c dpdk/env/*.c)
DPDK_OWN_CFLAGS := $(DPDK_CFLAGS) $(DPDK_INCLUDES:%=-isystem %) $(WARNINGS)
DPDK_EXPORTS := dpdk_port_open dpdk_port_set_mtu dpdk_rx_pending dpdk_rx_next dpdk_rx_read \
	dpdk_tx_has_room dpdk_tx_is_empty dpdk_tx_reclaim dpdk_tx_begin dpdk_tx_write dpdk_tx_flush

$(DPDK_B)/src/.patched: $(DPDK_STAMP) $(DPDK_PATCHES) dpdk/patches dpdk/build.mk
	@echo "  PATCH   dpdk"
	@rm -rf $(@D) && mkdir -p $(@D)
	@cd $(DPDK_SRC) && cp -R --parents --no-preserve=mode $(DPDK_PATCHED) $(@D)
	@cat $(DPDK_PATCHES) | patch -s -p1 --fuzz=0 -d $(@D)
	@touch $@

# $(call dpdk_object,folder,more flags) makes the rules for folder/dpdk.o.
define dpdk_object
$1/upstream/%.o: $(DPDK_B)/src/.patched
	@mkdir -p $$(@D)
	@echo "  CC      $$(@:$(B)/%=%)"
	@$(CC) $(DPDK_CFLAGS) $(DPDK_INCLUDES:%=-I%) $2 -Wno-address-of-packed-member \
		-Werror=implicit-function-declaration -MMD -MP -MT $$@ -c $$(call dpdk_path,$$*).c -o $$@

$1/own/%.o: dpdk/%.c $(DPDK_B)/src/.patched
	@mkdir -p $$(@D)
	@echo "  CC      $$(@:$(B)/%=%)"
	@$(CC) $(DPDK_OWN_CFLAGS) $2 -MD -MP -c $$< -o $$@

# Dropping a function leaves its undefined symbols behind, until they are stripped as unneeded.
$1/dpdk.o: $(DPDK_OWN_SRCS:dpdk/%.c=$1/own/%.o) $(DPDK_FILES:%=$1/upstream/%.o)
	@echo "  LD      $$(@:$(B)/%=%)"
	@$(LD) -r --gc-sections $(DPDK_EXPORTS:%=-u %) $$^ -o $$@
	@objcopy $(DPDK_EXPORTS:%=-G %) $$$$(nm -uj $$@ | sed 's/^/--strip-unneeded-symbol=/') $$@

-include $(DPDK_OWN_SRCS:dpdk/%.c=$1/own/%.d) $(DPDK_FILES:%=$1/upstream/%.d)
endef

$(eval $(call dpdk_object,$(DPDK_B)))

ENCLAVE_OBJS += $(DPDK_B)/dpdk.o
