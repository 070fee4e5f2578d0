// SPDX-License-Identifier: GPL-2.0
/* Shared mappings of files, on disk and in memory, agree with the calls on those files. */
#include <sys/sendfile.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "cases.h"

static int new_file(off_t size)
{
	int fd = open("shared", O_RDWR | O_CREAT | O_TRUNC, 0600);

	CHECK(fd >= 0 && !ftruncate(fd, size));
	return fd;
}

static char *map_file(int fd, size_t size, int protection, off_t offset)
{
	char *pages = mmap(NULL, size, protection, MAP_SHARED, fd, offset);

	CHECK(pages != MAP_FAILED);
	return pages;
}

static char byte_at(int fd, off_t offset)
{
	char byte;

	CHECK_EQ(pread(fd, &byte, 1, offset), 1);
	return byte;
}

/* A seeded mix of stores, writes, reads, truncations and holes, against a private model. */
static void agree_with_a_model(int fd, bool punch)
{
	enum {
		SIZE = 64 * PAGE
	};
	static char model[SIZE], buffer[SIZE];
	unsigned int seed = 1;
	char *pages;

	CHECK_EQ(ftruncate(fd, SIZE), 0);
	pages = map_file(fd, SIZE, PROT_READ | PROT_WRITE, 0);
	for (int step = 1; step < 1500; step++) {
		size_t at = rand_r(&seed) % SIZE, size = 1 + rand_r(&seed) % (3 * PAGE);

		size = size < SIZE - at ? size : SIZE - at;
		switch (rand_r(&seed) % 16) {
		case 0 ... 3:
			memcpy(pages + at, memset(model + at, step, size), size);
			break;
		case 4 ... 6:
			CHECK_EQ(pwrite(fd, memset(model + at, step, size), size, at), size);
			break;
		case 7 ... 9:
			CHECK_EQ(pread(fd, buffer, size, at), size);
			CHECK(!memcmp(buffer, model + at, size));
			break;
		case 10 ... 12:
			CHECK(!memcmp(pages + at, model + at, size));
			break;
		case 13:
			CHECK(!ftruncate(fd, at) && !ftruncate(fd, SIZE));
			memset(model + at, 0, SIZE - at);
			break;
		case 14:
			if (!punch)
				break;
			CHECK_EQ(
				fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, size),
				0);
			memset(model + at, 0, size);
			break;
		default:
			CHECK_EQ(munmap(pages, SIZE), 0);
			pages = map_file(fd, SIZE, PROT_READ | PROT_WRITE, 0);
		}
	}
	CHECK(!memcmp(pages, model, SIZE));
}

CASE(file_on_disk)
{
	agree_with_a_model(new_file(0), true);
}

CASE(file_in_memory)
{
	agree_with_a_model(memfd_create("shared", 0), false);
}

CASE(direct_io_and_sendfile)
{
	int fd = new_file(2 * PAGE), direct = open("shared", O_RDWR | O_DIRECT), ends[2];
	char *pages = map_file(fd, 2 * PAGE, PROT_READ | PROT_WRITE, 0);
	char *buffer = map(PAGE, PROT_READ | PROT_WRITE);

	memset(pages, 1, 2 * PAGE);
	CHECK_EQ(pread(direct, buffer, PAGE, 0), PAGE);
	CHECK(is_filled(buffer, PAGE, 1));
	CHECK_EQ(pwrite(direct, memset(buffer, 2, PAGE), PAGE, PAGE), PAGE);
	CHECK(is_filled(pages, PAGE, 1) && is_filled(pages + PAGE, PAGE, 2));
	pages[0] = 3;
	CHECK_EQ(pipe(ends), 0);
	CHECK_EQ(sendfile(ends[1], fd, &(off_t){ 0 }, 1), 1);
	CHECK(read(ends[0], buffer, 1) == 1 && buffer[0] == 3);
}

HELPER(count_in_the_second_page)
{
	atomic_int *counter =
		(void *)map_file(open("shared", O_RDWR), PAGE, PROT_READ | PROT_WRITE, PAGE);

	for (int i = 0; i < 100000; i++)
		++*counter;
}

CASE(unrelated_processes_share)
{
	int fd = new_file(4 * PAGE);
	char *pages = map_file(fd, 4 * PAGE, PROT_READ, 0);
	pid_t first = spawn("count_in_the_second_page"), second = spawn("count_in_the_second_page");

	CHECK(!reap(first) && !reap(second));
	SHOW(*(int *)(pages + PAGE));
	SHOW(byte_at(fd, PAGE + 1));
}

HELPER(store_and_die)
{
	map_file(open("shared", O_RDWR), PAGE, PROT_READ | PROT_WRITE, 0)[5] = 9;
	raise(SIGKILL);
}

CASE(stores_outlive_their_process)
{
	int fd = new_file(PAGE);

	SHOW(reap(spawn("store_and_die")));
	SHOW(byte_at(fd, 5));
}

CASE(mapped_twice)
{
	int fd = new_file(4 * PAGE);
	char *first = map_file(fd, 2 * PAGE, PROT_READ, 0);
	char *second = map_file(fd, 3 * PAGE, PROT_READ | PROT_WRITE, PAGE);

	second[0] = 1;
	second[2 * PAGE] = 2;
	SHOW(first[PAGE]);
	CHECK_EQ(munmap(second, 3 * PAGE), 0);
	SHOW(first[PAGE]);
	CHECK_EQ(munmap(first, 2 * PAGE), 0);
	SHOW(byte_at(fd, PAGE) * 10 + byte_at(fd, 3 * PAGE));
}

CASE(grows_with_its_file)
{
	int fd = new_file(PAGE);
	char *pages = map_file(fd, PAGE, PROT_READ | PROT_WRITE, 0);

	for (size_t size = PAGE; size < 256 * MIB; size *= 4) {
		pages[size - 1] = 1;
		CHECK_EQ(ftruncate(fd, 4 * size), 0);
		pages = mremap(pages, size, 4 * size, MREMAP_MAYMOVE);
		CHECK(pages != MAP_FAILED && pages[PAGE - 1] && pages[size - 1] && !pages[size]);
		CHECK_EQ(byte_at(fd, size - 1), 1);
	}
	CHECK_EQ(unlink("shared"), 0);
}

CASE(large_sysv_segment)
{
	int id = shmget(IPC_PRIVATE, 1024 * MIB, 0600);
	char *pages = shmat(id, NULL, 0);
	pid_t child;

	CHECK(pages != (void *)-1);
	FORK(child)
		pages[1000 * MIB] = 4;
	SHOW(reap(child));
	SHOW(mprotect(pages + PAGE, PAGE, PROT_READ));
	SHOW(shmdt(pages));
	CHECK_ERRNO(mprotect(pages + 2 * PAGE, PAGE, PROT_READ), ENOMEM);
	pages = shmat(id, NULL, SHM_RDONLY);
	SHOW(shmctl(id, IPC_RMID, NULL));
	SHOW(pages[1000 * MIB]);
}

/* The test then cuts the power. */
HELPER(store_and_sync)
{
	char *pages = map_file(new_file(MIB), MIB, PROT_READ | PROT_WRITE, 0);

	CHECK_EQ(msync(memset(pages, 'x', MIB), MIB, MS_SYNC), 0);
	puts("synced");
	pause();
}
