// SPDX-License-Identifier: GPL-2.0
/* The C library's functions that SPDK's NVMe driver calls. They stay local to its object. */
#include "spdk/env.h"

#include "spdk/disk.h"

void *calloc(size_t count, size_t size)
{
	size_t total;

	return __builtin_mul_overflow(count, size, &total) ? NULL : spdk_platform_zalloc(total, 16);
}

void free(void *memory)
{
	spdk_platform_free(memory);
}

int usleep(useconds_t microseconds)
{
	spdk_delay_us(microseconds);
	return 0;
}

long sysconf(int name)
{
	return name == _SC_PAGESIZE ? HOST_PCI_PAGE_SIZE : -1;
}

/* The driver compares this with a variable that only its process set-up would change from 0. */
pid_t getpid(void)
{
	return 0;
}

/* The mutexes guard the admin queue, which only one task at a time uses. */
#define DEFINE_SUCCESS(name, ...) \
	int name(__VA_ARGS__)     \
	{                         \
		return 0;         \
	}

DEFINE_SUCCESS(pthread_mutex_init, pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
DEFINE_SUCCESS(pthread_mutex_destroy, pthread_mutex_t *mutex)
DEFINE_SUCCESS(pthread_mutex_lock, pthread_mutex_t *mutex)
DEFINE_SUCCESS(pthread_mutex_unlock, pthread_mutex_t *mutex)
DEFINE_SUCCESS(pthread_mutex_consistent, pthread_mutex_t *mutex)
DEFINE_SUCCESS(pthread_mutexattr_init, pthread_mutexattr_t *attributes)
DEFINE_SUCCESS(pthread_mutexattr_destroy, pthread_mutexattr_t *attributes)
DEFINE_SUCCESS(pthread_mutexattr_settype, pthread_mutexattr_t *attributes, int type)
DEFINE_SUCCESS(pthread_mutexattr_setrobust, pthread_mutexattr_t *attributes, int robust)
DEFINE_SUCCESS(pthread_mutexattr_setpshared, pthread_mutexattr_t *attributes, int shared)
