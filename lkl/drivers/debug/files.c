// SPDX-License-Identifier: GPL-2.0
/* Hands the host a copy of each ELF file whose code it has to name, once. */
#include <linux/elf.h>
#include <linux/fs.h>
#include <linux/pagemap.h>
#include <linux/rculist.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "debug.h"

/* It holds no reference, which would keep a disk busy or a deleted file's space in use. */
struct copy {
	struct list_head link;
	struct identity {
		u64 device, inode, generation, size;
		struct timespec64 changed;
	} identity;
	long untrusted_number;
};

/* It only grows, and may be read without debug_lock. */
static LIST_HEAD(copies);
static char buffer[PAGE_SIZE] __aligned(8);

static struct identity identity_of(struct file *file)
{
	struct inode *inode = file_inode(file);

	return (struct identity){ inode->i_sb->s_dev, inode->i_ino, inode->i_generation,
				  i_size_read(inode), inode_get_ctime(inode) };
}

static struct copy *find_copy(struct file *file)
{
	struct identity identity = identity_of(file);
	struct copy *copy;

	list_for_each_entry_lockless(copy, &copies, link)
		if (!memcmp(&copy->identity, &identity, sizeof(identity)))
			return copy;
	return NULL;
}

bool debug_host_has(struct file *file)
{
	struct copy *copy = find_copy(file);

	return copy && copy->untrusted_number >= 0;
}

/* Through the page cache, as a mapping reads: no notification, and no heed to O_DIRECT. */
static ssize_t read_page(struct file *file, loff_t position)
{
	struct kvec piece = { buffer, sizeof(buffer) };
	struct iov_iter iter;
	struct kiocb request;

	if (!S_ISREG(file_inode(file)->i_mode) ||
	    (!shmem_file(file) && !file->f_mapping->a_ops->read_folio))
		return -ENOEXEC;
	iov_iter_kvec(&iter, ITER_DEST, &piece, 1, piece.iov_len);
	init_sync_kiocb(&request, file);
	request.ki_flags = 0;
	request.ki_pos = position;
	if (shmem_file(file))
		return file->f_op->read_iter(&request, &iter);
	return filemap_read(&request, &iter, 0);
}

static long send_file(struct file *file)
{
	ssize_t size = read_page(file, 0);
	size_t staged = 0;
	long number;

	if (size < SELFMAG || memcmp(buffer, ELFMAG, SELFMAG))
		return size < 0 ? size : -ENOEXEC;
	number = host_call(HOST_DEBUG, DEBUG_NEW_FILE, 0, 0, 0);
	for (loff_t position = 0; number >= 0; size = read_page(file, position)) {
		bool is_last = size != PAGE_SIZE;

		if (size < 0)
			return size;
		copy_to_host(host_debug->piece + staged, buffer, size);
		staged += size;
		position += size;
		if (!is_last && staged < DEBUG_PIECE_SIZE)
			continue;
		if (host_call(HOST_DEBUG, DEBUG_APPEND, number, staged, 0))
			return -EIO;
		if (is_last)
			break;
		staged = 0;
		cond_resched();
	}
	return number;
}

static long number_of(struct file *file)
{
	struct copy *copy = find_copy(file);
	long number;

	if (copy)
		return copy->untrusted_number;
	number = send_file(file);
	/* The next task to ask may be one that is not being killed. */
	copy = number == -EINTR ? NULL : kmalloc(sizeof(*copy), GFP_KERNEL);
	if (copy) {
		*copy = (struct copy){ .identity = identity_of(file), .untrusted_number = number };
		list_add_rcu(&copy->link, &copies);
	}
	return number;
}

void debug_describe(struct vm_area_struct *vma, struct debug_mapping *mapping)
{
	const char *path;
	size_t size;

	*mapping = (struct debug_mapping){
		.start = vma->vm_start,
		.end = vma->vm_end,
		.offset = vma->vm_pgoff << PAGE_SHIFT,
		.file = number_of(vma->vm_file),
	};
	path = d_path(file_user_path(vma->vm_file), buffer, sizeof(buffer));
	if (IS_ERR(path))
		return;
	size = strlen(path);
	strscpy(mapping->name, path + size - min(size, sizeof(mapping->name) - 1));
}
