// SPDX-License-Identifier: GPL-2.0
/* The loader's side of the device process: starting it, calling it, watching it, ending it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/host.h"
#include "host/thread.h"
#include "loader/devices/bus.h"

static _Atomic pid_t device_pid;
static void (*on_death)(const char *cause);
static pthread_mutex_t access_lock = PTHREAD_MUTEX_INITIALIZER;

static void __attribute__((noreturn)) become_device_process(pid_t loader)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	/* The loader may have died before the first call. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != loader)
		device_fail("cannot tie the device process to the loader: %m");
	prctl(PR_SET_NAME, "rkt-io-devices");
	/* Whoever is at the other end of these must see it when the program closes them. */
	if (null >= 0) {
		dup2(null, STDIN_FILENO);
		dup2(null, STDOUT_FILENO);
	}
	bus_serve();
}

const struct host_pci *devices_start(struct device *const *devices, unsigned int count,
				     unsigned int cpus, struct device_error *error)
{
	pid_t loader = getpid(), pid;
	sigset_t all, before;

	if (!bus_create(devices, count, cpus, error))
		return NULL;
	if (!bus.software_count)
		return &bus.pci;
	/* If this were ignored, as a parent may leave it, the child's status would be lost. */
	signal(SIGCHLD, SIG_DFL);

	/* The child keeps them all blocked: the disks must outlast a signal to the whole group. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid = fork();
	if (!pid)
		become_device_process(loader);
	if (pid < 0)
		device_error_set(error, "cannot start the device process: %m");
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (pid < 0)
		return NULL;
	device_pid = pid;
	for (unsigned int i = 0; i < count; i++) {
		if (devices[i]->ops->hand_over)
			devices[i]->ops->hand_over(devices[i]);
	}
	return &bus.pci;
}

static void *watch(void *unused)
{
	struct device_error *cause = &bus.shared->failure;
	siginfo_t end = { 0 };
	pid_t pid = device_pid;

	/*
	 * Only devices_stop() reaps, so the number cannot pass to another process before its kill.
	 */
	while (pid && waitid(P_PID, pid, &end, WEXITED | WNOWAIT) && errno == EINTR)
		;
	if (!device_pid)
		return unused;
	if (end.si_code != CLD_EXITED)
		device_error_set(cause, "the device process was killed by signal %d (%s)",
				 end.si_status, strsignal(end.si_status));
	else if (!cause->text[0])
		device_error_set(cause, "the device process exited with status %d", end.si_status);
	on_death(cause->text);
	return unused;
}

bool devices_watch(void (*died)(const char *cause), struct device_error *error)
{
	int failure;

	on_death = died;
	failure = thread_start(NULL, NULL, watch, NULL);
	if (failure)
		device_error_set(error, "cannot watch the device process: %s", strerror(failure));
	return !failure;
}

void devices_stop(void)
{
	pid_t pid = atomic_exchange(&device_pid, 0);

	if (!pid)
		return;
	/* It holds no data of its own: every write that it completed is with the host's kernel. */
	kill(pid, SIGKILL);
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		;
}

bool devices_are_running(void)
{
	return device_pid;
}

static long access_register(unsigned int function, enum bus_access_state kind, unsigned long reg,
			    unsigned long width, uint32_t value)
{
	struct bus_access *access = &bus.shared->functions[function].access;
	unsigned long bar = HOST_PCI_REGISTER_BAR(reg);
	uint32_t offset = HOST_PCI_REGISTER_OFFSET(reg);

	if (bar >= HOST_PCI_BARS || (width != 1 && width != 2 && width != 4) || offset % width ||
	    offset >= bus.devices[function]->bar_sizes[bar])
		return -EINVAL;

	pthread_mutex_lock(&access_lock);
	access->bar = bar;
	access->offset = offset;
	access->width = width;
	access->value = value;
	access->state = kind;
	bus_wake(function);
	/* If the device process dies meanwhile, the watching thread ends the run. */
	while (access->state == kind)
		syscall(SYS_futex, &access->state, FUTEX_WAIT, kind, NULL);
	value = access->value;
	pthread_mutex_unlock(&access_lock);
	return kind == BUS_ACCESS_READ ? value : 0;
}

long devices_host_call(unsigned long call, unsigned long function, unsigned long reg,
		       unsigned long width, unsigned long value)
{
	if (function >= bus.device_count || !bus.devices[function])
		return -ENODEV;
	switch (call) {
	case HOST_PCI_NOTIFY:
		bus_wake(function);
		return 0;
	case HOST_PCI_READ:
		return access_register(function, BUS_ACCESS_READ, reg, width, 0);
	case HOST_PCI_WRITE:
		return access_register(function, BUS_ACCESS_WRITE, reg, width, value);
	default:
		return -ENOSYS;
	}
}
