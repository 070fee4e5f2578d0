// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the key service of each commit that is durable, and lets a flush end only once the service
 * has recorded enough. The same requests hold the run's lease.
 *
 * One request is outstanding at a time, and has the newest commit of every disk, so those that end
 * meanwhile share the next. An authentic answer stays true, however late or often it comes. Time
 * only decides when to ask again. docs/internals/key-service.md has the protocol.
 */
#include <linux/anon_inodes.h>
#include <linux/kthread.h>
#include <linux/poll.h>
#include <linux/sched/mm.h>
#include <net/sock.h>

#include "../block/fresh/anchor.h"
#include "anchor.h"
#include "datagram.h"
#include "enclave/control/reasons.h"
#include "enclave/hostcall.h"
#include "renewal.h"

/* The service takes the lease for free after 10 s without a request. */
#define HEARTBEAT (2 * HZ)
#define LEAST_PATIENCE (HZ / 50)
#define MOST_PATIENCE (HZ / 2)
#define SILENCE (3 * HZ)
#define TRIES_FOR_A_SERVER 2
/* So that a flood of datagrams cannot keep a request from leaving. */
#define MOST_AT_ONCE 64

static struct control_anchor settings;
static struct socket *socket;

static struct disk {
	struct fresh_anchor anchor;
	struct fresh *fresh; /* NULL for other kinds */
	atomic64_t durable;
	u64 anchored;
} disks[LAUNCH_MAX_DISKS];

#define for_each_disk(disk)                                                      \
	for (struct disk *disk = disks; disk < disks + LAUNCH_MAX_DISKS; disk++) \
		if (disk->fresh)

/* Bits that others set for the thread. */
enum {
	WOKEN,
	GIVE_UP,
	STOP_HOLDING,
	END
};
static unsigned long orders;
/* Written before END. */
static struct anchor_end last;
static DECLARE_WAIT_QUEUE_HEAD(thread_queue);

/* Only the thread writes the status. Each field stands alone. */
static struct anchor_status status;
static atomic_t has_news;
static DECLARE_WAIT_QUEUE_HEAD(init_queue);

/* The thread's own. Times are in jiffies. */
static struct {
	u64 number; /* of the last request */
	unsigned int tries; /* how many of the last are unanswered */
	unsigned int server;
	unsigned long first_sent, last_sent, due;
	unsigned long round_trip;
	bool wants_piece;
} exchange;

static void wake_thread(void)
{
	/* A full barrier: the thread must see what came before. */
	if (!test_and_set_bit(WOKEN, &orders))
		wake_up(&thread_queue);
}

static void give_order(int order)
{
	/* Likewise, if it sees the order before it is woken. */
	smp_mb__before_atomic();
	set_bit(order, &orders);
	wake_thread();
}

static void raise_durable(struct disk *disk, u64 commit)
{
	s64 known = atomic64_read(&disk->durable);

	while ((u64)known < commit && !atomic64_try_cmpxchg(&disk->durable, &known, commit))
		;
}

static void on_commit(struct fresh_anchor *anchor, u64 commit)
{
	raise_durable(container_of(anchor, struct disk, anchor), commit);
	wake_thread();
}

static void on_datagram(struct sock *sock)
{
	wake_thread();
}

static void tell_init(void)
{
	atomic_set_release(&has_news, 1);
	wake_up(&init_queue);
}

static void set_silent(bool is_silent)
{
	if (is_silent == status.is_silent)
		return;
	WRITE_ONCE(status.is_silent, is_silent);
	host_call(HOST_NOTICE, is_silent ? NOTICE_SILENT : NOTICE_ANSWERING, 0, 0, 0);
	tell_init();
}

static bool has_something_to_say(void)
{
	bool is_behind = false;

	for_each_disk(disk)
		is_behind |= (u64)atomic64_read(&disk->durable) > disk->anchored;
	return is_behind || exchange.wants_piece || test_bit(END, &orders);
}

/* The service confirms the end only once it has all the parts, so each try sends them again. */
static void add_last_words(struct anchor_message *request)
{
	request->reason = last.words.status;
	memcpy(request->piece, last.words.cause, sizeof(request->piece));
	while (last.words.has_output && request->size < ANCHOR_OUTPUT_PARTS) {
		struct anchor_message part = { .size = request->size + 1 };

		memcpy(part.piece, last.words.output + request->size++ * sizeof(part.piece),
		       sizeof(part.piece));
		datagram_send(socket, &settings.session, &settings.servers[exchange.server], &part);
	}
}

static void ask(void)
{
	/* The order comes first, so that a request which ends the run has its last commits. */
	struct anchor_message request = { .number = ++exchange.number,
					  .has_ended = test_bit_acquire(END, &orders) };
	unsigned long patience = max(4 * exchange.round_trip, (unsigned long)LEAST_PATIENCE);

	for_each_disk(disk)
		request.commits.of_disk[disk - disks] = atomic64_read(&disk->durable);
	renewal_fill_request(&request);
	exchange.wants_piece = false;
	exchange.last_sent = jiffies;
	if (!exchange.tries)
		exchange.first_sent = exchange.last_sent;
	else if (time_after(exchange.last_sent, exchange.first_sent + SILENCE))
		set_silent(true);
	if (exchange.tries >= TRIES_FOR_A_SERVER)
		exchange.server = (exchange.server + 1) % settings.server_count;
	exchange.due = exchange.last_sent +
		       min(patience << min(exchange.tries, 8U), (unsigned long)MOST_PATIENCE);
	exchange.tries++;
	if (request.has_ended)
		add_last_words(&request);
	datagram_send(socket, &settings.session, &settings.servers[exchange.server], &request);
}

static void hear(const struct anchor_message *answer)
{
	u64 age = exchange.number - answer->number;

	if (answer->reason) {
		WRITE_ONCE(status.reason, answer->reason);
		return;
	}
	for_each_disk(disk)
		disk->anchored = max(disk->anchored, answer->commits.of_disk[disk - disks]);
	if (answer->has_ended)
		WRITE_ONCE(status.has_ended, true);
	if (renewal_take_piece(answer)) {
		exchange.wants_piece = !renewal_is_ready();
		if (!exchange.wants_piece)
			tell_init();
	}
	if (age >= exchange.tries)
		return;
	/* An answer to an earlier try shows that we were too hasty. */
	exchange.round_trip = min(jiffies - (age ? exchange.first_sent : exchange.last_sent),
				  (unsigned long)MOST_PATIENCE);
	exchange.tries = 0;
	exchange.due = exchange.last_sent + HEARTBEAT;
	set_silent(false);
}

static void receive_answers(void)
{
	struct anchor_message answer;

	for (int i = 0; i < MOST_AT_ONCE; i++) {
		int error = datagram_receive(socket, &settings.session, &answer);

		if (error == -EAGAIN)
			return;
		if (!error)
			hear(&answer);
	}
	set_bit(WOKEN, &orders);
	cond_resched();
}

static void allow_flushes(void)
{
	bool holds = !test_bit(STOP_HOLDING, &orders);

	for_each_disk(disk)
		fresh_allow(disk->fresh, holds ? disk->anchored + settings.lag : U64_MAX);
}

static int anchor_thread(void *unused)
{
	/* Reclaim may wait for a flush, and the flush for this thread. */
	memalloc_noreclaim_save();
	sched_set_fifo_low(current);
	exchange.due = jiffies;
	for (;;) {
		/* A full barrier: what we read next is no older than the order. */
		test_and_clear_bit(WOKEN, &orders);
		receive_answers();
		if (!status.reason && test_bit(GIVE_UP, &orders))
			WRITE_ONCE(status.reason, REASON_UNANCHORED);
		if (status.reason || status.has_ended)
			break;
		allow_flushes();
		if (time_after_eq(jiffies, exchange.due) ||
		    (!exchange.tries && has_something_to_say()))
			ask();
		wait_event_idle_timeout(thread_queue, test_bit(WOKEN, &orders),
					max((long)(exchange.due - jiffies), 1L));
	}
	for_each_disk(disk)
		fresh_revoke(disk->fresh);
	tell_init();
	return 0;
}

static long report_status(struct anchor_status __user *to)
{
	struct anchor_status now;

	/* A full barrier, so that news which this misses sets the flag again. */
	atomic_xchg(&has_news, 0);
	now = (struct anchor_status){ READ_ONCE(status.reason), READ_ONCE(status.is_silent),
				      READ_ONCE(status.has_ended), renewal_is_ready() };
	return copy_to_user(to, &now, sizeof(now)) ? -EFAULT : 0;
}

static long end_run(const struct anchor_end __user *from)
{
	if (test_bit(END, &orders))
		return -EALREADY;
	if (copy_from_user(&last, from, sizeof(last)))
		return -EFAULT;
	for_each_disk(disk)
		raise_durable(disk, last.commits.of_disk[disk - disks]);
	give_order(END);
	return 0;
}

static long anchor_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (!is_global_init(current))
		return -EPERM;
	switch (command) {
	case ANCHOR_STATUS:
		return report_status((struct anchor_status __user *)argument);
	case ANCHOR_TAKE_CERTIFICATE:
		return renewal_hand_over((struct anchor_certificate __user *)argument);
	case ANCHOR_GIVE_UP:
		give_order(GIVE_UP);
		return 0;
	case ANCHOR_STOP_HOLDING:
		give_order(STOP_HOLDING);
		return 0;
	case ANCHOR_END:
		return end_run((struct anchor_end __user *)argument);
	default:
		return -ENOTTY;
	}
}

static __poll_t anchor_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &init_queue, table);
	return atomic_read(&has_news) ? EPOLLIN : 0;
}

static const struct file_operations anchor_operations = {
	.unlocked_ioctl = anchor_ioctl,
	.poll = anchor_poll,
};

static int attach_disks(void)
{
	for (unsigned int i = 0; i < LAUNCH_MAX_DISKS; i++) {
		struct disk *disk = &disks[i];
		struct fresh *fresh;

		if (!settings.devices[i])
			continue;
		disk->anchor.committed = on_commit;
		disk->anchored = settings.found.of_disk[i];
		atomic64_set(&disk->durable, disk->anchored);
		fresh = fresh_anchor_attach(new_decode_dev(settings.devices[i]), &disk->anchor);
		if (IS_ERR(fresh))
			return PTR_ERR(fresh);
		disk->fresh = fresh;
	}
	return 0;
}

long anchor_start(const struct control_anchor __user *request)
{
	struct task_struct *thread;
	int error;

	if (socket)
		return -EALREADY;
	if (copy_from_user(&settings, request, sizeof(settings)))
		return -EFAULT;
	if (settings.server_count > KEY_SERVICE_MAX_SERVERS ||
	    settings.first_server >= settings.server_count)
		return -EINVAL;
	exchange.server = settings.first_server;
	/* It is never closed, so that no program gets its port, which is outside the tunnel. */
	socket = sockfd_lookup(settings.socket, &error);
	if (!socket)
		return error;
	socket->sk->sk_allocation = GFP_ATOMIC;
	WRITE_ONCE(socket->sk->sk_data_ready, on_datagram);
	error = attach_disks();
	if (error)
		return error;
	thread = kthread_run(anchor_thread, NULL, "anchor");
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	return anon_inode_getfd("anchor", &anchor_operations, NULL, O_RDONLY | O_CLOEXEC);
}
