// SPDX-License-Identifier: GPL-2.0
/* x86's Curve25519, for WireGuard. */
#include "curve25519-x86_64.c"
