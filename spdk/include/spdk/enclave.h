/* SPDX-License-Identifier: GPL-2.0 */
/* What the patches call. It stands between SPDK's code and all that the host can write. */
#ifndef SPDK_ENCLAVE_H
#define SPDK_ENCLAVE_H

#include "spdk/nvme_spec.h"

#include "spdk/disk.h"

#define ENCLAVE_MAX_NAMESPACES HOST_PCI_NVME_MAX_NAMESPACE

/* SPDK's handle of a device is opaque to it, and here it is the function itself. */
struct spdk_pci_device;

static inline const struct pci_function *enclave_function(const struct spdk_pci_device *device)
{
	return (const struct pci_function *)device;
}

static inline uint32_t enclave_register_read_4(const struct spdk_pci_device *device,
					       uint32_t offset)
{
	return pci_register_read(enclave_function(device), 0, offset, 4);
}

static inline void enclave_register_write_4(const struct spdk_pci_device *device, uint32_t offset,
					    uint32_t value)
{
	pci_register_write(enclave_function(device), 0, offset, 4, value);
}

/* Every controller takes a 64-bit register as two halves, the low one first. */
static inline uint64_t enclave_register_read_8(const struct spdk_pci_device *device,
					       uint32_t offset)
{
	uint64_t low = enclave_register_read_4(device, offset);

	return low | (uint64_t)enclave_register_read_4(device, offset + 4) << 32;
}

static inline void enclave_register_write_8(const struct spdk_pci_device *device, uint32_t offset,
					    uint64_t value)
{
	enclave_register_write_4(device, offset, value);
	enclave_register_write_4(device, offset + 4, value >> 32);
}

/* NULL if the stride, in 32-bit words, takes it outside the BAR. */
static inline void __host *enclave_doorbell(const struct spdk_pci_device *device, uint64_t index,
					    uint32_t untrusted_stride)
{
	uint64_t first = offsetof(struct spdk_nvme_registers, doorbell);

	return pci_doorbell(enclave_function(device), 0, first + index * untrusted_stride * 4, 4);
}

static inline void enclave_write_command(void __host *entry, const struct spdk_nvme_cmd *command)
{
	for (size_t i = 0; i < sizeof(*command) / sizeof(uint64_t); i++)
		host_write64((uint64_t __host *)entry + i, ((const uint64_t *)command)[i]);
}

/* False if the entry is not there yet. The half with the phase is written last, so is read first.
 */
static inline bool enclave_read_completion(struct spdk_nvme_cpl *untrusted_copy,
					   const void __host *entry, unsigned int phase)
{
	uint64_t *halves = (uint64_t *)untrusted_copy;

	halves[1] = host_read64((const uint64_t __host *)entry + 1);
	if (untrusted_copy->status.p != phase)
		return false;
	halves[0] = host_read64(entry);
	return true;
}

/* The index if it is below the count, and otherwise 0, even while the processor speculates. */
static inline size_t enclave_clamp_index(size_t untrusted_index, size_t count)
{
	size_t mask;

	__asm__ volatile("cmp %2, %1; sbb %0, %0"
			 : "=r"(mask)
			 : "r"(untrusted_index), "r"(count)
			 : "cc");
	return untrusted_index & mask;
}

#define enclave_array_element(array, untrusted_index, count) \
	((untrusted_index) < (count) ? &(array)[enclave_clamp_index(untrusted_index, count)] : NULL)

/* The first error that SPDK logged since enclave_forget_error(), or else `otherwise`. */
const char *enclave_error(const char *otherwise);
void enclave_forget_error(void);

#endif
