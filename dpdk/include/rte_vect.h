/* SPDX-License-Identifier: GPL-2.0 */
/* Leaves out the vector types, which cannot be used without the vector registers. */
#include <generic/rte_vect.h>
