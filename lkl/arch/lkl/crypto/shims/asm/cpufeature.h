/* SPDX-License-Identifier: GPL-2.0 */
#include <asm/cpu_device_id.h>
