/* SPDX-License-Identifier: GPL-2.0 */
/* Moving devices from their drivers to VFIO, and back. */
#ifndef LOAN_H
#define LOAN_H

#include "request.h"

bool device_has_iommu(uint64_t address);

/* These may refuse. loan_open() gives each device's descriptor, and the window's IOVA or 0. */
void loan_check_kernel(bool has_iommu);
void loan_bind(const struct request *request);
uint64_t loan_open(bool has_iommu, int window, uint32_t pages, int *device_fds);

/*
 * These undo as much as was done. loan_stop() returns once no process can reach the devices, which
 * takes for as long as the caller keeps a descriptor or a mapping.
 */
void loan_stop(void);
void loan_unbind(void);

#endif
