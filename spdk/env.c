// SPDX-License-Identifier: GPL-2.0
/* SPDK's environment and utility libraries, as far as its NVMe driver needs them in an enclave. */
#include "spdk/env.h"
#include "spdk/log.h"
#include "spdk/string.h"
#include "spdk/util.h"

#include "spdk/enclave.h"

#define CONFIG_SUBSYSTEM_IDS 0x2c

/*
 * Enclave memory, whatever the flags say. The patches take what a device must reach from the DMA
 * window, and anything else that SPDK might hand to one fails in spdk_vtophys().
 */
void *spdk_zmalloc(size_t size, size_t alignment, uint64_t *physical, int socket, uint32_t flags)
{
	return spdk_platform_zalloc(size, alignment);
}

void spdk_free(void *memory)
{
	spdk_platform_free(memory);
}

/* The driver's one use is to create a bit array. */
void *spdk_realloc(void *memory, size_t size, size_t alignment)
{
	return memory ? NULL : spdk_platform_zalloc(size, alignment);
}

/* The window is contiguous, so the size that the caller asks about needs no trimming. */
uint64_t spdk_vtophys(void *memory, uint64_t *size)
{
	const void __host *shared = (__host_cast const void __host *)memory;

	if (!dma_window_contains(shared, size ? *size : 1))
		return SPDK_VTOPHYS_ERROR;
	return dma_window_iova(shared);
}

uint64_t spdk_get_ticks(void)
{
	return spdk_platform_now_ns();
}

uint64_t spdk_get_ticks_hz(void)
{
	return 1000000000;
}

void spdk_delay_us(unsigned int microseconds)
{
	uint64_t end = spdk_platform_now_ns() + microseconds * 1000ULL;

	while (spdk_platform_now_ns() < end)
		spdk_platform_relax();
}

bool spdk_process_is_primary(void)
{
	return true;
}

/* The host has given the enclave its functions for good. */
int spdk_pci_device_claim(struct spdk_pci_device *device)
{
	return 0;
}

void spdk_pci_device_unclaim(struct spdk_pci_device *device)
{
}

void spdk_pci_device_detach(struct spdk_pci_device *device)
{
}

struct spdk_pci_id spdk_pci_device_get_id(struct spdk_pci_device *device)
{
	const struct pci_function *function = enclave_function(device);
	const uint8_t *subsystem = &function->untrusted_config[CONFIG_SUBSYSTEM_IDS];

	return (struct spdk_pci_id){
		.class_id = function->class_code,
		.vendor_id = function->vendor,
		.device_id = function->device,
		.subvendor_id = subsystem[0] | subsystem[1] << 8,
		.subdevice_id = subsystem[2] | subsystem[3] << 8,
	};
}

/* SPDK's own version picks an implementation with CPUID. */
uint32_t spdk_u32log2(uint32_t value)
{
	return value ? 31 - __builtin_clz(value) : 0;
}

const char *spdk_strerror(int error)
{
	return "error";
}

static char first_error[160];
static bool has_error;

/* Every error in the driver ends in a failed call, whose caller reports the first of them. */
void spdk_log(enum spdk_log_level level, const char *file, const int line, const char *function,
	      const char *format, ...)
{
	va_list arguments;

	if (level != SPDK_LOG_ERROR || __atomic_test_and_set(&has_error, __ATOMIC_ACQUIRE))
		return;
	va_start(arguments, format);
	vsnprintf(first_error, sizeof(first_error), format, arguments);
	va_end(arguments);
	first_error[strcspn(first_error, "\n")] = '\0';
}

const char *enclave_error(const char *otherwise)
{
	return first_error[0] ? first_error : otherwise;
}

void enclave_forget_error(void)
{
	first_error[0] = '\0';
	__atomic_clear(&has_error, __ATOMIC_RELEASE);
}
