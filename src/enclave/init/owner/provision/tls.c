// SPDX-License-Identifier: GPL-2.0
/* TLS 1.3 between two known Ed25519 keys. The certificates only carry them. */
#include "enclave/init/owner/provision/tls.h"

#include <openssl/sha.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>

#define MAX_CERTIFICATES_SIZE 2048

/* Ed25519's secret scalar is the first half of its seed's hash, clamped as X25519 clamps. */
static bool derive_wireguard_key(const uint8_t seed[PROVISION_KEY_SIZE], struct wireguard_key *key)
{
	uint8_t hash[SHA512_DIGEST_LENGTH];
	size_t size = sizeof(key->public);
	EVP_PKEY *pair;
	bool done;

	if (!SHA512(seed, PROVISION_KEY_SIZE, hash))
		return false;
	memcpy(key->private, hash, sizeof(key->private));
	explicit_bzero(hash, sizeof(hash));
	pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, key->private,
					    sizeof(key->private));
	done = pair && EVP_PKEY_get_raw_public_key(pair, key->public, &size);
	EVP_PKEY_free(pair);
	return done;
}

static EVP_PKEY *generate(struct wireguard_key *key)
{
	uint8_t seed[PROVISION_KEY_SIZE];
	EVP_PKEY *pair = NULL;

	if (getrandom(seed, sizeof(seed), 0) == sizeof(seed) && derive_wireguard_key(seed, key))
		pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof(seed));
	explicit_bzero(seed, sizeof(seed));
	return pair;
}

static bool present(SSL_CTX *server, EVP_PKEY *pair)
{
	X509 *certificate = X509_new();
	bool done =
		certificate && X509_set_pubkey(certificate, pair) &&
		ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
		ASN1_TIME_set(X509_getm_notBefore(certificate), 0) &&
		ASN1_TIME_set(X509_getm_notAfter(certificate), 0) &&
		X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
					   (const uint8_t *)"rkt-io", -1, -1, 0) &&
		X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) &&
		X509_sign(certificate, pair, NULL) &&
		SSL_CTX_use_certificate(server, certificate) &&
		SSL_CTX_use_PrivateKey(server, pair);

	X509_free(certificate);
	return done;
}

/* The handshake then proves that the client holds the key. */
static int is_admitted(X509_STORE_CTX *store, void *keys)
{
	const EVP_PKEY *claimed = X509_get0_pubkey(X509_STORE_CTX_get0_cert(store));

	for (EVP_PKEY **key = keys; claimed && *key; key++) {
		if (EVP_PKEY_eq(claimed, *key) == 1)
			return 1;
	}
	X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
	return 0;
}

/* ChaCha20 takes constant time whatever the host says about the processor. */
static bool restrict_protocol(SSL_CTX *server)
{
	SSL_CTX_set_session_cache_mode(server, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_options(server, SSL_OP_NO_TICKET | SSL_OP_CLEANSE_PLAINTEXT);
	SSL_CTX_set_max_cert_list(server, MAX_CERTIFICATES_SIZE);
	return SSL_CTX_set_num_tickets(server, 0) &&
	       SSL_CTX_set_min_proto_version(server, TLS1_3_VERSION) &&
	       SSL_CTX_set_ciphersuites(server, "TLS_CHACHA20_POLY1305_SHA256") &&
	       SSL_CTX_set1_groups_list(server, "X25519") &&
	       SSL_CTX_set1_sigalgs_list(server, "ed25519");
}

SSL_CTX *tls_server_new(const uint8_t *admitted, unsigned int count, struct wireguard_key *key)
{
	static EVP_PKEY *keys[SIGNED_MAX_ATTACH_KEYS + 1];
	SSL_CTX *server;
	EVP_PKEY *pair;
	bool done;

	if (count > SIGNED_MAX_ATTACH_KEYS || !OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
		return NULL;
	for (unsigned int i = 0; i < count; i++) {
		keys[i] = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL,
						      admitted + i * PROVISION_KEY_SIZE,
						      PROVISION_KEY_SIZE);
		if (!keys[i])
			return NULL;
	}
	pair = generate(key);
	server = SSL_CTX_new(TLS_server_method());
	done = pair && server && restrict_protocol(server) && present(server, pair);
	EVP_PKEY_free(pair);
	if (!done) {
		SSL_CTX_free(server);
		return NULL;
	}
	SSL_CTX_set_verify(server, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	SSL_CTX_set_cert_verify_callback(server, is_admitted, keys);
	return server;
}
