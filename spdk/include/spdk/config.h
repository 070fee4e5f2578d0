/* SPDX-License-Identifier: GPL-2.0 */
/* SPDK's configure script would write this. None of its optional features is built. */
