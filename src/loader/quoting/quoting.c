// SPDX-License-Identifier: GPL-2.0
/* Serves each request for a quote on a thread of its own, so that no virtual CPU waits. */
#include "loader/quoting/quoting.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "host/report.h"
#include "host/thread.h"
#include "loader/quoting/aesm.h"
#include "loader/sgx/enclave.h"

static const char *named_socket;
static struct host_quoting shared;
static atomic_bool busy;

/* These belong to whoever set `busy`. */
static struct aesm aesm;
static __u8 report[QUOTING_REPORT_SIZE];

static void *work(void *request)
{
	long size = (uintptr_t)request == QUOTING_GET_TARGET ?
			    aesm_get_target(&aesm, shared.answer) :
			    aesm_get_quote(&aesm, report, shared.answer);

	if (size < 0)
		report_warn("no quote from the quoting service at %s: %s", aesm.socket, aesm.error);
	__atomic_store_n(&shared.result, size < 0 ? -EIO : size, __ATOMIC_RELEASE);
	busy = false;
	return NULL;
}

void quoting_init(const char *socket)
{
	named_socket = socket;
}

long quoting_call(unsigned long request)
{
	int error;

	if (request == QUOTING_LOCATE)
		return (uintptr_t)&shared;
	if (request != QUOTING_GET_TARGET && request != QUOTING_GET_QUOTE)
		return -EINVAL;
	if (!named_socket && enclave_is_emulated()) {
		report_warn("Intel's service cannot quote an emulated enclave; "
			    "run `rkt-io mock-quoting`, and name its socket with --aesm");
		return -ENODEV;
	}
	if (atomic_exchange(&busy, true))
		return -EBUSY;
	aesm.socket = named_socket ?: AESM_DEFAULT_SOCKET;
	memcpy(report, shared.report, sizeof(report));
	shared.result = 0;
	error = thread_start(NULL, NULL, work, (void *)request);
	if (error)
		busy = false;
	return -error;
}
