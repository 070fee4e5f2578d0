/* SPDX-License-Identifier: GPL-2.0 */
/* Every architecture must have this header. Ours shows no registers to a tracer. */
