/* SPDX-License-Identifier: GPL-2.0 */
/* Turns --key-service into the addresses at which the enclave finds it. */
#ifndef LOADER_SETTINGS_KEY_SERVICE_H
#define LOADER_SETTINGS_KEY_SERVICE_H

#include "loader/settings/options.h"

/* Call it once the network is planned. It ends the run if the flags do not suit the enclave. */
void key_service_plan(struct options *options);

#endif
