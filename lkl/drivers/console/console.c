// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the console in host memory, and carries wake-ups in both directions. The console is all
 * that links the program to the loader's standard streams and terminal.
 */
#include <linux/init.h>
#include <linux/workqueue.h>

#include <asm/poller.h>
#include <asm/run.h>

#include "console.h"
#include "enclave/hostcall.h"

struct host_console __host *host_console;
DECLARE_WAIT_QUEUE_HEAD(console_changes);

void console_notify(enum console_channel channel, const __u64 __host *state, bool can_wait)
{
	u64 untrusted_state;

	host_fence();
	untrusted_state = host_read64(state);
	if (untrusted_state == CONSOLE_ASLEEP || (untrusted_state == CONSOLE_NAPPING && !can_wait))
		host_call(HOST_CONSOLE_NOTIFY, channel, 0, 0, 0);
}

/* From a thread, so that an answer shows the scheduler to work. The value only goes back. */
static void answer_pulse(struct work_struct *work)
{
	host_write64(&host_console->pulse_answered, host_read64(&host_console->pulse_asked));
}

static DECLARE_WORK(pulse, answer_pulse);

static bool poll_console(struct lkl_poller *poller)
{
	static u64 seen;
	u64 untrusted_changes = host_read64(&host_console->changes);

	if (untrusted_changes == READ_ONCE(seen))
		return false;
	/* Two CPUs may race here. The worst result is one wake-up too many. */
	WRITE_ONCE(seen, untrusted_changes);
	wake_up_all(&console_changes);
	if (host_read64(&host_console->pulse_asked) != host_read64(&host_console->pulse_answered))
		queue_work(system_highpri_wq, &pulse);
	return true;
}

static struct lkl_poller poller = { .poll = poll_console, .rate = LKL_POLL_LAZY };

static int __init host_console_init(void)
{
	host_console = host_range(untrusted_boot.console, sizeof(struct host_console));
	if (!host_console)
		lkl_fail("the host's console is not in host memory");
	if (lkl_poller_register(&poller))
		lkl_fail("no poller is left for the console");
	lkl_poller_start_everywhere(&poller);
	return 0;
}
subsys_initcall(host_console_init);
