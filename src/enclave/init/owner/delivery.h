/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Unpacks what an owner or a key service sends, as provision/protocol.h describes it, and puts it
 * in place. Each function takes its part off the front of `rest`, or ends the run.
 */
#ifndef ENCLAVE_INIT_OWNER_DELIVERY_H
#define ENCLAVE_INIT_OWNER_DELIVERY_H

#include "enclave/init/description.h"

void delivery_take(struct records *rest, void *value, size_t size);
struct records delivery_take_frame(struct records *rest);

/* Sets the date, and adds the disks' keys to the description. */
void delivery_take_keys(struct description *description, struct records *rest);

void delivery_take_variable(struct description *description, const char *name,
			    struct records *rest);

/* Takes the files and the variables, which must be all that is left. */
void delivery_take_secrets(struct description *description, struct records *rest);

#endif
