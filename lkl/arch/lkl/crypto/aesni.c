// SPDX-License-Identifier: GPL-2.0
/* x86's glue for AES-NI and VAES, as synchronous algorithms. */
#include <linux/static_call.h>

#include "synchronous.h"

/* After the kernel's own headers, which must not believe these. */
#define CONFIG_X86_64 1
#define CONFIG_AS_VAES 1
#define CONFIG_AS_VPCLMULQDQ 1

#include "aesni-intel_glue.c"
