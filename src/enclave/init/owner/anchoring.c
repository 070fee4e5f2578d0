// SPDX-License-Identifier: GPL-2.0
/* Starts the kernel's anchoring thread, acts on its news, and winds it down. */
#include "enclave/init/owner/anchoring.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "enclave/init/control.h"
#include "enclave/init/disks/disks.h"
#include "enclave/init/end.h"
#include "enclave/init/network/confinement.h"
#include "enclave/init/owner/last_words.h"
#include "enclave/init/owner/secret_files.h"
#include "enclave/init/supervise.h"

/* How long the end of a run waits for the service: as long as a restart would for the lease. */
#define END_PATIENCE_MS 10000
#define HURRIED_PATIENCE_MS 1000
#define LOOK_MS 20

static int anchor_fd = -1;
static unsigned int disk_count;

static struct anchor_status read_status(void)
{
	struct anchor_status status = { 0 };

	ioctl(anchor_fd, ANCHOR_STATUS, &status);
	return status;
}

/* Without memory for the file, the next news tries again, and at the latest the next renewal. */
static bool renew_certificate(bool is_new)
{
	static struct anchor_certificate pending;

	if (is_new)
		ioctl(anchor_fd, ANCHOR_TAKE_CERTIFICATE, &pending);
	if (!pending.size ||
	    !secret_files_replace(TLS_CERTIFICATE, (struct records){ pending.pem, pending.size }))
		return false;
	pending.size = 0;
	return true;
}

static bool attend(bool is_killed)
{
	struct anchor_status status = read_status();

	if (status.reason)
		fail("the key service no longer anchors this run");
	/* A process that waits for a flush does not die. */
	if (status.is_silent && is_killed)
		end(STATUS_SIGNALLED + SIGKILL);
	return renew_certificate(status.has_certificate);
}

static int open_socket(struct launch_port port)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(port.number) };
	int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0), off = 0;

	if (fd < 0 || setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)))
		fail("cannot anchor from UDP port %u: %m", port.number);
	confinement_admit(port);
	return fd;
}

void anchoring_start(const struct description *description, const struct anchor_session *session,
		     unsigned int server)
{
	struct control_anchor request = {
		.session = *session,
		.lag = description->anchor_lag,
		.socket = open_socket((struct launch_port){ description->owner.port, IPPROTO_UDP }),
		.server_count = description->key_servers.count,
		.first_server = server,
	};
	struct fresh_status status;

	memcpy(request.servers, description->key_servers.items,
	       request.server_count * sizeof(*request.servers));
	disk_count = description->disk_count;
	for (unsigned int i = 0; i < disk_count; i++) {
		if (disks_fresh_status(i, &status)) {
			request.devices[i] = status.device;
			request.found.of_disk[i] = status.found_commit;
		}
	}
	anchor_fd = ioctl(control_fd, CONTROL_ANCHOR, &request);
	explicit_bzero(&request.session, sizeof(request.session));
	if (anchor_fd < 0)
		fail("cannot start to anchor the disks: %m");
	close(request.socket);
	supervise_watch(anchor_fd, attend);
	if (description->reports_output)
		last_words_keep_output();
}

static bool is_out_of_patience(long since)
{
	return supervise_now_ms() - since >=
	       (supervise_is_hurried() ? HURRIED_PATIENCE_MS : END_PATIENCE_MS);
}

void anchoring_reap(void)
{
	long start = supervise_now_ms();

	if (anchor_fd < 0)
		return;
	for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
		if (ended)
			continue;
		if (read_status().is_silent && is_out_of_patience(start))
			ioctl(anchor_fd, ANCHOR_GIVE_UP);
		usleep(1000);
	}
	/* Only the exit status can now say that a write is safe, and it waits for the last anchor.
	 */
	ioctl(anchor_fd, ANCHOR_STOP_HOLDING);
}

void anchoring_end(const struct launch_result *result)
{
	struct pollfd news = { .fd = anchor_fd, .events = POLLIN };
	static struct anchor_end last;
	long start = supervise_now_ms();
	struct anchor_status status;
	struct fresh_status disk;

	if (anchor_fd < 0)
		return;
	for (unsigned int i = 0; i < disk_count; i++) {
		if (disks_fresh_status(i, &disk))
			last.commits.of_disk[i] = disk.commit;
	}
	last_words_gather(&last.words, result);
	ioctl(anchor_fd, ANCHOR_END, &last);
	while (status = read_status(),
	       !status.has_ended && !status.reason && !is_out_of_patience(start))
		poll(&news, 1, LOOK_MS);
	if (!status.has_ended)
		end_give_reason(status.reason ?: REASON_UNANCHORED);
}
