// SPDX-License-Identifier: GPL-2.0
/* Makes host calls for I/O, by leaving the enclave or through a queue, and collects the answers. */
#include <linux/bitmap.h>
#include <linux/init.h>
#include <linux/jiffies.h>
#include <linux/spinlock.h>
#include <asm/poller.h>
#include <asm/run.h>

#include "calls.h"
#include "enclave/policy.h"

#define PACKETS_PER_TICK 64

static struct host_io __host *host;
static bool is_queued;
static unsigned long outstanding;
static_assert(HOST_IO_CALLS <= BITS_PER_LONG);

void io_call_make(unsigned int number, struct host_io_call call)
{
	call.state = HOST_IO_FREE;
	copy_to_host(&host->calls[number], &call, sizeof(call));
	set_bit(number, &outstanding);
	host_write64(&host->calls[number].state, HOST_IO_ASKED);
	if (!is_queued)
		host_call(HOST_IO_CALL, number, 0, 0, 0);
}

/*
 * Each exit ends in an interrupt, which polls. Under a flood the exit for one packet would so fetch
 * the next for ever, and the program would never run. Its own system calls fetch without a limit.
 */
static bool may_receive(void)
{
	static unsigned long tick;
	static unsigned int taken;

	if (is_queued || !in_serving_softirq())
		return true;
	if (tick != jiffies) {
		tick = jiffies;
		taken = 0;
	}
	return taken++ < PACKETS_PER_TICK;
}

static bool collect(struct lkl_poller *poller)
{
	static DEFINE_SPINLOCK(lock);
	unsigned long waiting = READ_ONCE(outstanding), answered = 0;
	unsigned int number;

	/* So no CPU takes one call's answer for that of the next with the same number. */
	spin_lock(&lock);
	for_each_set_bit(number, &waiting, HOST_IO_CALLS) {
		if (test_bit(number, &outstanding) &&
		    host_read64(&host->calls[number].state) == HOST_IO_ANSWERED &&
		    (number != HOST_IO_RECEIVING || may_receive())) {
			clear_bit(number, &outstanding);
			answered |= BIT(number);
		}
	}
	spin_unlock(&lock);
	for_each_set_bit(number, &answered, HOST_IO_CALLS) {
		s64 untrusted_result = host_read64(&host->calls[number].result);

		if (number < HOST_IO_FIRST_DISK_CALL)
			io_card_answered(number, untrusted_result);
		else
			io_disk_answered(number, untrusted_result);
	}
	return answered;
}

static const char *__init probe(const struct pci_function *function)
{
	static struct lkl_poller poller = { .poll = collect, .rate = LKL_POLL_EAGER };

	if (function->bars[0].size < sizeof(*host))
		return "their description is cut short";
	if (lkl_poller_register(&poller))
		return "there are too many devices";
	host = (void __host *)function->bars[0].base;
	is_queued = host_read64(&host->is_queued);
	lkl_poller_start_everywhere(&poller);
	return io_disks_probe(host) ?: io_card_probe(host);
}

static int __init io_calls_init(void)
{
	const struct pci_function *function;
	const char *problem;

	if (enclave_is_production() || pci_functions_init())
		return 0;
	for (unsigned int i = 0; (function = pci_function(i)); i++) {
		if (function->class_code != HOST_PCI_CLASS_IO_CALLS)
			continue;
		problem = probe(function);
		if (problem)
			lkl_fail("cannot do I/O by host calls: %s", problem);
		break;
	}
	return 0;
}
device_initcall(io_calls_init);
