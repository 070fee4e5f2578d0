// SPDX-License-Identifier: GPL-2.0
/* A small service for tools to look at. It sends itself a datagram now and then. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

struct order {
	int number;
	double price;
};

volatile int orders_served;
const char *volatile motto = "at your service";

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static __attribute__((noinline)) int serve_order(int fd, const struct order *order)
{
	char text[32];
	int size = snprintf(text, sizeof(text), "order %d", order->number);

	CHECK_EQ(send(fd, text, size, 0), size);
	CHECK_EQ(recv(fd, text, sizeof(text), 0), size);
	return 42;
}

int main(void)
{
	struct sockaddr_in own = { AF_INET, htons(7777), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), listener = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!bind(listener, (struct sockaddr *)&own, sizeof(own)) && !listen(listener, 1));
	CHECK(!bind(fd, (struct sockaddr *)&own, sizeof(own)));
	CHECK(!connect(fd, (struct sockaddr *)&own, sizeof(own)));
	CHECK(!pthread_create(&(pthread_t){ 0 }, NULL, wait_for_ever, NULL));
	puts("ready");
	fflush(stdout);
	while (*motto) {
		serve_order(fd, &(struct order){ orders_served, 2.5 });
		orders_served++;
		usleep(20000);
	}
	return 7;
}
