// SPDX-License-Identifier: GPL-2.0
/*
 * Writes rising numbers to scattered blocks of a device for ever, one at a time, and discards in
 * place of every fifth. So the highest number in a copy says what every block must hold.
 */
#include <fcntl.h>
#include <linux/fs.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include "check.h"

#define BLOCK 4096
#define STRIDE 7919

int main(int argc, char **argv)
{
	static _Alignas(BLOCK) uint64_t words[BLOCK / sizeof(uint64_t)];
	int fd = open(argv[argc - 1], O_RDWR | O_DIRECT);
	uint64_t count = lseek(fd, 0, SEEK_END) / BLOCK;

	CHECK(fd >= 0);
	for (uint64_t number = 1;; number++) {
		uint64_t range[] = { number * STRIDE % count * BLOCK, BLOCK };

		words[0] = words[BLOCK / sizeof(uint64_t) - 1] = number;
		if (number % 5)
			CHECK_EQ(pwrite(fd, words, BLOCK, range[0]), BLOCK);
		else
			CHECK_EQ(ioctl(fd, BLKDISCARD, range), 0);
		if (number == count)
			dprintf(STDOUT_FILENO, "ready\n");
	}
}
