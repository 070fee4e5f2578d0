// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a P-256 key and its self-signed certificate, in the Confidential Computing Consortium's
 * form for interoperable RA-TLS. An extension holds a quote and claims, in CBOR. The claims have
 * the hash of the key, and the quote has the hash of the claims.
 */
#include "enclave/init/owner/provision/attested.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "enclave/init/owner/provision/platform.h"

#define EVIDENCE_OID "2.23.133.5.4.9"
/* 60000([quote, claims]), up to the quote's size, which takes two bytes. */
#define EVIDENCE_START "\xd9\xea\x60\x82\x59"
/* {"pubkey-hash": bytes([1, hash])}, up to the hash. 1 stands for SHA-256. */
#define CLAIMS_START "\xa1\x6bpubkey-hash\x58\x24\x82\x01\x58\x20"
#define SHORT_BYTES 0x58

_Static_assert(QUOTE_MIN_SIZE > UINT8_MAX && QUOTING_MAX_SIZE <= UINT16_MAX, "two bytes");

struct claims {
	char start[sizeof(CLAIMS_START) - 1];
	uint8_t key_hash[SHA256_DIGEST_LENGTH];
};

static void require(bool succeeded)
{
	if (!succeeded)
		give_up("OpenSSL cannot make the certificate for TLS");
}

static void add_evidence(X509 *certificate, EVP_PKEY *key)
{
	static uint8_t
		evidence[sizeof(EVIDENCE_START) + QUOTING_MAX_SIZE + 4 + sizeof(struct claims)];
	static const uint8_t zeroes[HALF_REPORT_DATA];
	static struct control_quote quote;
	uint8_t *public_key = NULL, claims_hash[SHA256_DIGEST_LENGTH], *end;
	ASN1_OCTET_STRING *value = ASN1_OCTET_STRING_new();
	ASN1_OBJECT *oid = OBJ_txt2obj(EVIDENCE_OID, 1);
	struct claims claims = { .start = CLAIMS_START };
	int size = i2d_PUBKEY(key, &public_key);
	X509_EXTENSION *extension;

	require(size > 0 && SHA256(public_key, size, claims.key_hash) &&
		SHA256((uint8_t *)&claims, sizeof(claims), claims_hash));
	obtain_quote(&quote, claims_hash, zeroes);
	end = mempcpy(evidence, EVIDENCE_START, strlen(EVIDENCE_START));
	*end++ = quote.size >> 8;
	*end++ = quote.size;
	end = mempcpy(end, quote.bytes, quote.size);
	*end++ = SHORT_BYTES;
	*end++ = sizeof(claims);
	end = mempcpy(end, &claims, sizeof(claims));
	require(oid && value && ASN1_OCTET_STRING_set(value, evidence, end - evidence));
	extension = X509_EXTENSION_create_by_OBJ(NULL, oid, 0, value);
	require(extension && X509_add_ext(certificate, extension, -1));
}

static void add_names(X509 *certificate, unsigned int count)
{
	GENERAL_NAMES *names = sk_GENERAL_NAME_new_null();

	require(names);
	while (count--) {
		const char *text = frame_from_init()->bytes;
		int type = a2i_IPADDRESS(text) ? GEN_IPADD : GEN_DNS;
		GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, type, text, 0);

		require(name && sk_GENERAL_NAME_push(names, name));
	}
	require(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, 0) == 1);
}

/* The date is still the host's, and a quote does not age, so the certificate is always valid. */
static void describe(X509 *certificate, EVP_PKEY *key)
{
	X509_NAME *subject = X509_get_subject_name(certificate);
	uint64_t serial;

	require(RAND_bytes((uint8_t *)&serial, sizeof(serial)) == 1 &&
		ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
		X509_set_version(certificate, X509_VERSION_3) &&
		X509_set_pubkey(certificate, key) &&
		ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z") &&
		ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
		X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC,
					   (const uint8_t *)"rkt-io enclave", -1, -1, 0) &&
		X509_set_issuer_name(certificate, subject));
}

/* Takes what was written to the memory, and wipes it there. */
static struct frame *written(BIO *memory, bool succeeded)
{
	struct frame *frame;
	char *bytes;
	long size = BIO_get_mem_data(memory, &bytes);

	require(succeeded && size > 0);
	frame = frame_new(bytes, size);
	require(BIO_reset(memory) > 0);
	return frame;
}

/* The helper is short-lived, so only what holds the private key is freed. */
void attested_make(struct attested *attested, unsigned int name_count)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	BIO *memory = BIO_new(BIO_s_secmem());
	X509 *certificate = X509_new();

	require(key && memory && certificate);
	describe(certificate, key);
	add_names(certificate, name_count);
	add_evidence(certificate, key);
	require(X509_sign(certificate, key, EVP_sha256()) > 0);
	attested->der = written(memory, i2d_X509_bio(memory, certificate));
	attested->pem = written(memory, PEM_write_bio_X509(memory, certificate));
	attested->key =
		written(memory, PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL));
	BIO_free(memory);
	X509_free(certificate);
	EVP_PKEY_free(key);
}
