// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/devices/system/node, with one node that has all CPUs and all memory. Linux's own comes only
 * with CONFIG_NUMA, which needs an MMU. mm/calls/numa.c has the system calls.
 */
#include <linux/cpu.h>
#include <linux/device.h>
#include <linux/mm.h>
#include <linux/topology.h>

static ssize_t show_node_0(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "0\n");
}

#define NODE_LIST(name) (&(struct device_attribute)__ATTR(name, 0444, show_node_0, NULL).attr)

static struct attribute *lists_attrs[] = { NODE_LIST(possible),		 NODE_LIST(online),
					   NODE_LIST(has_cpu),		 NODE_LIST(has_memory),
					   NODE_LIST(has_normal_memory), NULL };
ATTRIBUTE_GROUPS(lists);

static ssize_t cpumap_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return cpumap_print_to_pagebuf(false, text, cpu_online_mask);
}
static DEVICE_ATTR_RO(cpumap);

static ssize_t cpulist_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return cpumap_print_to_pagebuf(true, text, cpu_online_mask);
}
static DEVICE_ATTR_RO(cpulist);

static ssize_t distance_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%d\n", LOCAL_DISTANCE);
}
static DEVICE_ATTR_RO(distance);

static ssize_t meminfo_show(struct device *device, struct device_attribute *attribute, char *text)
{
	unsigned long total, free;
	struct sysinfo memory;

	si_meminfo(&memory);
	total = PFN_PHYS(memory.totalram) / SZ_1K;
	free = PFN_PHYS(memory.freeram) / SZ_1K;
	return sysfs_emit(text,
			  "Node 0 MemTotal:       %8lu kB\nNode 0 MemFree:        %8lu kB\n"
			  "Node 0 MemUsed:        %8lu kB\n",
			  total, free, total - free);
}
static DEVICE_ATTR_RO(meminfo);

static struct attribute *node_attrs[] = { &dev_attr_cpumap.attr, &dev_attr_cpulist.attr,
					  &dev_attr_distance.attr, &dev_attr_meminfo.attr, NULL };
ATTRIBUTE_GROUPS(node);

static const struct bus_type nodes = { .name = "node", .dev_name = "node" };
static struct device node = { .bus = &nodes, .groups = node_groups };

static int __init node_init(void)
{
	int error = subsys_system_register(&nodes, lists_groups) ?: device_register(&node);

	for (unsigned int i = 0; !error && i < nr_cpu_ids; i++) {
		struct device *cpu = get_cpu_device(i);

		error = sysfs_create_link(&node.kobj, &cpu->kobj, dev_name(cpu));
		error = error ?: sysfs_create_link(&cpu->kobj, &node.kobj, dev_name(&node));
	}
	return error;
}
device_initcall(node_init);
