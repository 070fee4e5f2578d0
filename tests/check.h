/* SPDX-License-Identifier: GPL-2.0 */
/* Assertions for the tests that are written in C. A failure ends the process with status 1. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define FAIL(format, ...)                                                             \
	do {                                                                          \
		fprintf(stderr, "%s:%d: " format " (errno %d)\n", __FILE__, __LINE__, \
			##__VA_ARGS__, errno);                                        \
		_exit(1);                                                             \
	} while (0)

#define CHECK(condition)                                 \
	do {                                             \
		if (!(condition))                        \
			FAIL("%s is false", #condition); \
	} while (0)

#define CHECK_EQ(actual, expected)                                               \
	do {                                                                     \
		long actual_ = (long)(actual), expected_ = (long)(expected);     \
		if (actual_ != expected_)                                        \
			FAIL("%s is %ld, not %ld", #actual, actual_, expected_); \
	} while (0)

/* For a call that returns -1 and sets errno. */
#define CHECK_ERRNO(call, expected)                                \
	do {                                                       \
		CHECK_EQ(call, -1);                                \
		if (errno != (expected))                           \
			FAIL("%s did not give " #expected, #call); \
	} while (0)

#endif
