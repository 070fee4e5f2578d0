/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The few causes of a failure that the host of a production enclave may learn once there are
 * secrets. It knows them anyway, since it supplied the disks and started the enclaves. The key
 * service sends these numbers, so none may change.
 */
#ifndef ENCLAVE_CONTROL_REASONS_H
#define ENCLAVE_CONTROL_REASONS_H

enum reason {
	REASON_NONE,
	REASON_OLD,
	REASON_FORKED,
	REASON_SUPERSEDED,
	REASON_REFUSED,
	REASON_ALTERED,
	REASON_UNANCHORED,
	REASON_BLANK,
};

/* NULL for any other number. */
static inline const char *reason_text(unsigned long reason)
{
	switch (reason) {
	case REASON_OLD:
		return "old: a disk lacks writes that the key service has confirmed; supply the latest, or have the owner run `rkt-io keys accept`";
	case REASON_FORKED:
		return "forked: a disk was written outside the runs that the key service knows; supply the right one, or have the owner run `rkt-io keys accept`";
	case REASON_SUPERSEDED:
		return "superseded: another enclave has started as this instance";
	case REASON_REFUSED:
		return "refused: the key service does not accept this bundle, instance or host; the owner's `rkt-io keys log` says why";
	case REASON_ALTERED:
		return "altered: a disk holds bytes that the enclave did not write there";
	case REASON_UNANCHORED:
		return "unanchored: the run ended before the key service had confirmed its last writes";
	case REASON_BLANK:
		return "blank: a disk is empty, and the key service has not ordered its format; supply the instance's own, or for a new instance have the owner run `rkt-io keys add --format`";
	}
	return (void *)0;
}

#endif
