/* SPDX-License-Identifier: GPL-2.0 */
/* Every architecture must have this header. Tracers use that of x86-64. */
