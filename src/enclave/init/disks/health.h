/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out what went wrong with a disk during the run, and puts it in words for the user. */
#ifndef ENCLAVE_INIT_DISKS_HEALTH_H
#define ENCLAVE_INIT_DISKS_HEALTH_H

#include "enclave/init/description.h"

/* `drive` and `volume` are the kernel's names for the lowest device and for the file system's. */

/* Ends the run if the device's file system is marked as damaged. */
void health_refuse_marked(const struct disk_description *disk, const char *device);

/* Marks a file system that was written and found damaged. Returns whether it was marked before. */
bool health_record(const char *device, const char *drive, const char *volume);

/* For a fresh disk of which a tag has failed. The first ends the run. */
void health_refuse_altered(const struct disk_description *disk) __attribute__((noreturn));
void health_report_altered(const struct disk_description *disk);

/* Reports any loss or damage of the run. `error` is that of closing the disk, or 0. */
void health_report(const struct disk_description *disk, const char *drive, const char *volume,
		   bool is_marked, int error);

#endif
