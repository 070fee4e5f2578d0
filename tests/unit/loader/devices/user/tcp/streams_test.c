// SPDX-License-Identifier: GPL-2.0
/*
 * Both streams of a connection arrive whole and end, while segments are lost, repeated and
 * reordered in both directions, readers stall, and sequence numbers go round.
 */
#include "bench.h"

#define SEEDS 300
#define MAX_STREAM (3 << 20)
#define MAX_STEPS 200000
#define ON_THE_WIRE 256
#define REPEAT_AFTER_MS 200

static uint8_t stream[MAX_STREAM];
static unsigned int seed, faults_in_100;

static bool one_in(unsigned int count)
{
	return random() % count == 0;
}

static bool goes_wrong(void)
{
	return random() % 100 < faults_in_100;
}

/* Payloads are not kept: each is checked against the stream, and known by its number. */
struct wire {
	struct segment segments[ON_THE_WIRE];
	unsigned int count;
};

static void wire_put(struct wire *wire, struct segment segment)
{
	for (int copies = goes_wrong() ? 2 * one_in(3) : 1; copies && wire->count < ON_THE_WIRE;
	     copies--)
		wire->segments[wire->count++] = segment;
}

static struct segment wire_take(struct wire *wire)
{
	unsigned int index = goes_wrong() ? random() % MIN(wire->count, 4) : 0;
	struct segment *next = wire->segments + index, segment = *next;

	memmove(next, next + 1, (--wire->count - index) * sizeof(*next));
	return segment;
}

/* The plainest TCP, for the enclave's. Positions count from each stream's first byte. */
static struct model {
	struct wire out, in;
	uint32_t out_start, in_start;
	unsigned int out_shift, in_shift, mss;
	uint32_t out_size, sent, acknowledged, window; /* the FIN is at `out_size` */
	uint32_t in_size, received, room;
	uint64_t moved_at;
	/* The far end of the socket. */
	uint32_t peer_read, peer_wrote;
	bool peer_saw_end;
} m;

static void model_say(uint32_t position, size_t size, bool fin)
{
	wire_put(&m.out, (struct segment){ .sequence = m.out_start + position,
					   .acknowledged = m.in_start + m.received,
					   .window = m.room >> m.in_shift,
					   .flags = TH_ACK | (fin ? TH_FIN : 0),
					   .size = size });
}

static void model_send(void)
{
	uint32_t edge = m.acknowledged + m.window, wanted = 1 + random() % MAX_PAYLOAD, size;
	bool fin;

	if (monotonic_ms() - m.moved_at > REPEAT_AFTER_MS && m.acknowledged <= m.out_size) {
		m.moved_at = monotonic_ms();
		m.sent = m.acknowledged;
		/* As Linux probes a closed window. */
		if (!m.window)
			model_say(m.sent - 1, 0, false);
	}
	if (m.sent > m.out_size)
		return;
	size = MIN(MIN(m.out_size - m.sent, wanted), edge - MIN(m.sent, edge));
	fin = m.sent + size == m.out_size && (!size || one_in(2));
	if (size || fin)
		model_say(m.sent, size, fin);
	m.sent += size + fin;
}

/* The window closes only as data comes, and one segment tells that it is open again. */
static void model_open_window(void)
{
	m.room = (UINT16_MAX / 2 + random() % (UINT16_MAX / 2)) << m.in_shift;
	model_say(m.sent, 0, false);
}

static void model_take(struct segment segment)
{
	uint32_t acknowledged = segment.acknowledged - m.out_start;
	uint32_t position = segment.sequence - m.in_start, end = position + segment.size;
	bool fin = segment.flags & TH_FIN;

	/* What is late finds the connection gone. */
	if (segment.flags & TH_RST) {
		CHECK(m.received > m.in_size);
		m.acknowledged = m.out_size + 1;
		return;
	}
	CHECK(acknowledged <= m.out_size + 1);
	if (acknowledged > m.acknowledged)
		m.moved_at = monotonic_ms();
	if (acknowledged >= m.acknowledged) {
		m.acknowledged = acknowledged;
		m.sent = MAX(m.sent, acknowledged);
		m.window = segment.window << m.out_shift;
	}
	if (position <= m.received && end >= m.received && end - m.received <= m.room)
		m.received = end + fin;
	if (segment.size && one_in(20))
		m.room = 0;
	if (segment.size || fin || position != m.received)
		model_say(m.sent, 0, false);
}

static void carry(void)
{
	struct segment segment;
	const uint8_t *payload;

	for (int count = random() % 8; count && m.out.count; count--) {
		segment = wire_take(&m.out);
		give(segment, segment.size ? stream + (segment.sequence - m.out_start) : NULL);
	}
	for (int count = random() % 16; count && (payload = get(&segment)); count--) {
		uint32_t position = segment.sequence - m.in_start;

		CHECK(segment.size <= m.mss);
		CHECK(!segment.size || (position + segment.size <= m.in_size &&
					!memcmp(payload, stream + position, segment.size)));
		CHECK(!(segment.flags & TH_FIN) || position + segment.size == m.in_size);
		wire_put(&m.in, segment);
	}
	for (int count = random() % 16; count && m.in.count; count--)
		model_take(wire_take(&m.in));
}

static void peer_read(void)
{
	static uint8_t buffer[256 << 10];
	ssize_t size = read(peer_fd, buffer, 1 + random() % sizeof(buffer));

	if (size < 0) {
		CHECK_EQ(errno, EAGAIN);
		return;
	}
	CHECK(m.peer_read + size <= m.out_size && !memcmp(buffer, stream + m.peer_read, size));
	m.peer_read += size;
	m.peer_saw_end = !size;
	CHECK(size || m.peer_read == m.out_size);
}

static void peer_write(void)
{
	uint32_t wanted = 1 + random() % 100000;
	ssize_t size;

	if (m.peer_wrote == m.in_size) {
		shutdown(peer_fd, SHUT_WR);
		return;
	}
	size = write(peer_fd, stream + m.peer_wrote, MIN(wanted, m.in_size - m.peer_wrote));
	CHECK(size > 0 || errno == EAGAIN);
	m.peer_wrote += MAX(size, 0);
}

static uint32_t some_size(uint32_t most)
{
	return one_in(8) ? 0 : random() % (most >> random() % 8);
}

static void begin(void)
{
	bool scales = !one_in(4);
	struct segment answer;

	faults_in_100 = one_in(4) ? 0 : random() % 15;
	m = (struct model){ .mss = one_in(2) ? 1460 : 65480, .in_shift = scales ? 4 : 0 };
	m.out_size = some_size(MAX_STREAM);
	m.in_size = some_size(m.mss == 1460 ? MAX_STREAM / 16 : MAX_STREAM);
	/* Both directions pass 2^32 on the way. */
	m.out_start = -(m.out_size / 2);
	clock_ns = (((clock_ns >> 38) + 2) << 38) - 64ULL * (m.in_size / 2);
	answer = call(m.out_start, m.mss, scales);
	m.in_start = answer.sequence + 1;
	m.out_shift = answer.shift;
	m.window = answer.window;
	m.moved_at = monotonic_ms();
	model_open_window();
}

static void transfer(void)
{
	const unsigned int sloth = one_in(3) ? 40 : 2;
	struct connection *connection;
	struct segment late;

	begin();
	for (unsigned int step = 0; (connection = the_connection()) || !m.peer_saw_end; step++) {
		if (step == MAX_STEPS)
			FAIL("seed %u stalls at %u of %u out, and %u of %u in", seed, m.peer_read,
			     m.out_size, m.received, m.in_size);
		CHECK(!connection || connection->out.backlog.size <= 2 * MAX_WINDOW);
		CHECK(!connection || connection->in.unacknowledged.size <= MAX_WINDOW);
		if (m.out.count < ON_THE_WIRE / 2)
			model_send();
		if (!m.room && one_in(50))
			model_open_window();
		carry();
		if (one_in(sloth))
			peer_read();
		if (one_in(2))
			peer_write();
		let_pass(random() % 10);
	}
	CHECK_EQ(m.received, m.in_size + 1);
	for (int stage = 0; stage < STAGES; stage++)
		CHECK_EQ(tally->in_stage[stage], 0);
	while (get(&late))
		;
}

int main(void)
{
	open_bench();
	for (size_t i = 0; i < sizeof(stream); i++)
		stream[i] = random();
	for (seed = 0; seed < SEEDS; seed++) {
		srandom(seed);
		transfer();
	}
}
