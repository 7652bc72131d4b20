// SPDX-License-Identifier: GPL-2.0-only
#include "defer/park.h"

/* How often to look for walks that have waited too long. */
#define CHECK_INTERVAL	(HZ / 10)

/* Results come in bursts, which a reader needs a moment to make room for. */
#define MAX_RING_WAIT	(HZ / 2)

static void start_waiting(struct cct_request *request)
{
	request->since = jiffies;
	request->answers = atomic_read(&request->requests->walker->tables->answers);
}

static bool is_overdue(const struct cct_request *request, const struct cct_tables *tables)
{
	/* A stalled file is noticed first, and has its own ending. */
	return time_after(jiffies, request->since + 2 * cct_piece_timeout(tables));
}

/* Whether its piece is still missing, and may yet come. */
static bool should_wait(struct cct_request *request)
{
	struct cct_tables *tables = request->requests->walker->tables;
	struct cct_file *file = cct_file_get(tables->files, CCTRACE_FRAME_FILE(request->missing));
	struct cct_place place = { .frame = request->missing };
	bool missing = false;

	if (file) {
		cct_piece_find(tables, file, &place);
		missing = !place.piece && place.missing == CCTRACE_ENDING_TABLE_LATE;
	}
	if (missing && request->answers == atomic_read(&tables->answers) &&
	    time_after(jiffies, request->since + cct_piece_timeout(tables)))
		cct_tables_note_silence(tables, file);
	cct_file_put(file);
	return missing && cct_tables_are_served(tables) && !is_overdue(request, tables);
}

/* Returns false if the walk has got as far as another missing piece. */
static bool finish(struct cct_request *request, struct cct_user_chain *chain, long *ring_wait)
{
	struct cct_requests *requests = request->requests;
	u64 missed;

	/* The next piece may come between the walk and our look. */
	for (;;) {
		missed = request->missing;
		if (chain->frames)
			cct_request_walk_copy(request, chain, 0);
		if (!request->missing || request->missing == missed)
			break;
		start_waiting(request);
		if (should_wait(request))
			return false;
	}

	for (; *ring_wait && cct_ring_is_half_full(raw_cpu_ptr(requests->rings)) &&
	       !cct_is_hurried(requests->core); --*ring_wait)
		schedule_timeout_idle(1);
	cct_request_publish(request, chain);
	return true;
}

static void finish_parked(struct work_struct *work)
{
	struct cct_requests *requests = container_of(work, struct cct_requests, parking.work.work);
	struct cct_parking *parking = &requests->parking;
	struct cct_request *request, *next;
	long ring_wait = MAX_RING_WAIT;
	struct cct_user_chain chain;

	llist_for_each_entry_safe(request, next,
				  llist_reverse_order(llist_del_all(&parking->arrivals)), arrival)
		list_add_tail(&request->parked, &parking->waiting);

	cct_chain_alloc(requests->core, &chain);
	list_for_each_entry_safe(request, next, &parking->waiting, parked) {
		cond_resched();
		if (should_wait(request) || !finish(request, &chain, &ring_wait))
			continue;
		list_del(&request->parked);
		atomic_dec(&parking->nr);
		cct_request_release(request);
	}
	kvfree(chain.frames);
	if (!list_empty(&parking->waiting))
		queue_delayed_work(cct_workqueue, &parking->work, CHECK_INTERVAL);
}

static int on_answer(struct wait_queue_entry *entry, unsigned int mode, int flags, void *key)
{
	struct cct_parking *parking = container_of(entry, struct cct_parking, on_answer);

	if (atomic_read(&parking->nr))
		mod_delayed_work(cct_workqueue, &parking->work, 0);
	return 0;
}

void cct_park(struct cct_request *request)
{
	struct cct_requests *requests = request->requests;
	struct cct_parking *parking = &requests->parking;

	cct_count(requests->core, PARKED);
	start_waiting(request);
	atomic_inc(&parking->nr);
	/* From the next line on, only this keeps the session from being freed. */
	rcu_read_lock();
	llist_add(&request->arrival, &parking->arrivals);
	/* If the answer has come meanwhile, the walk ends a little later than it could. */
	queue_delayed_work(cct_workqueue, &parking->work, CHECK_INTERVAL / 10);
	rcu_read_unlock();
}

void cct_parking_init(struct cct_requests *requests)
{
	struct cct_parking *parking = &requests->parking;

	INIT_LIST_HEAD(&parking->waiting);
	INIT_DELAYED_WORK(&parking->work, finish_parked);
	init_waitqueue_func_entry(&parking->on_answer, on_answer);
	add_wait_queue(&requests->walker->tables->waiters, &parking->on_answer);
}

void cct_parking_exit(struct cct_requests *requests)
{
	if (!requests->walker)
		return;
	/* For the end of cct_park(). */
	synchronize_rcu();
	remove_wait_queue(&requests->walker->tables->waiters, &requests->parking.on_answer);
	cancel_delayed_work_sync(&requests->parking.work);
}
