/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The version of the interface in this folder. A bundle holds an enclave that was built against one
 * version, and every later loader must still run it.
 *
 * So no number, offset or meaning here may change. New calls, flags, tags and trailing fields may
 * be added. Raise the version when an enclave starts to need one of them, so that an older loader
 * says that it is too old. tests/unit/abi/version_test.c records what each version holds.
 */
#ifndef ABI_VERSION_H
#define ABI_VERSION_H

#define HOST_INTERFACE_VERSION 5

#endif
