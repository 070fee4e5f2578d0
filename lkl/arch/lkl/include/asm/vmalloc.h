/* SPDX-License-Identifier: GPL-2.0 */
/* Generic code includes this. Without an MMU there is nothing to add. */
