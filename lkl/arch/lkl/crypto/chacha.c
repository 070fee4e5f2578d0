// SPDX-License-Identifier: GPL-2.0
/* x86's ChaCha20, for WireGuard. */
#include <asm/cpu_device_id.h>

#define CONFIG_AS_AVX512 1

#include "chacha_glue.c"
