// SPDX-License-Identifier: GPL-2.0
/* Writes /proc/cpuinfo, from what cpuid.c answers. */
#include <linux/seq_file.h>
#include <asm/cpuid.h>

#include "../internal.h"
#include "cpuid_features.h"

#define LEAF_BRAND 0x80000002

/* The host's text must not add lines to the file. */
static void show_text(struct seq_file *file, const char *label, const void *text, size_t size)
{
	seq_printf(file, "%s\t: %*pE\n", label, (int)strnlen(text, size), text);
}

static void show_signature(struct seq_file *file)
{
	u32 regs[4], family, model;

	lkl_cpuid(LEAF_FEATURES, 0, regs);
	family = regs[EAX] >> 8 & 0xf;
	model = (regs[EAX] >> 4 & 0xf) | (family >= 6 ? regs[EAX] >> 12 & 0xf0 : 0);
	if (family == 0xf)
		family += regs[EAX] >> 20 & 0xff;
	seq_printf(file, "cpu family\t: %u\nmodel\t\t: %u\nstepping\t: %u\n", family, model,
		   regs[EAX] & 0xf);
}

static int show_cpu(struct seq_file *file, void *position)
{
	u32 regs[4], brand[12];

	seq_printf(file, "processor\t: %lld\n", *(loff_t *)position);
	lkl_cpuid(0, 0, regs);
	show_text(file, "vendor_id", (u32[]){ regs[EBX], regs[EDX], regs[ECX] }, 12);
	show_signature(file);
	for (int i = 0; i < 3; i++)
		lkl_cpuid(LEAF_BRAND + i, 0, &brand[4 * i]);
	show_text(file, "model name", brand, sizeof(brand));
	seq_printf(file, "physical id\t: 0\nsiblings\t: %u\ncore id\t\t: %lld\ncpu cores\t: %u\n",
		   nr_cpu_ids, *(loff_t *)position, nr_cpu_ids);
	seq_printf(file, "cpu MHz\t\t: %llu.000\nflags\t\t:", lkl_ns_to_cycles(NSEC_PER_USEC));
	for (const struct cpuid_feature *f = cpuid_features; f->name; f++) {
		lkl_cpuid(f->leaf, f->subleaf, regs);
		if (regs[f->reg] & BIT(f->bit))
			seq_printf(file, " %s", f->name);
	}
	seq_puts(file, "\n\n");
	return 0;
}

static void *first_cpu_entry(struct seq_file *file, loff_t *position)
{
	return *position < nr_cpu_ids ? position : NULL;
}

static void *next_cpu_entry(struct seq_file *file, void *entry, loff_t *position)
{
	++*position;
	return first_cpu_entry(file, position);
}

static void stop_cpu_entries(struct seq_file *file, void *entry)
{
}

extern const struct seq_operations cpuinfo_op;
const struct seq_operations cpuinfo_op = {
	.start = first_cpu_entry,
	.next = next_cpu_entry,
	.stop = stop_cpu_entries,
	.show = show_cpu,
};
