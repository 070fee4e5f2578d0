// SPDX-License-Identifier: GPL-2.0
/*
 * Takes steps from its arguments, and prints a line for each: bytes in hexadecimal, or `error N`.
 *
 *	read PATH		in small pieces
 *	write PATH HEX...	each comma starts another write(), and a leading ? reads first
 *	copy FROM TO
 *	egetkey HEX		of a KEYREQUEST
 */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static unsigned char bytes[32768] __attribute__((aligned(512)));

static size_t unhex(const char *text)
{
	size_t size = 0;

	memset(bytes, 0, sizeof(bytes));
	while (*text && *text != ',' && sscanf(text, "%2hhx", &bytes[size++]) == 1)
		text += 2;
	return size;
}

static long read_file(const char *path)
{
	int fd = open(path, O_RDONLY);
	long size = 0, piece = -1;

	while (fd >= 0 && (piece = read(fd, bytes + size, 100)) > 0)
		size += piece;
	return piece < 0 ? -errno : size;
}

static long write_file(const char *path, const char *text)
{
	bool reads_first = *text == '?';
	int fd = open(path, reads_first ? O_RDWR : O_WRONLY | O_TRUNC);

	if (reads_first && pread(fd, bytes, sizeof(bytes), 0) < 0)
		return -errno;
	text += reads_first;
	for (; fd >= 0 && write(fd, bytes, unhex(text)) >= 0; text++) {
		text = strchr(text, ',');
		if (!text)
			return close(fd);
	}
	return -errno;
}

static long copy_file(const char *from, const char *to)
{
	long size = read_file(from);

	return size < 0 ? size : write(open(to, O_WRONLY), bytes, size) < 0 ? -errno : 0;
}

static long egetkey(const char *request)
{
	unsigned char key[16] __attribute__((aligned(16)));
	unsigned int error;

	unhex(request);
	__asm__ volatile("enclu" : "=a"(error) : "a"(1), "b"(bytes), "c"(key) : "memory", "cc");
	memcpy(bytes, key, sizeof(key));
	return error ? -(long)error : (long)sizeof(key);
}

int main(int argc, char **argv)
{
	for (char **step = argv + 1; step < argv + argc - 1; step += 2) {
		long size;

		if (!strcmp(*step, "read")) {
			size = read_file(step[1]);
		} else if (!strcmp(*step, "egetkey")) {
			size = egetkey(step[1]);
		} else {
			size = (strcmp(*step, "copy") ? write_file : copy_file)(step[1], step[2]);
			step++;
		}
		if (size < 0)
			printf("error %ld", -size);
		for (long i = 0; i < size; i++)
			printf("%02x", bytes[i]);
		putchar('\n');
	}
	return 0;
}
