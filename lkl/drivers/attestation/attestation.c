// SPDX-License-Identifier: GPL-2.0
/*
 * The files in /dev/attestation, from which programs get reports, quotes and sealing keys. Their
 * names and contents are those of Gramine.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <asm/run.h>

#include "enclave/control/control_device.h"
#include "enclave/seal.h"
#include "quote.h"

/* What programs have written. As in Gramine, they share it. */
static DEFINE_MUTEX(lock);
static u8 report_data[REPORT_DATA_SIZE];
static struct enclave_target target;

/* A file is either a setting, or is made when a descriptor first reads it. */
struct attestation_file {
	struct miscdevice device;
	void *setting;
	long (*make)(u8 *contents);
	size_t size; /* at most */
};

struct contents {
	const struct attestation_file *file;
	struct mutex lock;
	size_t size; /* 0 until the first read */
	u8 bytes[];
};

static long make_type(u8 *contents)
{
	/* Never "none": the host could then talk a program out of attesting. */
	return strscpy((char *)contents, "dcap", sizeof("dcap"));
}

static long make_own_target(u8 *contents)
{
	struct enclave_target own = {};
	struct enclave_report self;

	enclave_report_self(&self);
	memcpy(own.mrenclave, self.mrenclave, sizeof(own.mrenclave));
	own.attributes = self.attributes;
	own.xfrm = self.xfrm;
	own.miscselect = self.miscselect;
	memcpy(contents, &own, sizeof(own));
	return sizeof(own);
}

static long make_report(u8 *contents)
{
	struct enclave_report report;

	scoped_guard(mutex, &lock)
		enclave_report(&report, &target, report_data);
	memcpy(contents, &report, sizeof(report));
	return sizeof(report);
}

static long make_quote(u8 *contents)
{
	u8 data[REPORT_DATA_SIZE];

	scoped_guard(mutex, &lock)
		memcpy(data, report_data, sizeof(data));
	return quote_obtain(data, contents);
}

static long make_enclave_key(u8 *contents)
{
	return enclave_seal_key(SEAL_TO_ENCLAVE, contents) ? -EIO : SEAL_KEY_SIZE;
}

static long make_signer_key(u8 *contents)
{
	return enclave_seal_key(SEAL_TO_SIGNER, contents) ? -EIO : SEAL_KEY_SIZE;
}

static int attestation_open(struct inode *inode, struct file *opened)
{
	const struct attestation_file *file =
		container_of(opened->private_data, struct attestation_file, device);
	struct contents *contents;

	if (!file->setting && opened->f_mode & FMODE_WRITE)
		return -EACCES;
	contents = kzalloc(struct_size(contents, bytes, file->size), GFP_KERNEL);
	if (!contents)
		return -ENOMEM;
	contents->file = file;
	mutex_init(&contents->lock);
	opened->private_data = contents;
	return 0;
}

static int attestation_release(struct inode *inode, struct file *opened)
{
	kfree_sensitive(opened->private_data);
	return 0;
}

/* Not through the descriptor's bytes, which are what it has written. */
static ssize_t read_setting(const struct attestation_file *file, char __user *to, size_t size,
			    loff_t *position)
{
	u8 copy[sizeof(target)];

	scoped_guard(mutex, &lock)
		memcpy(copy, file->setting, file->size);
	return simple_read_from_buffer(to, size, position, copy, file->size);
}

static ssize_t attestation_read(struct file *opened, char __user *to, size_t size, loff_t *position)
{
	struct contents *contents = opened->private_data;
	long result;

	if (contents->file->setting)
		return read_setting(contents->file, to, size, position);
	if (mutex_lock_killable(&contents->lock))
		return -EINTR;
	/* Not in open(), which holds the lock of all miscellaneous devices. */
	result = contents->size ?: contents->file->make(contents->bytes);
	if (result > 0) {
		contents->size = result;
		result = simple_read_from_buffer(to, size, position, contents->bytes, result);
	}
	mutex_unlock(&contents->lock);
	return result;
}

/* A setting becomes what was written through this descriptor, padded with zeroes. */
static ssize_t attestation_write(struct file *opened, const char __user *from, size_t size,
				 loff_t *position)
{
	struct contents *contents = opened->private_data;
	const struct attestation_file *file = contents->file;
	u8 changed[sizeof(target)];

	if (*position > file->size || size > file->size - *position)
		return -EFBIG;
	guard(mutex)(&contents->lock);
	memcpy(changed, contents->bytes, file->size);
	if (copy_from_user(changed + *position, from, size))
		return -EFAULT;
	/* The host can turn any report into a quote, so this is the one place to refuse. */
	if (file->setting == report_data &&
	    !memcmp(changed, RUNTIME_REPORT_PREFIX, strlen(RUNTIME_REPORT_PREFIX)))
		return -EPERM;
	memcpy(contents->bytes, changed, file->size);
	scoped_guard(mutex, &lock)
		memcpy(file->setting, changed, file->size);
	*position += size;
	return size;
}

static loff_t attestation_seek(struct file *opened, loff_t offset, int whence)
{
	const struct contents *contents = opened->private_data;

	return no_seek_end_llseek_size(opened, offset, whence, contents->file->size);
}

static const struct file_operations operations = {
	.open = attestation_open,
	.release = attestation_release,
	.read = attestation_read,
	.write = attestation_write,
	.llseek = attestation_seek,
};

#define FILE_AT(folder, file_name, file_mode)                    \
	.device = { .minor = MISC_DYNAMIC_MINOR,                 \
		    .name = "attestation-" file_name,            \
		    .nodename = "attestation/" folder file_name, \
		    .mode = file_mode,                           \
		    .fops = &operations }

static struct attestation_file files[] = {
	{ FILE_AT("", "user_report_data", 0666), .setting = report_data, .size = REPORT_DATA_SIZE },
	{ FILE_AT("", "target_info", 0666), .setting = &target, .size = sizeof(target) },
	{ FILE_AT("", "attestation_type", 0444), .make = make_type, .size = sizeof("dcap") },
	{ FILE_AT("", "my_target_info", 0444), .make = make_own_target, .size = sizeof(target) },
	{ FILE_AT("", "report", 0444), .make = make_report, .size = QUOTING_REPORT_SIZE },
	{ FILE_AT("", "quote", 0444), .make = make_quote, .size = QUOTING_MAX_SIZE },
	{ FILE_AT("keys/", "_sgx_mrenclave", 0444), .make = make_enclave_key,
	  .size = SEAL_KEY_SIZE },
	{ FILE_AT("keys/", "_sgx_mrsigner", 0444), .make = make_signer_key, .size = SEAL_KEY_SIZE },
};

static int __init attestation_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (misc_register(&files[i].device))
			lkl_fail("cannot register /dev/%s", files[i].device.nodename);
	}
	return 0;
}
device_initcall(attestation_init);
