// SPDX-License-Identifier: GPL-2.0
/* When single segments are acknowledged, and what a program can do with forged ones. */
#include "bench.h"

#define SEEDS 200
#define STEPS 500

static uint8_t payload[MAX_PAYLOAD];
static uint32_t next, expected;

static void begin(void)
{
	next = random();
	expected = call(next, 1460, true).sequence + 1;
}

static void drain_peer(void)
{
	static uint8_t ignored[1 << 20];

	while (read(peer_fd, ignored, sizeof(ignored)) > 0)
		;
}

static void end(void)
{
	struct segment late;

	end_batch();
	while (the_connection())
		connection_free(the_connection());
	while (get(&late))
		;
	for (int stage = 0; stage < STAGES; stage++)
		CHECK_EQ(tally->in_stage[stage], 0);
}

static void send_at(uint32_t sequence, size_t size)
{
	give((struct segment){ .sequence = sequence,
			       .acknowledged = expected,
			       .window = 1000,
			       .flags = TH_ACK,
			       .size = size },
	     payload);
}

static void send_next(size_t size)
{
	send_at(next, size);
	next += size;
}

/* How many segments come. Each must acknowledge all that was sent in order. */
static unsigned int answers(void)
{
	struct segment segment;
	unsigned int count = 0;

	for (; get(&segment); count++)
		CHECK_EQ(segment.acknowledged, next);
	return count;
}

static void test_a_reply_is_acknowledged_by_the_next_request(void)
{
	send_next(100);
	CHECK_EQ(answers(), 0);
	CHECK_EQ(write(peer_fd, "more", 4), 4);
	let_pass(0);
	CHECK_EQ(answers(), 1);
	let_pass(ROUND_MS);
	let_pass(ROUND_MS);
	CHECK_EQ(answers(), 0);
}

/* Otherwise Nagle's rule would hold each of a program's small writes back for a round. */
static void test_a_wait_in_vain_is_not_repeated(void)
{
	send_next(100);
	let_pass(ROUND_MS);
	let_pass(ROUND_MS);
	CHECK_EQ(answers(), 1);
	for (int i = 0; i < QUICK_ACKNOWLEDGEMENTS; i++) {
		send_next(100);
		CHECK_EQ(answers(), 1);
	}
	send_next(100);
	CHECK_EQ(answers(), 0);
}

static void test_a_stream_is_acknowledged_at_once(void)
{
	send_next(BULK_SIZE);
	CHECK_EQ(answers(), 1);
	send_next(100);
	send_next(100);
	CHECK_EQ(answers(), 1);
}

static void test_each_segment_after_a_gap_is_answered(void)
{
	for (int i = 1; i <= 3; i++)
		send_at(next + 100 * i, 100);
	CHECK_EQ(answers(), 3);
}

static void test_a_closed_window_takes_no_more(void)
{
	for (int i = 0; i < 200; i++) {
		send_at(the_connection()->out.next, MAX_PAYLOAD);
		end_batch();
	}
	CHECK(the_connection()->out.backlog.size <= MAX_WINDOW + MAX_PAYLOAD);
}

/* The segment that opened the enclave's window again may have been lost. */
static void test_a_closed_window_is_probed(void)
{
	give((struct segment){ .sequence = next, .acknowledged = expected, .flags = TH_ACK }, NULL);
	CHECK_EQ(write(peer_fd, "more", 4), 4);
	for (int tick = 1; tick <= 2 * PROBE_TICKS; tick++) {
		let_pass(TICK_MS);
		CHECK_EQ(answers(), tick % PROBE_TICKS == 0);
	}
}

static uint32_t near(uint32_t number)
{
	switch (random() % 8) {
	case 0:
		return 2u * random();
	case 1:
		return number + random() % (2 * MAX_PAYLOAD) - MAX_PAYLOAD;
	case 2:
		return number + random() % 5 - 2;
	default:
		return number;
	}
}

static void forge(void)
{
	static const uint8_t rare[] = { TH_FIN, TH_SYN, TH_RST, TH_ACK, TH_URG };
	struct place *newest = TAILQ_LAST(&connections, places);
	struct connection *connection = newest ? connection_at(newest, in_all) : NULL;
	struct segment segment = {
		.sequence = near(connection ? connection->out.next : 0),
		.acknowledged = near(connection ? connection->in.next : 0),
		.window = random() % 4 ? random() : 0,
		.flags = connection ? TH_ACK : TH_SYN,
		.size = random() % 2 ? random() % MAX_PAYLOAD : 0,
		.mss = random() >> random() % 32,
		.scales = random() % 2,
		.shift = random(),
	};

	for (size_t i = 0; i < sizeof(rare); i++)
		segment.flags ^= random() % 40 ? 0 : rare[i];
	give(segment, payload);
}

/* The sanitisers judge this, and end() that no connection has dropped out of the count. */
static void test_anything_may_come(void)
{
	struct segment segment;

	for (int step = 0; step < STEPS; step++) {
		forge();
		if (random() % 4 == 0)
			send(peer_fd, payload, random() % MAX_PAYLOAD, MSG_NOSIGNAL);
		if (random() % 8 == 0)
			drain_peer();
		if (random() % 100 == 0)
			shutdown(peer_fd, random() % 3);
		if (random() % 2)
			let_pass(random() % TICK_MS);
		for (int count = random() % 4; count && get(&segment); count--)
			;
	}
}

static void run(void (*test)(void))
{
	begin();
	test();
	end();
}

/* A stream recovers from a wrong answer by repeating, so no transfer would show one. */
static void test_numbers_go_round(void)
{
	CHECK(comes_before(UINT32_MAX, 0) && !comes_before(0, UINT32_MAX));
	CHECK(comes_before(INT32_MAX, 1U << 31) && !comes_before(1U << 31, INT32_MAX));
	CHECK(!comes_before(1, 1));
}

int main(void)
{
	open_bench();
	test_numbers_go_round();
	run(test_a_reply_is_acknowledged_by_the_next_request);
	run(test_a_wait_in_vain_is_not_repeated);
	run(test_a_stream_is_acknowledged_at_once);
	run(test_each_segment_after_a_gap_is_answered);
	run(test_a_closed_window_takes_no_more);
	run(test_a_closed_window_is_probed);
	for (int seed = 0; seed < SEEDS; seed++) {
		srandom(seed);
		run(test_anything_may_come);
	}
}
