// SPDX-License-Identifier: GPL-2.0
/* Waits for libslirp's sockets and timers, and knows whether it still has data for the host. */
#include "loader/devices/user/sockets.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "loader/devices/device.h"
#include "loader/devices/user/network.h"

#define BATCH 256
/* As the enclave waits for acknowledgements when its program has ended. */
#define DRAIN_PATIENCE_MS 2000
#define DRAIN_LIMIT_MS 10000

struct watch {
	uint32_t wanted, registered, ready; /* epoll's events */
	bool held;
	bool behind; /* libslirp has acknowledged data that this socket has no room for yet */
};

/* By descriptor. */
static struct watch *watches;
static int watch_count;

static int epoll_fd, timer_fd;
static uint64_t timer_set_for; /* 0 if it is not running */
static struct epoll_event events[BATCH];
static int event_count;

/* Shared with the loader. */
static struct {
	atomic_uint sockets;
	atomic_uint progress;
} * behind;

uint64_t sockets_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

int sockets_open(void)
{
	struct epoll_event timer = { .events = EPOLLIN };
	void *shared = mmap(NULL, sizeof(*behind), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return -1;
	behind = shared;
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	timer.data.fd = timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (epoll_fd < 0 || timer_fd < 0 || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, timer_fd, &timer))
		return -1;
	return epoll_fd;
}

static struct watch *watch_of(int fd)
{
	if (fd >= watch_count) {
		int count = fd + fd / 4 + 16;

		watches = reallocarray(watches, count, sizeof(*watches));
		if (!watches)
			device_fail("out of memory for the network's sockets");
		memset(watches + watch_count, 0, (count - watch_count) * sizeof(*watches));
		watch_count = count;
	}
	return &watches[fd];
}

/* If the run ends meanwhile, the peer gets a reset, and cannot take a part for the whole. */
static void set_behind(int fd, bool is_behind)
{
	struct linger reset_on_close = { .l_onoff = is_behind };

	if (watches[fd].behind == is_behind)
		return;
	watches[fd].behind = is_behind;
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset_on_close, sizeof(reset_on_close));
	behind->sockets += is_behind ? 1 : -1;
}

static bool is_connected(int fd)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);

	return !getpeername(fd, (struct sockaddr *)&peer, &size);
}

static void register_as(int fd, uint32_t wanted)
{
	struct epoll_event event = { .events = wanted, .data.fd = fd };
	uint32_t before = watches[fd].registered;
	int change = !before ? EPOLL_CTL_ADD : wanted ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;

	if (wanted != before && epoll_ctl(epoll_fd, change, fd, &event))
		device_fail("cannot wait for the network's sockets: %m");
	watches[fd].registered = wanted;
}

void sockets_forget(int fd, void *unused)
{
	(void)unused;
	if (fd < 0 || fd >= watch_count)
		return;
	set_behind(fd, false);
	register_as(fd, 0);
	watches[fd] = (struct watch){ 0 };
}

static int want(int fd, int wanted, void *reading)
{
	struct watch *watch = watch_of(fd);

	if (watch->held)
		return -1;
	if (wanted & SLIRP_POLL_OUT)
		watch->wanted |= EPOLLOUT;
	if (wanted & SLIRP_POLL_IN && *(bool *)reading)
		watch->wanted |= EPOLLIN | (wanted & SLIRP_POLL_PRI ? EPOLLPRI : 0);
	return fd;
}

void sockets_wake_by(uint64_t time)
{
	struct itimerspec setting = { .it_value = { time / 1000, time % 1000 * 1000000 } };

	if (timer_set_for && timer_set_for <= time)
		return;
	timer_set_for = time;
	timerfd_settime(timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

void sockets_update(Slirp *slirp, bool reading)
{
	uint32_t timeout = UINT32_MAX;

	slirp_pollfds_fill(slirp, &timeout, want, &reading);
	for (int fd = 0; fd < watch_count; fd++) {
		struct watch *watch = &watches[fd];

		/* It also waits to write while it connects. */
		set_behind(fd, watch->wanted & EPOLLOUT && (watch->behind || is_connected(fd)));
		register_as(fd, watch->wanted);
		watch->wanted = 0;
	}
	sockets_wake_by(sockets_now() + timeout);
}

bool sockets_collect(void)
{
	event_count = epoll_wait(epoll_fd, events, BATCH, 0);
	for (int i = 0; i < event_count; i++) {
		uint64_t expirations;

		watch_of(events[i].data.fd)->ready = events[i].events;
		if (events[i].data.fd == timer_fd &&
		    read(timer_fd, &expirations, sizeof(expirations)) > 0)
			timer_set_for = 0;
	}
	return event_count > 0;
}

void sockets_hold(int fd, bool held)
{
	watch_of(fd)->held = held;
}

/*
 * An error is reported as readiness for what was asked, and shows in that call. Told of one
 * directly, libslirp reads even if it has no room, and aborts.
 */
static int readiness(int fd, void *unused)
{
	const struct watch *watch = &watches[fd];
	uint32_t ready = watch->ready;

	(void)unused;
	if (ready & (EPOLLERR | EPOLLHUP))
		ready |= watch->registered & (EPOLLIN | EPOLLOUT);
	if (ready & EPOLLOUT && watch->behind)
		behind->progress++;
	return (ready & EPOLLIN ? SLIRP_POLL_IN : 0) | (ready & EPOLLOUT ? SLIRP_POLL_OUT : 0) |
	       (ready & EPOLLPRI ? SLIRP_POLL_PRI : 0);
}

void sockets_dispatch(Slirp *slirp)
{
	slirp_pollfds_poll(slirp, false, readiness, NULL);
	for (int i = 0; i < event_count; i++)
		watches[events[i].data.fd].ready = 0;
}

void user_network_drain(void)
{
	uint64_t start = sockets_now(), last_progress = start;
	unsigned int progress = 0;

	while (behind && behind->sockets && sockets_now() - last_progress < DRAIN_PATIENCE_MS &&
	       sockets_now() - start < DRAIN_LIMIT_MS) {
		if (behind->progress != progress) {
			progress = behind->progress;
			last_progress = sockets_now();
		}
		usleep(1000);
	}
}
