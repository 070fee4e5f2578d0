// SPDX-License-Identifier: GPL-2.0
/* Ends the run: stops the other processes, closes the disks and reports to the host. */
#include "enclave/init/end.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/disks.h"
#include "enclave/init/files.h"
#include "enclave/init/linger.h"
#include "enclave/init/provision.h"

static struct control_end report;

void end(int status)
{
	struct launch_result *result = &report.result;
	const char *troubled_disk;

	provision_conclude(*result->message ? result->message : "the host ended the run");
	kill(-1, SIGKILL);
	disks_thaw();
	while (waitpid(-1, NULL, __WALL) > 0)
		;

	return_to_initramfs();
	troubled_disk = disks_close();
	if (troubled_disk && status != STATUS_RUNTIME_FAILURE) {
		snprintf(
			result->message, sizeof(result->message),
			"not everything was written to %s: %m; check the host's free space, and run e2fsck",
			troubled_disk);
		status = status ?: STATUS_RUNTIME_FAILURE;
	}

	linger();
	disks_report(result);
	result->rx_packets = read_number("/sys/class/net/eth0/statistics/rx_packets", "");
	result->tx_packets = read_number("/sys/class/net/eth0/statistics/tx_packets", "");
	report.status = status;
	ioctl(control_fd, CONTROL_END, &report);
	_exit(STATUS_RUNTIME_FAILURE);
}

void end_saying(int status, const char *format, ...)
{
	char *message = report.result.message;
	bool lacks_memory = errno == ENOMEM && strstr(format, "%m");
	va_list args;
	int size;

	va_start(args, format);
	size = vsnprintf(message, LAUNCH_MESSAGE_SIZE, format, args);
	va_end(args);
	if (lacks_memory && size >= 0 && size < LAUNCH_MESSAGE_SIZE)
		snprintf(message + size, LAUNCH_MESSAGE_SIZE - size, "; raise --memory");
	end(status);
}
