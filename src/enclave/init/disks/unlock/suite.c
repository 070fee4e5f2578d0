// SPDX-License-Identifier: GPL-2.0
/* Decides whether the ciphers and the layout that a LUKS header names are acceptable. */
#include "enclave/init/disks/unlock/suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "enclave/init/disks/unlock/header.h"
#include "enclave/init/disks/unlock/refuse.h"

#define XTS_HMAC "capi:authenc(hmac(sha256),xts(aes))"

/* Not dm-crypt's AES-GCM: its random nonces have 96 bits, too few for the life of a disk. */
static const struct suite suites[] = {
	{ LAUNCH_FRESH_CIPHER, LAUNCH_FRESH_INTEGRITY, NULL, 0 },
	{ "aes-xts-plain64", "none", "aes-xts-plain64", 0 },
	{ "capi:xts(aes)-plain64", "none", "aes-xts-plain64", 0 },
	{ "aes-cbc-essiv:sha256", "none", "aes-cbc-essiv:sha256", 0 },
	{ "aegis128-random", "aead", "capi:aegis128-random", 32 },
	{ "aes-xts-plain64", "hmac(sha256)", XTS_HMAC "-plain64", 32 },
	{ "aes-xts-random", "hmac(sha256)", XTS_HMAC "-random", 48 },
};

static const struct suite *find_suite(const char *part, const char *cipher, const char *integrity)
{
	/* With that for a key slot, any key would open it to a volume key of the host's choice. */
	if (strcasestr(cipher, "null"))
		refuse("its header names the null cipher, which would show the host everything");
	for (size_t i = 0; i < sizeof(suites) / sizeof(*suites); i++) {
		if (!strcmp(suites[i].cipher, cipher) && !strcmp(suites[i].integrity, integrity))
			return &suites[i];
	}
	refuse("its header names the cipher %s with integrity %s for %s, which is not allowed; use aes-xts-plain64",
	       cipher, integrity, part);
}

static void check_pin(struct crypt_device *header, const struct suite *suite,
		      const struct launch_disk_pin *pin)
{
	uint64_t offset = crypt_get_data_offset(header) * 512;
	unsigned int sector_size = crypt_get_sector_size(header);

	if (*pin->cipher && strcmp(suite->cipher, pin->cipher))
		refuse("its cipher is %s, and must be %s", suite->cipher, pin->cipher);
	if (strcmp(suite->integrity, pin->integrity))
		refuse("its integrity mode is %s, and must be %s", suite->integrity,
		       pin->integrity);
	if (offset != pin->offset)
		refuse("its data offset is %" PRIu64 ", and must be %llu", offset, pin->offset);
	if (sector_size != pin->sector_size)
		refuse("its sector size is %u, and must be %llu", sector_size, pin->sector_size);
}

const struct suite *suite_of(struct crypt_device *header, const struct launch_disk_pin *pin)
{
	const char *integrity = "none";
	struct crypt_params_integrity parameters = { 0 };
	const struct suite *suite;
	char cipher[128];
	size_t key_size;

	if (!strcmp(crypt_get_type(header), CRYPT_LUKS2)) {
		if (crypt_reencrypt_status(header, NULL) != CRYPT_REENCRYPT_NONE)
			refuse("it is being re-encrypted; finish that with cryptsetup reencrypt");
		if (!crypt_get_integrity_info(header, &parameters) && parameters.integrity)
			integrity = parameters.integrity;
	}
	snprintf(cipher, sizeof(cipher), "%s-%s", crypt_get_cipher(header) ?: "null",
		 crypt_get_cipher_mode(header) ?: "null");
	if (!strcmp(cipher, LAUNCH_FRESH_CIPHER))
		integrity = LAUNCH_FRESH_INTEGRITY;
	suite = find_suite("the data", cipher, integrity);
	for_each_slot(slot, header)
		find_suite("a key slot",
			   crypt_keyslot_get_encryption(header, slot, &key_size) ?: "null", "none");
	if (pin)
		check_pin(header, suite, pin);
	return suite;
}
