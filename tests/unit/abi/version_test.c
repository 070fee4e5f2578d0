// SPDX-License-Identifier: GPL-2.0
/* Signed bundles hold enclaves that were built against these. A line may be added, never changed.
 */
#include <stddef.h>

#include "abi/console.h"
#include "abi/door.h"
#include "abi/host.h"
#include "abi/pci.h"
#include "abi/production.h"
#include "abi/quoting.h"
#include "abi/rings.h"
#include "abi/settings.h"
#include "abi/version.h"
#include "check.h"

#define SIZE(type, size) CHECK_EQ(sizeof(struct type), size)
#define AT(type, field, offset) CHECK_EQ(offsetof(struct type, field), offset)

static void version_1_numbers(void)
{
	CHECK_EQ(CONSOLE_RING_SIZE, 0x40000);
	CHECK_EQ(CONSOLE_CHUNK_SIZE, 0x10000);
	CHECK_EQ(CONSOLE_EVENT_SLOTS, 64);
	CHECK_EQ(ENTER_START, 1);
	CHECK_EQ(ENTER_RETURN, 2);
	CHECK_EQ(ENTER_KICK, 3);
	CHECK_EQ(ENTER_FAULT, 4);
	CHECK_EQ(HOST_RESUME, 0);
	CHECK_EQ(HOST_ABORT, 1);
	CHECK_EQ(HOST_EXIT, 2);
	CHECK_EQ(HOST_FAIL, 3);
	CHECK_EQ(HOST_LOG, 4);
	CHECK_EQ(HOST_SLEEP, 5);
	CHECK_EQ(HOST_YIELD, 6);
	CHECK_EQ(HOST_KICK, 7);
	CHECK_EQ(HOST_ARM_TIMER, 8);
	CHECK_EQ(HOST_TRIM_PAGES, 9);
	CHECK_EQ(HOST_REMOVE_PAGES, 10);
	CHECK_EQ(HOST_RESTRICT_PAGES, 11);
	CHECK_EQ(HOST_PCI_READ, 12);
	CHECK_EQ(HOST_PCI_WRITE, 13);
	CHECK_EQ(HOST_PCI_NOTIFY, 14);
	CHECK_EQ(HOST_CONSOLE_NOTIFY, 15);
	CHECK_EQ(HOST_QUOTING, 32);
	CHECK_EQ(HOST_DEBUG, 48);
	CHECK_EQ(HOST_TICK_NS, 4000000);
	CHECK_EQ(HOST_MIN_TSC_KHZ, 100000);
	CHECK_EQ(HOST_MAX_TSC_KHZ, 20000000);
	CHECK_EQ(HOST_MAX_CPUID_LEAVES, 256);
	CHECK_EQ(HOST_TEXT_SIZE, 1024);
	CHECK_EQ(HOST_BOOT_VERBOSE, 1);
	CHECK_EQ(HOST_PCI_MAX_FUNCTIONS, 32);
	CHECK_EQ(HOST_PCI_BARS, 6);
	CHECK_EQ(HOST_PCI_CONFIG_SIZE, 256);
	CHECK_EQ(HOST_PCI_PAGE_SIZE, 4096);
	CHECK_EQ(HOST_PCI_MAX_DMA_SIZE, 0x100000000);
	CHECK_EQ(HOST_PCI_CLASS_NVME, 0x10802);
	CHECK_EQ(HOST_PCI_NVME_MAX_NAMESPACE, 32);
	CHECK_EQ(HOST_PCI_NET_DMA_SIZE, 0xa00000);
	CHECK_EQ(HOST_PCI_SERVED, 1);
	CHECK_EQ(HOST_PCI_NVME_PRP, 2);
	CHECK_EQ(HOST_PCI_NVME_READ_ONLY, 4);
	CHECK_EQ(HOST_PCI_FLAGS, 7);
	CHECK_EQ(POLICY_PRODUCTION, 1);
	CHECK_EQ(POLICY_CONSOLE, 2);
	CHECK_EQ(POLICY_NETWORK, 4);
	CHECK_EQ(QUOTING_TARGET_SIZE, 512);
	CHECK_EQ(QUOTING_REPORT_SIZE, 432);
	CHECK_EQ(QUOTING_MAX_SIZE, 16384);
	CHECK_EQ(HOST_PCI_CLASS_RINGS, 0xff0000);
	CHECK_EQ(HOST_URING_DEPTH, 128);
	CHECK_EQ(HOST_URING_ENTRIES, 256);
	CHECK_EQ(HOST_XDP_MAX_QUEUES, 64);
	CHECK_EQ(HOST_XDP_FRAMES, 1024);
	CHECK_EQ(HOST_XDP_ENTRIES, 2048);
	CHECK_EQ(HOST_XDP_FIRST_FILL(1), 1022);
	CHECK_EQ(HOST_XDP_SMALL_FRAME, 2048);
	CHECK_EQ(HOST_XDP_LARGE_FRAME, 4096);
	CHECK_EQ(HOST_XDP_INSTANCE, 29291);
	CHECK_EQ(LAUNCH_STREAMS, 7);
	CHECK_EQ(LAUNCH_NIC, 12);
	CHECK_EQ(LAUNCH_ADDRESS, 13);
	CHECK_EQ(LAUNCH_GATEWAY, 14);
	CHECK_EQ(LAUNCH_DISK, 8);
	CHECK_EQ(LAUNCH_DISK_AT, 10);
	CHECK_EQ(SIGNED_OWNER, 257);
	CHECK_EQ(ENCLAVE_PARAMS, 0x7efff000);
	CHECK_EQ(ENCLAVE_POLICY, 0x7efff800);
	CHECK_EQ(ENCLAVE_SIGNED, 0x7f800000);
}

static void version_1_layouts(void)
{
	AT(host_boot, pci, 56);
	AT(host_boot, console, 64);
	AT(host_boot, launch, 72);
	AT(host_boot, clock, 88);
	AT(host_boot, debug, 96);
	SIZE(host_cpu, 1216);
	AT(host_cpu, deadline, 64);
	AT(host_cpu, armed, 128);
	AT(host_cpu, text, 192);
	SIZE(host_cpuid_leaf, 24);
	SIZE(host_pci_function, 376);
	AT(host_pci_function, bars, 24);
	AT(host_pci, functions, 32);
	SIZE(console_input, 65664);
	SIZE(console_output, 262272);
	SIZE(console_terminal, 328000);
	AT(host_console, events, 918224);
	AT(host_console, result, 918736);
	SIZE(launch_result, 4512);
	SIZE(launch_record, 8);
	SIZE(launch_streams, 3);
	SIZE(launch_nic, 4);
	SIZE(launch_address, 18);
	SIZE(host_quoting, 16824);
	SIZE(host_uring, 48);
	SIZE(host_ring_disk, 3104);
	AT(host_ring_disk, queues, 32);
	SIZE(host_xdp_queue, 104);
	AT(host_ring_card, queues, 40);
	AT(host_rings, disks, 6696);
	AT(enclave_policy, signed_size, 16);
}

static void version_2_numbers(void)
{
	CHECK_EQ(HOST_READ_CLOCK, 17);
	CHECK_EQ(HOST_CLOCK_DATE, 0);
	CHECK_EQ(HOST_CLOCK_ELAPSED, 1);
	CHECK_EQ(LAUNCH_RELOAD_SIGNAL, 26);
	CHECK_EQ(LAUNCH_LINGER, 27);
	CHECK_EQ(LAUNCH_SEARCH_DOMAINS, 28);
	CHECK_EQ(LAUNCH_DELIVERY, 29);
}

static void version_3_layouts(void)
{
	AT(host_console, memory_result, 923248);
	AT(launch_memory_result, pages_added, 0);
	AT(launch_memory_result, turns, 8);
}

static void version_4(void)
{
	CHECK_EQ(HOST_NOTICE, 18);
	CHECK_EQ(NOTICE_UNREACHABLE, 1);
	CHECK_EQ(NOTICE_NOT_THE_OWNER, 2);
	CHECK_EQ(NOTICE_INTERRUPTED, 3);
	CHECK_EQ(NOTICE_LEASE_HELD, 4);
	CHECK_EQ(NOTICE_SILENT, 5);
	CHECK_EQ(NOTICE_ANSWERING, 6);
	CHECK_EQ(LAUNCH_KEY_SERVER, 40);
	CHECK_EQ(LAUNCH_INSTANCE, 41);
	CHECK_EQ(SIGNED_KEY_SERVICE, 0x104);
	SIZE(launch_endpoint, 20);
	AT(launch_endpoint, port, 18);
}

static void version_5(void)
{
	CHECK_EQ(HOST_DOOR_NOTIFY, 19);
	CHECK_EQ(NOTICE_AWAITS_OWNER, 7);
	CHECK_EQ(NOTICE_STARTED, 8);
	CHECK_EQ(POLICY_ATTACH, 8);
	CHECK_EQ(DOOR_LINES, 4);
	CHECK_EQ(DOOR_AWAITS_BYTES, 1);
	CHECK_EQ(DOOR_AWAITS_ROOM, 2);
	AT(host_boot, door, 104);
	AT(host_door, lines, 64);
	AT(door_line, opened, 64);
	AT(door_line, awaited, 96);
	AT(door_line, in, 128);
	SIZE(door_line, 1048704);
	AT(host_console, pulse_asked, 923264);
	AT(host_console, pulse_answered, 923272);
	CHECK_EQ(POLICY_HOST_VARIABLES, 16);
	CHECK_EQ(POLICY_HOST_DNS, 32);
	CHECK_EQ(LAUNCH_SUPPLIED_VARIABLE, 42);
	CHECK_EQ(LAUNCH_ROUTE, 43);
	CHECK_EQ(LAUNCH_NEIGHBOUR, 44);
	CHECK_EQ(LAUNCH_SUPPLIED_DNS, 45);
	CHECK_EQ(LAUNCH_NDOTS, 46);
	CHECK_EQ(SIGNED_HOST_VARIABLE, 0x10a);
	SIZE(launch_route, 40);
	AT(launch_route, gateway, 18);
	SIZE(launch_neighbour, 24);
}

int main(void)
{
	CHECK_EQ(HOST_INTERFACE_VERSION, 5);
	version_1_numbers();
	version_1_layouts();
	version_2_numbers();
	version_3_layouts();
	version_4();
	version_5();
	return 0;
}
