// SPDX-License-Identifier: GPL-2.0
/* The allow-list's parser at its limits, and on damaged text. */
#include <sys/mman.h>

#include "check.h"
#include "tools/setuid-helpers/allow_parse.c"

#define ROUNDS 20000

static struct allow_list list;

static bool parse(const char *text, size_t size)
{
	int fd = memfd_create("list", 0);
	bool parsed;

	CHECK_EQ(pwrite(fd, text, size, 0), size);
	*list.problem = '\0';
	parsed = allow_parse(&list, fd);
	close(fd);
	CHECK_EQ(parsed, !*list.problem);
	return parsed;
}

static void test_sizes(void)
{
	static const char *const bad[] = { "",	   "M",	  "256",   "1M",	 "0G",
					   "-2M",  "+2M", "1.5G",  "2K",	 "2T",
					   "2Mi0", "2MM", "0x10M", "4294967298M" };

	CHECK_EQ(parse_pages("2M"), 1);
	CHECK_EQ(parse_pages("5mb"), 2);
	CHECK_EQ(parse_pages("0256MiB"), 128);
	CHECK_EQ(parse_pages("999999G"), 999999L * 512);
	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		CHECK_EQ(parse_pages(bad[i]), 0);
}

static void test_limits(void)
{
	static char text[ALLOW_MAX_SIZE + 1];
	char *end = stpcpy(text, "alice memory=2M");

	for (int i = 0; i < ALLOW_MAX_GRANTS; i++)
		end = stpcpy(end, " 1:0.0");
	CHECK(parse(text, end - text));
	CHECK_EQ(list.count, ALLOW_MAX_GRANTS);
	end = stpcpy(end, " 1:0.0");
	CHECK(!parse(text, end - text));

	memset(text, '#', sizeof(text));
	CHECK(parse(text, ALLOW_MAX_SIZE));
	CHECK_EQ(list.count, 0);
	CHECK(!parse(text, ALLOW_MAX_SIZE + 1));
}

/* Whatever happens to the rest, a setting stays on its own line. */
static void test_damage(void)
{
	static const char sound[] =
		"alice 03:00.0 memory=64M\n\n@lab 1:4:0.1,5:0.0 memory=1G no-iommu\n";
	static const char bytes[] = "\0\t\n\r #,.:=@0179afGM\xef\xff";
	unsigned int accepted = 0;

	srand(1);
	for (int round = 0; round < ROUNDS; round++) {
		char text[sizeof(sound)];
		size_t size = sizeof(sound) - 1, intact = strchr(sound, '\n') + 1 - sound;

		memcpy(text, sound, sizeof(text));
		for (int changes = 1 + rand() % 3; changes--;)
			text[intact + rand() % (size - intact)] =
				bytes[rand() % (sizeof(bytes) - 1)];
		if (!parse(text, size))
			continue;
		accepted++;
		CHECK(!strcmp(list.grants[0].who, "alice") && !list.grants[0].no_iommu);
		CHECK_EQ(list.grants[0].address, 0x300);
		CHECK_EQ(list.grants[0].pages, 32);
		for (unsigned int i = 1; i < list.count; i++)
			CHECK(list.grants[i].line > 1 && list.grants[i].pages &&
			      *list.grants[i].who);
	}
	CHECK(accepted > ROUNDS / 50 && accepted < ROUNDS / 2);
}

int main(void)
{
	test_sizes();
	test_limits();
	test_damage();
	return 0;
}
