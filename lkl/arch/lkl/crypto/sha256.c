// SPDX-License-Identifier: GPL-2.0
/* x86's SHA-256, for dm-verity and HMAC. */
#define CONFIG_AS_SHA256_NI 1

#include "sha256_ssse3_glue.c"
