// SPDX-License-Identifier: GPL-2.0
/*
 * unlock DEVICE MAPPING ro|rw KEY_SIZE: opens a LUKS disk with the key on standard input. On
 * failure it prints the rest of the sentence "cannot unlock DISK: ". It never writes to the disk.
 */
#include <errno.h>
#include <libcryptsetup.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECTOR_SIZE 512
/* What the library and the kernel take beside Argon2's own memory. */
#define SPARE_KIB (16 << 10)

static struct crypt_device *disk;
static char *key;
static size_t key_size;
static char library_error[256];

static void __attribute__((noreturn)) finish(int status)
{
	crypt_safe_free(key);
	crypt_free(disk);
	exit(status);
}

static void __attribute__((noreturn, format(printf, 1, 2))) refuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	finish(EXIT_FAILURE);
}

static void keep_first_error(int level, const char *message, void *unused)
{
	(void)unused;
	if (level == CRYPT_LOG_ERROR && !*library_error)
		snprintf(library_error, sizeof(library_error), "%.*s", (int)strcspn(message, "\n"),
			 message);
}

static void __attribute__((noreturn)) refuse_for_library(int error)
{
	if (error == -ENOMEM)
		refuse("out of memory; raise --memory");
	refuse("%s", *library_error ? library_error : strerror(-error));
}

static void read_key(void)
{
	key = crypt_safe_alloc(key_size + 1);
	if (!key)
		refuse_for_library(-ENOMEM);
	for (size_t done = 0; done < key_size;) {
		ssize_t size = read(STDIN_FILENO, key + done, key_size - done);

		if (size <= 0)
			refuse("its key did not arrive");
		done += size;
	}
}

static void load_header(const char *device)
{
	FILE *file = fopen(device, "r");
	char magic[4] = "";
	off_t size;
	int error;

	if (!file || fread(magic, 1, sizeof(magic), file) != sizeof(magic) ||
	    fseeko(file, 0, SEEK_END))
		refuse("it cannot be read");
	size = ftello(file);
	fclose(file);

	error = crypt_init(&disk, device) ?: crypt_load(disk, CRYPT_LUKS, NULL);
	if (error && error != -ENOMEM && memcmp(magic, "LUKS", sizeof(magic)))
		refuse("it is not a LUKS image, yet a key was given for it");
	if (error && error != -ENOMEM)
		refuse("its LUKS header is truncated or damaged%s%s", *library_error ? ": " : "",
		       library_error);
	if (error)
		refuse_for_library(error);
	if ((uint64_t)size / SECTOR_SIZE <= crypt_get_data_offset(disk) ||
	    size % crypt_get_sector_size(disk))
		refuse("it is truncated, at %lld bytes", (long long)size);
}

static bool is_usable(int slot)
{
	crypt_keyslot_info status = crypt_keyslot_status(disk, slot);

	return status == CRYPT_SLOT_ACTIVE || status == CRYPT_SLOT_ACTIVE_LAST;
}

static int slot_count(void)
{
	return crypt_keyslot_max(crypt_get_type(disk));
}

static void refuse_if_null(const char *cipher)
{
	if (!cipher || strcasestr(cipher, "null"))
		refuse("its header names the null cipher, which would show the host everything");
}

/*
 * The host can forge the header. With a null cipher for a key slot, any key opens that slot to a
 * volume key of the host's choice. The library works from the copy that is checked here.
 */
static void check_header(void)
{
	size_t size;

	/* Opening such a disk may write to it. */
	if (crypt_reencrypt_status(disk, NULL) != CRYPT_REENCRYPT_NONE &&
	    !strcmp(crypt_get_type(disk), CRYPT_LUKS2))
		refuse("it is being re-encrypted; finish that with cryptsetup reencrypt");
	refuse_if_null(crypt_get_cipher(disk));
	refuse_if_null(crypt_get_cipher_mode(disk));
	for (int slot = 0; slot < slot_count(); slot++) {
		if (is_usable(slot))
			refuse_if_null(crypt_keyslot_get_encryption(disk, slot, &size));
	}
}

static unsigned long available_kib(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	unsigned long kib = 0;
	char line[128];

	while (file && fgets(line, sizeof(line), file))
		sscanf(line, "MemAvailable: %lu", &kib);
	if (file)
		fclose(file);
	return kib;
}

static unsigned long needed_kib(int slot)
{
	struct crypt_pbkdf_type function;

	return crypt_keyslot_get_pbkdf(disk, slot, &function) ? 0 : function.max_memory_kb;
}

/* Returns whether the key opened the slot. */
static bool try_slot(int slot, const char *mapping, uint32_t flags)
{
	int result = crypt_activate_by_passphrase(disk, mapping, slot, key, key_size, flags);

	if (result < 0 && result != -EPERM && result != -ENOENT)
		refuse_for_library(result);
	return result >= 0;
}

/* A generated key has a quick slot, so those go first. */
static void activate(const char *mapping, uint32_t flags)
{
	unsigned long too_large_kib = 0;

	for (int slot = 0; slot < slot_count(); slot++) {
		if (is_usable(slot) && !needed_kib(slot) && try_slot(slot, mapping, flags))
			return;
	}
	for (int slot = 0; slot < slot_count(); slot++) {
		unsigned long kib = is_usable(slot) ? needed_kib(slot) : 0;

		/* The kernel describes each page in 1/64 of a page. */
		if (kib && kib + kib / 32 + SPARE_KIB > available_kib())
			too_large_kib = kib;
		else if (kib && try_slot(slot, mapping, flags))
			return;
	}
	if (too_large_kib)
		refuse("its Argon2 key slot takes %lu MiB, and %lu MiB are free; raise --memory",
		       too_large_kib >> 10, available_kib() >> 10);
	if (key_size && key[key_size - 1] == '\n')
		refuse("wrong key; the newline at the end of the key file counts as part of it");
	refuse("wrong key or passphrase");
}

int main(int argc, char **argv)
{
	/* Each request is encrypted by the task that submits it, or decrypted where it completes.
	 */
	uint32_t flags = CRYPT_ACTIVATE_NO_READ_WORKQUEUE | CRYPT_ACTIVATE_NO_WRITE_WORKQUEUE;

	if (argc != 5)
		refuse("usage: unlock DEVICE MAPPING ro|rw KEY_SIZE");
	if (!strcmp(argv[3], "ro"))
		flags |= CRYPT_ACTIVATE_READONLY;
	key_size = strtoul(argv[4], NULL, 10);

	crypt_set_log_callback(NULL, keep_first_error, NULL);
	crypt_token_external_disable();
	crypt_volume_key_keyring(NULL, 0);
	/* Without locks the library does not repair a header, which would be a write. */
	crypt_metadata_locking(NULL, 0);

	read_key();
	load_header(argv[1]);
	check_header();
	activate(argv[2], flags);
	finish(EXIT_SUCCESS);
}
