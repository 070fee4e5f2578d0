// SPDX-License-Identifier: GPL-2.0
/*
 * Collects a renewed TLS certificate. The service numbers a run's certificates from 0, which came
 * at the start, and decides by its own clock when the next is due.
 */
#include <linux/uaccess.h>

#include "renewal.h"

#define WANTS_NO_PIECE U32_MAX

static struct anchor_certificate certificate;
static u32 serial, received;
/*
 * While this is set, the certificate is init's and the thread leaves it alone. So the thread never
 * waits for init, whose copy may fault and wait for a disk.
 */
static bool is_ready;

void renewal_fill_request(struct anchor_message *request)
{
	request->serial = serial;
	request->offset = received == certificate.size ? WANTS_NO_PIECE : received;
}

bool renewal_take_piece(const struct anchor_message *answer)
{
	u32 size;

	if (renewal_is_ready() || !answer->size || answer->size > sizeof(certificate.pem))
		return false;
	if (answer->serial > serial) {
		serial = answer->serial;
		certificate.size = answer->size;
		received = 0;
	}
	if (answer->serial != serial || answer->offset != received || received == certificate.size)
		return false;
	size = min_t(u32, certificate.size - received, sizeof(answer->piece));
	memcpy(certificate.pem + received, answer->piece, size);
	received += size;
	/* Publishes the bytes to init. */
	smp_store_release(&is_ready, received == certificate.size);
	return true;
}

bool renewal_is_ready(void)
{
	/* Pairs with both stores. */
	return smp_load_acquire(&is_ready);
}

int renewal_hand_over(struct anchor_certificate __user *to)
{
	if (!renewal_is_ready())
		return -EAGAIN;
	if (copy_to_user(to, &certificate, sizeof(certificate)))
		return -EFAULT;
	/* The copy is done before the thread writes again. */
	smp_store_release(&is_ready, false);
	return 0;
}
