// SPDX-License-Identifier: GPL-2.0
/*
 * rkt-io-bundle: the part of `rkt-io sign` and `rkt-io run` that shares the loader's code.
 *
 *   describe                   prints the table of settings
 *   encode                     turns the items of a configuration into records
 *   sign KEY ELF INITRAMFS...  turns those records into a bundle
 *
 * Each reads standard input and writes standard output. A mistake in a configuration gives the
 * status 2, with the number of the item to blame and a space before the message.
 */
#include <openssl/pem.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/buffer.h"
#include "loader/bundle/bundle.h"
#include "loader/bundle/layout.h"
#include "loader/bundle/sign.h"
#include "loader/outcome.h"
#include "loader/settings/configuration.h"
#include "loader/settings/encode.h"
#include "loader/settings/table.h"
#include "signer/describe.h"

#define NEW_KEY "`openssl genrsa -3 -out KEY.pem 3072` makes one"

#define STATUS_MISTAKE 2

/* What is signed but is no record. It goes from `encode` to `sign` as a first record, with tag 0.
 */
struct parameters {
	uint64_t layout, address_bits, cpus, memory, policy_flags, xfrm, product, version;
};

static void __attribute__((noreturn, format(printf, 1, 2))) give_up(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

static bool has_asked;

/* OpenSSL's own prompt would read the records if there is no terminal. */
static int ask_passphrase(char *passphrase, int size, int writing, void *path)
{
	FILE *terminal = fopen("/dev/tty", "re");

	if (!terminal)
		give_up("%s is encrypted, and there is no terminal to ask for its passphrase",
			(char *)path);
	fclose(terminal);
	has_asked = true;
	return PEM_def_callback(passphrase, size, writing, NULL);
}

static EVP_PKEY *read_key(char *path)
{
	FILE *file = fopen(path, "re");
	EVP_PKEY *key;

	if (!file)
		give_up("cannot read the signing key %s: %m; " NEW_KEY, path);
	key = PEM_read_PrivateKey(file, NULL, ask_passphrase, path);
	fclose(file);
	if (!key && has_asked)
		give_up("wrong passphrase for %s", path);
	if (!key || !sign_key_is_usable(key))
		give_up("%s holds no RSA key of 3072 bits with exponent 3; " NEW_KEY, path);
	return key;
}

static void encode(void)
{
	struct configuration_mistake mistake;
	struct buffer records = { 0 };
	struct parameters parameters;
	static struct options options;

	options_init(&options);
	if (!configuration_read(&options, STDIN_FILENO, &mistake)) {
		fprintf(stderr, "%d %s\n", mistake.item, mistake.text);
		exit(STATUS_MISTAKE);
	}
	parameters = (struct parameters){
		.layout = options.layout,
		.address_bits = options.address_bits,
		.cpus = options.cpus,
		.memory = options.memory,
		.policy_flags = configuration_policy(&options),
		.xfrm = options.xfrm,
		.product = options.product,
		.version = options.security_version,
	};
	encode_record(&records, 0, &parameters, sizeof(parameters));
	encode_for_signing(&records, &options);
	fwrite(records.bytes, 1, records.size, stdout);
}

static void sign(char *key_path, const char *elf, char **initramfs, unsigned int count)
{
	const size_t start = sizeof(struct launch_record) + sizeof(struct parameters);
	EVP_PKEY *key = read_key(key_path);
	struct production_identity identity;
	struct buffer records = { 0 };
	struct sgx_sigstruct sigstruct;
	struct parameters parameters;
	struct enclave_config config;
	static struct image image;

	if (buffer_add_file(&records, STDIN_FILENO, start + ENCLAVE_SIGNED_MAX_SIZE) ||
	    records.size < start)
		give_up("cannot take the settings: %m");
	memcpy(&parameters, records.bytes + sizeof(struct launch_record), sizeof(parameters));
	config = (struct enclave_config){
		.layout = parameters.layout,
		.address_bits = parameters.address_bits,
		.elf_path = elf,
		.initrd_paths = (const char *const *)initramfs,
		.initrd_count = count,
		.cpus = parameters.cpus,
		.memory = parameters.memory,
		.policy.flags = parameters.policy_flags,
		.policy.signed_size = records.size - start,
		/* Some processors with SGX lack AVX-512, and a host can hide it by CPUID anyway. */
		.policy.xfrm = parameters.xfrm ?: XFRM_LEGACY | XFRM_AVX,
		.policy.optional_xfrm = parameters.xfrm ? 0 : XFRM_AVX512,
		.signed_records = records.bytes + start,
	};
	if (image_read(&image, &config))
		give_up("%s", enclave_error());
	identity = (struct production_identity){
		.xfrm = config.policy.xfrm,
		.optional_xfrm = config.policy.optional_xfrm,
		.miscselect = image_miscselect(&image),
		.product = parameters.product,
		.version = parameters.version,
	};
	image_measure(&image, identity.mrenclave);
	if (!sign_production_enclave(&sigstruct, &identity, key))
		give_up("OpenSSL cannot sign the enclave");
	EVP_PKEY_free(key);
	if (!bundle_write(&image, &sigstruct, stdout))
		give_up("cannot write the bundle: %m");
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "describe"))
		describe_settings();
	else if (argc == 2 && !strcmp(argv[1], "encode"))
		encode();
	else if (argc > 4 && !strcmp(argv[1], "sign"))
		sign(argv[2], argv[3], argv + 4, argc - 4);
	else
		give_up("rkt-io-bundle is a part of `rkt-io sign`; run that");
	if (fflush(stdout) || ferror(stdout))
		give_up("cannot write to standard output: %m");
	return EXIT_SUCCESS;
}
