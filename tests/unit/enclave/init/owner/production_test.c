// SPDX-License-Identifier: GPL-2.0
/* What a production enclave takes from the host. */
#include "check.h"
#include "enclave/init/description.c"
#include "enclave/init/owner/production.c"

#define EVERYTHING (POLICY_PRODUCTION | POLICY_CONSOLE | POLICY_NETWORK)

static struct records measured;

/* Each has exactly its size, so that the sanitiser sees a read beyond it. */
static void add(struct records *records, __u32 tag, const void *bytes, __u32 size)
{
	struct launch_record header = { tag, size };
	size_t whole = sizeof(header) + (size + 7) / 8 * 8;
	char *end;

	records->bytes = realloc(records->bytes, records->size + whole);
	end = memset(records->bytes + records->size, 0, whole);
	memcpy(mempcpy(end, &header, sizeof(header)), bytes, size);
	records->size += whole;
}

/* Returns how many of the host's bytes were kept, or the error. */
static long join(struct records untrusted, __u64 flags)
{
	struct records joined;
	int error = production_join(&joined, measured, untrusted, flags);

	CHECK(!memcmp(joined.bytes, measured.bytes, 16));
	CHECK(error || joined.size == 16 ||
	      !memcmp(joined.bytes + 16, untrusted.bytes, joined.size - 16));
	free(joined.bytes);
	return error ?: (long)joined.size - 16;
}

static void test_every_tag(void)
{
	for (__u32 tag = 0; tag < 0x200; tag++) {
		bool network = tag == LAUNCH_NIC || tag == LAUNCH_ADDRESS ||
			       tag == LAUNCH_GATEWAY || tag == LAUNCH_LINGER ||
			       tag == LAUNCH_KEY_SERVER || tag == LAUNCH_INSTANCE ||
			       tag == LAUNCH_ROUTE || tag == LAUNCH_NEIGHBOUR;
		bool dns = tag == LAUNCH_SUPPLIED_DNS || tag == LAUNCH_SEARCH_DOMAINS ||
			   tag == LAUNCH_NDOTS;
		bool streams = tag == LAUNCH_STREAMS;
		struct records untrusted = { 0 };

		add(&untrusted, tag, "a=b", 4);
		CHECK_EQ(join(untrusted, EVERYTHING), network || streams ? 16 : -EPERM);
		CHECK_EQ(join(untrusted, POLICY_PRODUCTION), streams ? 0 : -EPERM);
		if (!streams) {
			CHECK_EQ(join(untrusted, POLICY_HOST_DNS), dns ? 16 : -EPERM);
			CHECK_EQ(join(untrusted, POLICY_HOST_VARIABLES),
				 tag == LAUNCH_SUPPLIED_VARIABLE ? 16 : -EPERM);
		}
		free(untrusted.bytes);
	}
}

static void test_sizes(void)
{
	static const __u32 sizes[] = { 9, 16, 0x7fffffff, 0xfffffff8, 0xffffffff };
	struct records untrusted = { 0 };

	add(&untrusted, LAUNCH_NIC, "12345678", 8);
	for (size_t size = 1; size < untrusted.size; size++)
		CHECK_EQ(join((struct records){ untrusted.bytes, size }, EVERYTHING), -EINVAL);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		memcpy(untrusted.bytes + offsetof(struct launch_record, size), &sizes[i], 4);
		CHECK_EQ(join(untrusted, EVERYTHING), -EINVAL);
	}
	free(untrusted.bytes);
}

int main(void)
{
	add(&measured, LAUNCH_ARGUMENT, "true", 5);

	CHECK_EQ(join((struct records){ 0 }, EVERYTHING), 0);
	test_every_tag();
	test_sizes();
	return 0;
}
