// SPDX-License-Identifier: GPL-2.0-only
#include "core/own_work.h"
#include "defer/park.h"
#include "defer/run.h"

#define BACKOFF_JIFFIES	2

/*
 * A loop that comes back to one frame this often would fill the parking with
 * copies. So would an event that task-work itself raises. A pause is better.
 */
#define MAX_PARKED_IN_A_ROW	16

/* Beyond its first max_pause_ms, a task is paused for at most a tenth of the time. */
#define PAUSE_RATE	10

/* What a deferred frame costs, where a clock would also count sleep. */
#define FRAME_NS	100

/* Returns why the sample's stack is not there to be walked, or COMPLETE. */
static enum cctrace_ending check_task(struct cct_request *request)
{
	struct pt_regs *regs = task_pt_regs(current);

	if (request->copy)
		return CCTRACE_ENDING_COMPLETE;
	if (!current->mm || cct_mm_id(current->mm) != request->mm_id)
		return CCTRACE_ENDING_EXITED;

	if (request->regs_state == CCT_REGS_UNSAVED) {
		if (!cct_is_native(regs))
			return CCTRACE_ENDING_COMPAT_TASK;
		cct_save_user_regs(&request->regs, current, regs);
	}
	if (request->regs_state == CCT_REGS_STAY && !cct_stack_is_unchanged(&request->regs, regs))
		return CCTRACE_ENDING_STACK_MOVED;
	return CCTRACE_ENDING_COMPLETE;
}

/* Not real-time tasks. Nor clients: one could wait for itself, or two for each other. */
static bool may_pause(const struct cct_request *request)
{
	return !cct_has_flag(request->requests->core, CCTRACE_F_NO_WAIT) && !request->bystander &&
	       current->prio >= MAX_RT_PRIO && !cct_is_client(current);
}

/* Walks again, and waits for pieces as long as the task can afford. */
static void pause_and_walk(struct cct_request *request, struct cct_sleepable_walk *walk,
			   struct cct_user_chain *chain)
{
	struct cct_core *core = request->requests->core;
	const u64 max_pause = (u64)core->config.max_pause_ms * NSEC_PER_MSEC, now = cct_now();
	const u64 paid_off = max(request->history->paid_off, now);
	const u64 credit = max_pause - min(max_pause, (paid_off - now) / PAUSE_RATE);

	walk->wait_ns = credit >= jiffies_to_nsecs(1) || credit == max_pause ? credit : 0;
	if (walk->wait_ns) {
		cct_walk_sleepable(walk, chain);
		if (walk->wait_ns != credit) {
			cct_count(core, PAUSES);
			cct_count_add(core, PAUSE_NS, cct_now() - now);
			request->history->paid_off = paid_off + (cct_now() - now) * PAUSE_RATE;
		}
	}
	if (!walk->wait_ns && credit < max_pause && chain->ending == CCTRACE_ENDING_TABLE_LATE)
		cct_count(core, PAUSES_REFUSED);
}

static bool is_worth_waiting(struct cct_request *request, const struct cct_user_chain *chain)
{
	return chain->ending == CCTRACE_ENDING_TABLE_LATE &&
	       cct_tables_are_served(request->requests->walker->tables);
}

/* Without a @top, the chain may not fit in the copy. */
static bool copy_for_parking(struct cct_request *request, u64 top)
{
	u64 sp = request->regs.reg[CCT_SP];

	if (!cct_parking_has_room(request->requests) || !cct_is_user_address(sp))
		return false;
	request->past_copy = CCTRACE_ENDING_TABLE_LATE;
	request->whole_copy = top;
	request->copy = cct_copy_stack(request->requests->walker, &request->regs,
				       top ?: sp + CCT_SHORT_COPY);
	return request->copy;
}

/* Each of these two returns whether the request is ready to be parked. */
static bool walk_own_stack(struct cct_request *request, struct cct_user_chain *chain)
{
	struct cct_sleepable_walk walk = {
		.walker = request->requests->walker,
		.regs = &request->regs,
		.task = current,
		.mm = current->mm,
		.deep = request->deep,
	};
	u64 top;

	cct_walk_sleepable(&walk, chain);
	if (!is_worth_waiting(request, chain))
		return false;

	request->missing = walk.missing;
	top = cct_stack_top(walk.walker, request->regs.reg[CCT_SP]);
	if (may_pause(request)) {
		if (top && request->history->parked < MAX_PARKED_IN_A_ROW &&
		    !cct_copy_is_premature(walk.walker) && copy_for_parking(request, top))
			return true;
		pause_and_walk(request, &walk, chain);
		request->missing = walk.missing;
	}
	return is_worth_waiting(request, chain) && copy_for_parking(request, top);
}

static bool walk_handlers_copy(struct cct_request *request, struct cct_user_chain *chain)
{
	struct cct_stack_copy *kept;

	cct_request_walk_copy(request, chain, 0);
	if (!is_worth_waiting(request, chain) || !cct_parking_has_room(request->requests))
		return false;

	/* Handlers have few copies, so give this one back if there is other memory. */
	kept = cct_keep_copy(request->requests->walker, request->copy);
	if (kept) {
		cct_request_drop_copy(request);
		request->copy = kept;
	}
	return true;
}

/* Whether a handler could now do what this request did. That also warms its cache. */
static bool has_helped(struct cct_request *request, u64 *room)
{
	struct cct_walker *walker = request->requests->walker;
	struct cct_user_chain chain = { .frames = room };
	struct cct_map *map;

	/* The same trace event would find the registers unsaved again; a timer lands elsewhere. */
	if (request->regs_state == CCT_REGS_UNSAVED)
		return request->periodic;
	if (request->copy || !room || !current->mm)
		return false;
	map = cct_map_of(walker->maps, current->mm);
	if (!cct_map_is_fresh(map))
		return false;

	cct_walk_nofault(walker, map, &request->regs, false, &chain);
	return !chain.unmapped && chain.ending != CCTRACE_ENDING_UNREADABLE_PAGE &&
	       chain.ending != CCTRACE_ENDING_TABLE_LATE;
}

/* Overwrites the frames of @chain. Under the guard. */
static void update_history(struct cct_request *request, struct cct_user_chain *chain, bool parked)
{
	struct cct_history *history = request->history;

	if (history->cookie == request->cookie)
		history->cookie = 0;
	history->parked = parked ? min(history->parked + 1, MAX_PARKED_IN_A_ROW) : 0;
	history->failures = parked || has_helped(request, chain->frames) ? 0 : history->failures + 1;
	history->retry_at = jiffies + BACKOFF_JIFFIES;
	history->ending = chain->ending;
}

void cct_run_walk(struct callback_head *work)
{
	struct cct_request *request = container_of(work, struct cct_request, work);
	unsigned long switches = current->nvcsw + current->nivcsw, flags;
	struct cct_core *core = request->requests->core;
	int ticket = cct_own_work_begin();
	struct cct_user_chain chain;
	u64 began = cct_now();
	bool parks = false;

	WRITE_ONCE(request->task, NULL);
	if (cct_chain_alloc(core, &chain))
		chain.ending = check_task(request);
	if (chain.ending == CCTRACE_ENDING_COMPLETE)
		parks = request->copy ? walk_handlers_copy(request, &chain) :
					walk_own_stack(request, &chain);
	if (!parks)
		cct_request_publish(request, &chain);

	if (!WARN_ON_ONCE(!cct_guard_enter(&flags))) {
		u64 spent = switches == current->nvcsw + current->nivcsw ? cct_now() - began :
									    chain.nr_frames * FRAME_NS;

		cct_spend(core, request->periodic, began, spent);
		update_history(request, &chain, parks);
		cct_guard_leave(flags);
	}
	kvfree(chain.frames);

	/* After these, nothing may sleep: the module's exit relies on that. */
	if (parks)
		cct_park(request);
	else
		cct_request_release(request);
	cct_own_work_end(ticket);
}

/* A failure only leaves the map to the first walk that needs it. */
static void update_own_map(struct cct_maps *maps, struct cct_heritage *heritage)
{
	struct cct_map *map = cct_map_get(maps, current->mm);

	if (IS_ERR(map))
		return;
	if (rcu_access_pointer(heritage->view.ranges))
		cct_map_inherit(maps, map, heritage);
	cct_map_update(maps, map, current);
}

void cct_run_update(struct callback_head *work)
{
	struct cct_request *request = container_of(work, struct cct_request, work);
	int ticket = cct_own_work_begin();

	WRITE_ONCE(request->task, NULL);
	if (current->mm && !(current->flags & PF_EXITING))
		update_own_map(request->requests->walker->maps, &request->heritage);
	cct_request_release(request);
	cct_own_work_end(ticket);
}
