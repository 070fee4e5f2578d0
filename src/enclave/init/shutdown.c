// SPDX-License-Identifier: GPL-2.0
/*
 * Winds a run down, however it ends: kills the other processes, closes the disks, lets the network
 * deliver, and collects the counters.
 */
#include "enclave/init/shutdown.h"

#include <signal.h>
#include <sys/wait.h>

#include "enclave/init/disks/disks.h"
#include "enclave/init/end.h"
#include "enclave/init/files.h"
#include "enclave/init/network/linger.h"
#include "enclave/init/network/names.h"
#include "enclave/init/owner/anchoring.h"
#include "enclave/init/owner/link.h"
#include "enclave/policy.h"

void shut_down(struct launch_result *result)
{
	link_conclude(*result->message ? result->message : "the host ended the run");
	kill(-1, SIGKILL);
	disks_thaw();
	anchoring_reap();
	while (waitpid(-1, NULL, __WALL) > 0)
		;

	return_to_initramfs();
	disks_close();
	if (enclave_is_production() && disks_found_altered())
		end_give_reason(REASON_ALTERED);
	anchoring_end(result);
	linger();
	disks_report(result);
	result->rx_packets = read_number("/sys/class/net/" CARD "/statistics/rx_packets", "");
	result->tx_packets = read_number("/sys/class/net/" CARD "/statistics/tx_packets", "");
}
