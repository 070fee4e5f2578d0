// SPDX-License-Identifier: GPL-2.0
/* Borrows real PCI devices from rkt-io-userpci, and maps their BARs and the DMA window. */
#include "loader/devices/vfio/vfio.h"

#include <errno.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/report.h"
#include "loader/devices/device.h"
#include "loader/devices/helper_call.h"
#include "loader/devices/vfio/interrupts.h"

#define PREFIX "pci:"
#define GIVE_BACK_SECONDS 30

struct real_device {
	struct device device;
	const char *name;
	struct pci_name address;
	bool is_card;
	const int *fds; /* VFIO's one, or HELPER_BARE_FDS */
};

static struct real_device reals[HOST_PCI_MAX_FUNCTIONS];
static unsigned int real_count;
static struct helper_call loan;
/* Set for as long as the helper has lent the devices. */
static struct host_pci *lent_to;

const char *vfio_address(const char *name)
{
	return strncasecmp(name, PREFIX, strlen(PREFIX)) ? NULL : name + strlen(PREFIX);
}

static unsigned int fds_per_device(void)
{
	return loan.reply.iova ? 1 : HELPER_BARE_FDS;
}

static bool borrow(unsigned int pages, struct device_error *error)
{
	char count[16], *argv[HOST_PCI_MAX_FUNCTIONS + 3] = { "rkt-io-userpci", count };

	snprintf(count, sizeof(count), "%u", pages);
	for (unsigned int i = 0; i < real_count; i++)
		argv[2 + i] = reals[i].address.text;
	loan = (struct helper_call){ .argv = argv, .window = -1 };
	if (!helper_call(&loan, error))
		return false;
	for (unsigned int i = 0; i < real_count; i++)
		reals[i].fds = loan.fds + 1 + i * fds_per_device();
	return true;
}

static bool find_physical_address(unsigned int pages, __u64 *address, struct device_error *error)
{
	char numbers[HELPER_MAX_PAGES][8], *argv[HELPER_MAX_PAGES + 2] = { "rkt-io-virt2phys" };
	struct helper_call call = { .argv = argv, .window = loan.fds[0] };

	for (unsigned int i = 0; i < pages; i++) {
		snprintf(numbers[i], sizeof(numbers[i]), "%u", loan.reply.pages[i]);
		argv[1 + i] = numbers[i];
	}
	if (!helper_call(&call, error))
		return false;
	close(call.socket);
	*address = call.reply.iova;
	return true;
}

static char *map_window(unsigned int pages)
{
	char *window = mmap(NULL, (pages + 1) * HELPER_PAGE_SIZE, PROT_NONE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (window == MAP_FAILED)
		return NULL;
	window += -(uintptr_t)window % HELPER_PAGE_SIZE;
	for (unsigned int i = 0; i < pages; i++) {
		if (mmap(window + i * HELPER_PAGE_SIZE, HELPER_PAGE_SIZE, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED | MAP_POPULATE, loan.fds[0],
			 loan.reply.pages[i] * HELPER_PAGE_SIZE) == MAP_FAILED)
			return NULL;
	}
	return window;
}

static bool borrow_all(struct host_pci *pci, struct device_error *error)
{
	unsigned int pages = howmany(pci->dma_size, HELPER_PAGE_SIZE);

	if (!borrow(pages, error))
		return false;
	lent_to = pci;
	pci->dma_size = pages * HELPER_PAGE_SIZE;
	pci->dma_iova = loan.reply.iova;
	if (!pci->dma_iova && !find_physical_address(pages, &pci->dma_iova, error))
		return false;
	pci->dma_address = (uintptr_t)map_window(pages);
	if (!pci->dma_address) {
		device_error_set(error, "cannot map the DMA window: %m");
		return false;
	}
	close(loan.fds[0]);
	report_info("a DMA window of %u hugepages, %s an IOMMU", pages,
		    loan.reply.iova ? "behind" : "without");
	return true;
}

static bool map_file(int fd, uint64_t offset, uint64_t size, struct host_pci_bar *bar)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	if (memory == MAP_FAILED)
		return false;
	*bar = (struct host_pci_bar){ (uintptr_t)memory, size };
	return !madvise(memory, size, MADV_DONTFORK);
}

static bool map_vfio_bar(const int *fds, unsigned int index, struct host_pci_function *function)
{
	struct vfio_region_info region = { .argsz = sizeof(region), .index = index };

	if (ioctl(*fds, VFIO_DEVICE_GET_REGION_INFO, &region))
		return false;
	return !region.size || !(region.flags & VFIO_REGION_INFO_FLAG_MMAP) ||
	       map_file(*fds, region.offset, region.size, &function->bars[index]);
}

/* A BAR below a page may share that page with another device. */
static bool map_bare_bar(const int *fds, unsigned int index, struct host_pci_function *function)
{
	struct stat file;

	if (fstat(fds[1 + index], &file))
		return false;
	return file.st_size < HOST_PCI_PAGE_SIZE ||
	       function->config[PCI_BASE_ADDRESS_0 + 4 * index] & PCI_BASE_ADDRESS_SPACE_IO ||
	       map_file(fds[1 + index], 0, file.st_size, &function->bars[index]);
}

static bool read_config(int fd, __u8 *config)
{
	struct vfio_region_info region = { .argsz = sizeof(region),
					   .index = VFIO_PCI_CONFIG_REGION_INDEX };

	return (!loan.reply.iova || !ioctl(fd, VFIO_DEVICE_GET_REGION_INFO, &region)) &&
	       pread(fd, config, HOST_PCI_CONFIG_SIZE, region.offset) == HOST_PCI_CONFIG_SIZE;
}

static bool attach(struct device *device, struct host_pci *pci, struct device_error *error)
{
	struct host_pci_function *function = &pci->functions[device->function];
	const struct real_device *real = (struct real_device *)device;

	if (!lent_to && !borrow_all(pci, error))
		return false;
	if (real->is_card && !(loan.reply.iova ? vfio_connect_interrupts(*real->fds, device->cpus) :
						 vfio_imitate_interrupts())) {
		device_error_set(error, "cannot set up the interrupts of %s: %m; see `dmesg`",
				 real->name);
		return false;
	}
	if (!read_config(*real->fds, function->config)) {
		device_error_set(error, "cannot read the configuration of %s: %m", real->name);
		return false;
	}
	for (unsigned int bar = 0; bar < HOST_PCI_BARS; bar++) {
		if (!(loan.reply.iova ? map_vfio_bar : map_bare_bar)(real->fds, bar, function)) {
			device_error_set(error, "cannot map BAR %u of %s: %m; see `dmesg`", bar,
					 real->name);
			return false;
		}
	}
	return true;
}

static const struct device_ops real_ops = { .attach = attach };

/* -1 if there is no such device. */
static long read_class(const char *address)
{
	unsigned int class_code;
	char path[64];
	FILE *file;
	bool found;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/class", address);
	file = fopen(path, "re");
	if (!file)
		return -1;
	found = fscanf(file, "%x", &class_code) == 1;
	fclose(file);
	return found ? (long)class_code : -1;
}

static struct device *open_real(const char *name, bool is_card, uint64_t dma_size,
				struct device_error *error)
{
	struct real_device real = { .name = name, .is_card = is_card };
	uint64_t address;
	long class_code;

	if (!pci_parse_address(vfio_address(name), &address)) {
		device_error_set(
			error,
			"%s: expected an address as `lspci -D` prints it, such as pci:0000:03:00.0",
			name);
		return NULL;
	}
	real.address = pci_name(address);
	for (unsigned int i = 0; i < real_count; i++) {
		if (!strcmp(reals[i].address.text, real.address.text)) {
			device_error_set(error, "%s is given twice", name);
			return NULL;
		}
	}
	class_code = read_class(real.address.text);
	if (class_code < 0) {
		device_error_set(error, "%s: this host has no such device; see `lspci -D`", name);
		return NULL;
	}
	if (class_code != (is_card ? HELPER_CLASS_ETHERNET : HOST_PCI_CLASS_NVME)) {
		device_error_set(error, "%s is not %s; `lspci -D -d ::%s` lists those", name,
				 is_card ? "an Ethernet card" : "an NVMe drive",
				 is_card ? "0200" : "0108");
		return NULL;
	}
	real.device = (struct device){ .ops = &real_ops, .dma_size = dma_size };
	reals[real_count] = real;
	return &reals[real_count++].device;
}

struct device *vfio_open_drive(const char *name, unsigned int cpus, struct device_error *error)
{
	return open_real(name, false, HOST_PCI_NVME_DMA_SIZE(cpus), error);
}

struct device *vfio_open_card(const char *name, struct device_error *error)
{
	return open_real(name, true, HOST_PCI_NET_DMA_SIZE, error);
}

/* Not munmap(): after a failure, virtual CPUs may still be running. */
static void replace_with_memory(uint64_t address, uint64_t size)
{
	if (address)
		mmap((void *)address, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void vfio_give_back(void)
{
	struct host_pci *pci = __atomic_exchange_n(&lent_to, NULL, __ATOMIC_SEQ_CST);
	struct pollfd done = { .fd = loan.socket, .events = POLLIN };

	if (!pci)
		return;
	for (unsigned int i = 0; i < real_count; i++) {
		const struct host_pci_bar *bars = pci->functions[reals[i].device.function].bars;

		for (unsigned int bar = 0; bar < HOST_PCI_BARS; bar++)
			replace_with_memory(bars[bar].address, bars[bar].size);
		for (unsigned int fd = 0; fd < fds_per_device(); fd++)
			close(reals[i].fds[fd]);
	}
	replace_with_memory(pci->dma_address, pci->dma_size);
	shutdown(loan.socket, SHUT_WR);
	if (!TEMP_FAILURE_RETRY(poll(&done, 1, GIVE_BACK_SECONDS * 1000)))
		report_warn("the host does not have %s back after %d s; see `dmesg`", reals[0].name,
			    GIVE_BACK_SECONDS);
	close(loan.socket);
}
