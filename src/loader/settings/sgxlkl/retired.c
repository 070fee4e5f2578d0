// SPDX-License-Identifier: GPL-2.0
/* The variables of the original that no option takes, or not in every run. */
#include "loader/settings/sgxlkl/retired.h"

#include <fnmatch.h>
#include <stddef.h>

#define ATTESTATION "for attestation, see `rkt-io sign` and `rkt-io provision`"

/* The first match counts. */
/* clang-format off */
static const struct retired_variable retired[] = {
	{ "HD_VERITY*", "check the image with --verity", PROTECTS },
	{ "WG_*", "describe the tunnel in a wg-quick file for --wireguard", PROTECTS },
	{ "SPDK_HD_KEY",
	  "unset it, and pass --disk pci:ADDRESS,at=/mnt/spdk0,key-file=FILE", PROTECTS },
	{ "APP_CONFIG", "give its program, disk keys and root hashes as options", PROTECTS },
	{ "REMOTE_CONFIG", ATTESTATION, PROTECTS_IF_ON },
	{ "@(IAS_*|REPORT_NONCE|REMOTE_ATTEST_PORT)", ATTESTATION, PROTECTS },

	{ "REMOTE_CMD_*", "there is no remote control; " ATTESTATION, PROTECTS_NOTHING },
	{ "KEY", "a debug enclave needs no key, and `rkt-io sign` makes others", PROTECTS_NOTHING },
	{ "ENABLE_SGXIO", "each disk's source and --net choose the driver", PROTECTS_NOTHING },
	{ "@(TAP|GSO|CHKSUM)_OFFLOAD", "a card's offloads are always used", PROTECTS_NOTHING },
	{ "@(SPDK_ZEROCOPY|XTS_PROXY)", "use --sysctl dev.rkt_io.one_copy_disk=0", PROTECTS_NOTHING },
	{ "DPDK_ZEROCOPY", "use --sysctl dev.rkt_io.one_copy_tcp=0", PROTECTS_NOTHING },
	{ "X86_ACC", "use --sysctl dev.rkt_io.aes_instructions=0", PROTECTS_NOTHING },
	{ "DPDK_RX_QUEUES", "the number of queues follows --cpus", PROTECTS_NOTHING },
	{ "@(STHREADS*|SSPINS|SSLEEP)", "system calls stay inside the enclave", PROTECTS_NOTHING },
	{ "@(WAIT|EXIT)_ON_*HOST_CALLS", "use --io exits", PROTECTS_NOTHING },
	{ "@(ESPINS|ESLEEP)", "idle CPUs adapt their spinning", PROTECTS_NOTHING },
	{ "ETHREADS_AFFINITY", "start rkt-io-run under taskset", PROTECTS_NOTHING },
	{ "REAL_TIME_PRIO", "start rkt-io-run under chrt", PROTECTS_NOTHING },
	{ "@(MMAP_FILES|NON_PIE|GETTIME_VDSO|SIGPIPE|MAX_USER_THREADS|STACK_SIZE)",
	  "programs get Linux's own behaviour", PROTECTS_NOTHING },
	{ "CMDLINE", "use --memory and --sysctl", PROTECTS_NOTHING },
	{ "HOSTNET", "use --net user", PROTECTS_NOTHING },
	{ "SHMEM_*", "the program shares no memory with the host", PROTECTS_NOTHING },
	{ "PRINT_*", "use --stats", PROTECTS_NOTHING },
	{ "TRACE_*", "use --strace or --verbose", PROTECTS_NOTHING },
	{ "DEBUGMOUNT", "use `rkt-io image` to look into an image", PROTECTS_NOTHING },
	{ "ENABLE_@(GDB|STRACE|FLAMEGRAPH|TRACESHARK|TRACECMD|PERF_HW_COUNTER)",
	  "start rkt-io-run under that tool yourself", PROTECTS_NOTHING },
};
/* clang-format on */

const struct retired_variable *retired_find(const char *name)
{
	for (size_t i = 0; i < sizeof(retired) / sizeof(*retired); i++) {
		if (!fnmatch(retired[i].pattern, name, FNM_EXTMATCH))
			return &retired[i];
	}
	return NULL;
}
