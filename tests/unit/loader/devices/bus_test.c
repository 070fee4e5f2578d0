// SPDX-License-Identifier: GPL-2.0
/* Which worker serves each device, and whether the device has it to itself. */
#include "check.h"

#define HOST_LIMITS_H
static unsigned int cores;
#define limits_cores() cores

#include "loader/devices/bus.c"
#include "loader/devices/worker.c"

#define CPUS 2

void wake_cpu(unsigned int cpu)
{
	FAIL("there is no CPU %u", cpu);
}

struct host_cpu *wake_host_cpu(unsigned int cpu)
{
	FAIL("there is no CPU %u", cpu);
}

static bool attach(struct device *device, struct host_pci *pci, struct device_error *error)
{
	(void)device, (void)pci, (void)error;
	return true;
}

/*
 * Each letter of `kinds` is a device: r for a real one, or s. In `workers`, a digit is the worker
 * of a software device. In `alone`, a + marks those that share theirs with no other.
 */
static void check_shares(unsigned int spare_cores, const char *kinds, const char *workers,
			 const char *alone)
{
	static const struct device_ops real = { .attach = attach }, software;
	struct device devices[HOST_PCI_MAX_FUNCTIONS], *list[HOST_PCI_MAX_FUNCTIONS];
	unsigned int count = strlen(kinds);
	struct device_error error;

	for (unsigned int i = 0; i < count; i++) {
		devices[i] = (struct device){ .ops = kinds[i] == 'r' ? &real : &software,
					      .dma_size = HOST_PCI_PAGE_SIZE };
		list[i] = &devices[i];
	}
	bus = (struct bus){ 0 };
	cores = CPUS + spare_cores;
	CHECK(bus_create(list, count, CPUS, &error));
	for (unsigned int index = 0; index < bus.worker_count; index++)
		start_devices(&(struct worker){ .index = index });
	for (unsigned int i = 0; i < count; i++) {
		CHECK_EQ(devices[i].has_own_worker, alone[i] == '+');
		if (kinds[i] == 's')
			CHECK_EQ(bus.pci.functions[i].need_wakeup,
				 (uintptr_t)&bus.shared->workers[workers[i] - '0']);
	}
}

int main(void)
{
	check_shares(0, "s", "0", "+");
	check_shares(1, "ss", "00", "--");
	check_shares(2, "sss", "010", "-+-");
	check_shares(9, "sss", "012", "+++");
	check_shares(1, "rs", " 0", "-+");
	check_shares(2, "srs", "0 1", "+-+");
}
