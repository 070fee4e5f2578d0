// SPDX-License-Identifier: GPL-2.0
/* The keys of encrypted disks, from files or from the terminal. */
#include "loader/settings/files/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "host/report.h"
#include "loader/devices/vfio/vfio.h"
#include "loader/settings/files/inputs.h"

/* As for cryptsetup. */
#define MAX_KEY_SIZE (8 << 20)

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
#define FATAL_SIGNALS (sizeof(fatal_signals) / sizeof(*fatal_signals))

static struct termios settings;

/* This only decides whether to ask for a key. The enclave judges the disk for itself. */
static bool looks_encrypted(const char *path)
{
	static const char magic[] = { 'L', 'U', 'K', 'S', '\xba', '\xbe' };
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char start[sizeof(magic)] = "";

	if (fd < 0 || read(fd, start, sizeof(start)) < 0)
		report_fail("cannot read %s: %m", path);
	close(fd);
	return !memcmp(start, magic, sizeof(magic));
}

static void read_key_file(const char *path, struct buffer *key)
{
	int fd = strcmp(path, "-") ? input_open(path) : dup(STDIN_FILENO);

	if (fd < 0 || buffer_add_file(key, fd, MAX_KEY_SIZE)) {
		if (errno == EFBIG)
			report_fail("the key file %s is over 8 MiB, which no LUKS key is", path);
		report_fail("cannot read the key file %s: %m", path);
	}
	close(fd);
}

static void restore_and_die(int signal)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &settings);
	raise(signal);
}

static bool read_line(struct buffer *line)
{
	char c;

	buffer_add(line, "", 0);
	while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &c, 1)) == 1) {
		if (c == '\n')
			return true;
		buffer_add(line, &c, 1);
	}
	return false;
}

static void ask(const char *image, struct buffer *key)
{
	struct sigaction restoring = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
	bool writable = (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDWR;
	struct sigaction previous[FATAL_SIGNALS];
	struct termios quiet = settings;
	bool answered;

	for (size_t i = 0; i < FATAL_SIGNALS; i++)
		sigaction(fatal_signals[i], &restoring, &previous[i]);
	quiet.c_iflag |= ICRNL;
	quiet.c_lflag = (quiet.c_lflag & ~ECHO) | ICANON | ECHONL;
	if (tcsetattr(STDIN_FILENO, TCSANOW, &quiet))
		report_fail("cannot ask for the passphrase of %s: %m", image);
	dprintf(writable ? STDIN_FILENO : STDERR_FILENO, "Enter passphrase for %s: ", image);
	answered = read_line(key);
	tcsetattr(STDIN_FILENO, TCSANOW, &settings);
	for (size_t i = 0; i < FATAL_SIGNALS; i++)
		sigaction(fatal_signals[i], &previous[i], NULL);
	if (!answered)
		report_fail("no passphrase was given for %s", image);
}

bool key_obtain(const struct disk_options *disk, struct buffer *key)
{
	if (disk->key_file)
		read_key_file(disk->key_file, key);
	else if (disk->passphrase.bytes)
		buffer_add(key, disk->passphrase.bytes, disk->passphrase.size);
	else if (disk->locked || vfio_address(disk->source) || !looks_encrypted(disk->source))
		return false;
	else if (!tcgetattr(STDIN_FILENO, &settings))
		ask(disk->source, key);
	else
		report_fail("%s is encrypted; %s", disk->source,
			    disk->at ? "add key-file=FILE to its --disk" : "pass --key-file");
	return true;
}
