// SPDX-License-Identifier: GPL-2.0
/* Builds the enclave, on SGX or on the emulator, and runs it. */
#include "loader/sgx/enclave.h"

#include <string.h>

#include "host/thread.h"
#include "loader/bundle/bundle.h"
#include "loader/bundle/debug_key.h"
#include "loader/bundle/sign.h"
#include "loader/bundle/signatures.h"
#include "loader/sgx/addresses.h"
#include "loader/sgx/cpus/clock.h"
#include "loader/sgx/cpus/cpuid.h"
#include "loader/sgx/cpus/loop.h"
#include "loader/sgx/cpus/tsc.h"
#include "loader/sgx/instance.h"
#include "loader/sgx/leak.h"
#include "loader/wake.h"

struct signing {
	const struct image *image;
	EVP_PKEY *key;
	uint64_t fingerprint;
	struct sgx_sigstruct sigstruct;
	bool is_recalled, is_fresh;
};

static struct instance instance;
static struct platform platform;
static bool sgx1_layout, charges_costs;
static struct host_cpuid_leaf leaves[HOST_MAX_CPUID_LEAVES];
static unsigned int leaf_count;

void enclave_charge_costs(void)
{
	charges_costs = true;
}

static int open_driver(enum enclave_mode mode, bool is_signed)
{
	if (platform_open(&platform, &instance.driver, mode, is_signed))
		return -1;
	if (charges_costs && instance.driver.charge_costs)
		instance.driver.charge_costs();
	if (charges_costs || !platform.emulated)
		leak_watch(instance.driver.epc_size);
	return 0;
}

static bool sign_afresh(struct signing *signing)
{
	uint8_t mrenclave[SGX_HASH_SIZE];

	image_measure(signing->image, mrenclave);
	if (!sign_debug_enclave(&signing->sigstruct, mrenclave, image_miscselect(signing->image),
				time(NULL), signing->key)) {
		enclave_fail("OpenSSL cannot sign the enclave");
		return false;
	}
	signatures_remember(signing->fingerprint, &signing->sigstruct);
	return true;
}

static void *prepare_beside(void *argument)
{
	struct signing *signing = argument;

	/* In a virtual machine each CPUID is an exit, and this thread has time to spare. */
	leaf_count = cpuid_fill_table(leaves);
	signing->key = debug_key_get();
	if (!signing->key)
		return NULL;
	signing->fingerprint = signatures_fingerprint(signing->image);
	signing->is_recalled =
		signatures_recall(signing->fingerprint, &signing->sigstruct) &&
		sign_claims_debug_enclave(&signing->sigstruct, image_miscselect(signing->image),
					  signing->key);
	signing->is_fresh = !signing->is_recalled && sign_afresh(signing);
	return NULL;
}

static int initialise(struct signing *signing)
{
	if (signing->is_recalled && instance_try_init(&instance, &signing->sigstruct))
		return 0;
	if (signing->is_recalled ? !sign_afresh(signing) : !signing->is_fresh)
		return -1;
	return instance_init(&instance, &signing->sigstruct);
}

/* The signer may have to hash the whole image, as the CPU does, so they work at the same time. */
static int load_image(const struct image *image)
{
	struct signing signing = { .image = image };
	pthread_t signer;
	int error = thread_start_beside(&signer, prepare_beside, &signing);

	if (error)
		return FAILURE("cannot start a thread to sign the enclave: %s", strerror(error));
	error = instance_create(&instance, image);
	pthread_join(signer, NULL);
	sgx1_layout = image_is_sgx1(image);
	error = error ?: initialise(&signing);
	EVP_PKEY_free(signing.key);
	return error ?: instance_map(&instance, image);
}

int enclave_build(enum enclave_mode mode, const struct enclave_config *config)
{
	struct enclave_config chosen = *config;
	struct image image;
	int result;

	tsc_begin_calibration();
	if (open_driver(mode, false))
		return -1;
	instance.xfrm = config->xfrm;
	if (chosen.layout == ENCLAVE_LAYOUT_AUTO && !instance.driver.has_sgx2)
		chosen.layout = ENCLAVE_LAYOUT_SGX1;
	if (chosen.takes_fewer_addresses)
		chosen.address_bits = addresses_choose(&instance.driver, chosen.address_bits);
	result = image_read(&image, &chosen) ? -1 : load_image(&image);
	image_free(&image);
	return result;
}

int enclave_build_signed(enum enclave_mode mode, struct bundle *bundle)
{
	bool failed;

	tsc_begin_calibration();
	sgx1_layout = image_is_sgx1(&bundle->image);
	leaf_count = cpuid_fill_table(leaves);
	instance.presigned = &bundle->sigstruct;
	failed = open_driver(mode, true) || instance_create(&instance, &bundle->image) ||
		 instance_init(&instance, &bundle->sigstruct) ||
		 instance_map(&instance, &bundle->image);
	image_free(&bundle->image);
	return failed ? -1 : 0;
}

const char *enclave_fallback_cause(void)
{
	return platform.fallback_cause;
}

bool enclave_is_emulated(void)
{
	return platform.emulated;
}

int enclave_run(const struct enclave_host *host)
{
	static struct host_boot boot;
	struct tsc_sample now;

	tsc_end_calibration();
	if (tsc_khz < HOST_MIN_TSC_KHZ || tsc_khz > HOST_MAX_TSC_KHZ)
		return FAILURE("this host's time stamp counter is no clock: it runs at %llu kHz",
			       (unsigned long long)tsc_khz);
	now = tsc_sample(CLOCK_REALTIME);
	boot = (struct host_boot){
		.flags = host->flags,
		.tsc_khz = tsc_khz,
		.tsc = now.tsc,
		.realtime_ns = now.ns,
		.cpus = (uintptr_t)wake_host_cpu(0),
		.cpuid = (uintptr_t)leaves,
		.cpuid_count = leaf_count,
		.pci = (uintptr_t)host->pci,
		.console = (uintptr_t)host->console,
		.launch = (uintptr_t)host->launch,
		.launch_size = host->launch_size,
		.debug = (uintptr_t)host->debug,
		.door = (uintptr_t)host->door,
	};
	if (sgx1_layout && !(boot.clock = (uintptr_t)clock_start(wake_cpu_count())))
		return -1;
	return vcpu_run_all(&instance, host, &boot);
}
