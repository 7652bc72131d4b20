// SPDX-License-Identifier: GPL-2.0-only
#include <linux/vmalloc.h>

#include "compat/symbols.h"
#include "core/own_work.h"
#include "events/offcpu.h"
#include "events/snapshot.h"

/* A wait's id is its account's slot above this many bits of a serial number. */
#define SERIAL_BITS	40

/**
 * struct cct_account - one thread's time
 * @state: what it has been doing since @since
 * @chain: what became of the chain of this wait
 * @unwalked: nothing yet, since the wait may be too short to need one
 * @split: a part of this wait has been written at a checkpoint
 * @serial: of this wait, or while the thread runs, of the next. A waker can come
 *	before the switch. It is not reset when the slot is used again.
 * @since: the last switch
 * @woken: the last wake-up, which may be one that ended no wait
 * @waker_time: the same, if its waker was recorded
 * @times: the totals
 *
 * The scheduler's locks guard an account: it changes only while its thread is
 * switched, woken or held.
 */
struct cct_account {
	enum cctrace_state state;
	enum cctrace_counter chain;
	bool unwalked;
	bool split;
	u64 serial;
	u64 since;
	u64 woken;
	u64 waker_time;
	struct cctrace_times times;
};

static struct cct_account *find_account(struct cct_offcpu *offcpu, struct task_struct *task)
{
	int slot = cct_slots_find(&offcpu->tasks, (unsigned long)task);

	return slot < 0 ? NULL : &offcpu->accounts[slot];
}

/* The thread counts as running. */
static struct cct_account *open_account(struct cct_offcpu *offcpu, struct task_struct *task,
					u64 now)
{
	int slot = cct_slots_add(&offcpu->tasks, (unsigned long)task);
	struct cct_account *account;

	if (slot < 0)
		return NULL;
	account = &offcpu->accounts[slot];
	*account = (struct cct_account) {
		.state = CCTRACE_STATE_RUNNING,
		.serial = account->serial + 1,
		.since = now,
		.times.record.type = CCTRACE_RECORD_TIMES,
		.times.begin = now,
	};
	cct_name_thread(offcpu->core, task, &account->times.thread);
	return account;
}

static u64 wait_id(const struct cct_offcpu *offcpu, const struct cct_account *account)
{
	return (u64)(account - offcpu->accounts) << SERIAL_BITS | READ_ONCE(account->serial);
}

static bool is_long(const struct cct_offcpu *offcpu, const struct cct_account *account, u64 now)
{
	return account->split ||
	       max(now, account->since) - account->since >= offcpu->core->config.min_wait_ns;
}

static void record_wait(struct cct_offcpu *offcpu, struct cct_account *account,
			u64 woken, u64 now, bool goes_on)
{
	bool is_short = !is_long(offcpu, account, now);
	u64 waker_time = READ_ONCE(account->waker_time);
	enum cctrace_counter outcome = account->chain;
	struct cctrace_wait wait = {
		.record.type = CCTRACE_RECORD_WAIT,
		.record.flags = (is_short ? CCTRACE_RECORD_F_SHORT : 0) |
				(account->split ? CCTRACE_RECORD_F_SPLIT : 0) |
				(goes_on ? CCTRACE_RECORD_F_OPEN : 0),
		.id = wait_id(offcpu, account),
		.begin = account->since,
		.woken = woken,
		.end = now,
		.waker_time = account->state == CCTRACE_STATE_RUNNABLE ||
			      (goes_on && waker_time > now) ? 0 : waker_time,
		.thread = account->times.thread,
		.state = account->state,
	};

	if (outcome == CCTRACE_COUNT_RECORDED && !cct_ring_put(offcpu->sampler->rings, &wait))
		outcome = CCTRACE_COUNT_LOST_RING_FULL;

	if (is_short) {
		account->times.short_waits++;
		account->times.short_wait_ns += now - account->since;
	} else if (!goes_on) {
		cct_count_event(offcpu->core, outcome);
	} else if (outcome != account->chain) {
		cct_count(offcpu->core, DROPPED_RECORDS);
	}
}

/* Accounts for the time since the last switch. The clocks of two CPUs can disagree a little. */
static void spend(struct cct_offcpu *offcpu, struct cct_account *account, u64 now, bool goes_on)
{
	u64 *spent = account->times.spent;
	u64 woken = READ_ONCE(account->woken);

	now = max(now, account->since);
	switch (account->state) {
	case CCTRACE_STATE_RUNNING:
	case CCTRACE_STATE_PAUSED:
		spent[account->state] += now - account->since;
		break;
	default:
		if (account->state == CCTRACE_STATE_RUNNABLE)
			woken = account->since;
		woken = woken ? clamp(woken, account->since, now) : now;
		spent[account->state] += woken - account->since;
		spent[CCTRACE_STATE_RUNNABLE] += now - woken;
		record_wait(offcpu, account, woken, now, goes_on);
	}
	account->since = now;
}

/* The same, and from then on the thread counts as running. */
static void add_time(struct cct_offcpu *offcpu, struct cct_account *account, u64 now)
{
	spend(offcpu, account, now, false);
	if (account->state == CCTRACE_STATE_RUNNING)
		return;

	account->state = CCTRACE_STATE_RUNNING;
	account->unwalked = false;
	account->split = false;
	WRITE_ONCE(account->serial, account->serial + 1);
	WRITE_ONCE(account->woken, 0);
	WRITE_ONCE(account->waker_time, 0);
}

/* The totals then start again. */
static void write_times(struct cct_offcpu *offcpu, struct cct_account *account)
{
	struct cctrace_times *times = &account->times;

	times->end = account->since;
	if (!cct_ring_put(offcpu->sampler->rings, times))
		cct_count(offcpu->core, DROPPED_RECORDS);
	memset_after(times, 0, end);
	times->begin = times->end;
}

static void close_account(struct cct_offcpu *offcpu, struct cct_account *account, u64 now)
{
	add_time(offcpu, account, now);
	write_times(offcpu, account);
	cct_slots_remove(&offcpu->tasks, account - offcpu->accounts);
}

static enum cctrace_state wait_state(unsigned int state)
{
	if (state == TASK_RUNNING || state == TASK_WAKING)
		return CCTRACE_STATE_RUNNABLE;
	if (state & TASK_RTLOCK_WAIT || (state & TASK_IDLE) == TASK_UNINTERRUPTIBLE)
		return CCTRACE_STATE_UNINTERRUPTIBLE;
	return CCTRACE_STATE_SLEEPING;
}

static void write_chain(struct cct_offcpu *offcpu, struct cct_account *account,
			struct cct_trigger *trigger)
{
	trigger->type = CCTRACE_RECORD_WAIT_CHAIN;
	trigger->time = account->since;
	trigger->value = wait_id(offcpu, account);
	account->chain = cct_write_sample(offcpu->sampler, trigger);
	account->unwalked = false;
}

/* The stacks of @task, which is off its CPU, are still as they were when its wait began. */
static void write_late_chain(struct cct_offcpu *offcpu, struct cct_account *account,
			     struct task_struct *task)
{
	struct cct_trigger trigger = { .task = task };

	if (account->unwalked)
		write_chain(offcpu, account, &trigger);
}

static void begin_wait(struct cct_offcpu *offcpu, struct cct_account *account,
		       struct cct_trigger *trigger, unsigned int state)
{
	/* A task that has been reaped no longer has ids in a namespace. */
	if (pid_alive(trigger->task))
		cct_name_thread(offcpu->core, trigger->task, &account->times.thread);

	if (cct_in_own_work(trigger->task)) {
		account->state = CCTRACE_STATE_PAUSED;
		return;
	}
	account->state = wait_state(state);
	account->chain = CCTRACE_COUNT_LOST_UNTRACKED;
	account->unwalked = trigger->regs && READ_ONCE(offcpu->walks_late) && cct_can_walk_later();
	if (!account->unwalked)
		write_chain(offcpu, account, trigger);
}

static bool is_watched(struct cct_offcpu *offcpu, struct task_struct *task)
{
	return task->pid && cct_is_traced(offcpu->targets, task);
}

static void switch_out(struct cct_offcpu *offcpu, struct pt_regs *regs, unsigned int state,
		       bool watched, u64 now)
{
	struct cct_account *account = find_account(offcpu, current);
	struct cct_trigger trigger = {
		.task = current,
		.regs = regs,
		.tracepoint = "sched_switch",
	};

	if (!watched || state & TASK_DEAD) {
		if (account)
			close_account(offcpu, account, now);
		return;
	}

	account = account ?: open_account(offcpu, current, now);
	if (!account) {
		cct_count_event(offcpu->core, CCTRACE_COUNT_LOST_UNTRACKED);
		return;
	}
	add_time(offcpu, account, now);
	begin_wait(offcpu, account, &trigger, state);
}

static void switch_in(struct cct_offcpu *offcpu, struct task_struct *task, bool watched,
		      u64 now)
{
	struct cct_account *account = find_account(offcpu, task);

	if (account && is_long(offcpu, account, now))
		write_late_chain(offcpu, account, task);
	if (account)
		add_time(offcpu, account, now);
	else if (watched)
		open_account(offcpu, task, now);
}

void cct_offcpu_on_switch(void *data, bool preempt, struct task_struct *prev,
			  struct task_struct *next, unsigned int prev_state)
{
	struct cct_offcpu *offcpu = data;
	bool watch_prev = is_watched(offcpu, prev), watch_next = is_watched(offcpu, next);
	/* A task can cease to be traced with its account open. */
	bool in_doubt = READ_ONCE(offcpu->targets->changeable);
	bool out = watch_prev || in_doubt || prev_state & TASK_DEAD;
	bool in = watch_next || in_doubt;
	struct pt_regs regs;
	unsigned long flags;
	u64 now;

	if (!(out || in) || !cct_recording(offcpu->core) || !cct_guard_enter(&flags))
		return;

	/* A pending signal can keep a task from blocking, which @prev_state may miss. */
	if (preempt || task_is_running(prev))
		prev_state = TASK_RUNNING;
	cct_fetch_caller_regs(&regs);
	now = cct_now();
	if (out)
		switch_out(offcpu, &regs, prev_state, watch_prev, now);
	if (in)
		switch_in(offcpu, next, watch_next, now);
	cct_guard_leave(flags);
}

static bool record_waker(struct cct_offcpu *offcpu, struct cct_account *account,
			 struct pt_regs *regs, u64 now)
{
	const struct cct_trigger trigger = {
		.task = current,
		.regs = regs,
		.tracepoint = "sched_waking",
		.bystander = !cct_is_traced(offcpu->targets, current),
		.type = CCTRACE_RECORD_WAKER,
		.flags = cct_acts_for_current(offcpu->softirqs) ? 0 : CCTRACE_RECORD_F_INTERRUPT,
		.time = now,
		.value = wait_id(offcpu, account),
	};

	if (cct_write_sample(offcpu->sampler, &trigger) == CCTRACE_COUNT_RECORDED)
		return true;
	cct_count(offcpu->core, DROPPED_RECORDS);
	return false;
}

void cct_offcpu_on_waking(void *data, struct task_struct *task)
{
	struct cct_offcpu *offcpu = data;
	struct cct_account *account;
	struct pt_regs regs;
	unsigned long flags;
	bool recorded;
	u64 now;

	if (task == current || !cct_recording(offcpu->core) || !is_watched(offcpu, task))
		return;
	account = find_account(offcpu, task);
	if (!account || !cct_guard_enter(&flags))
		return;

	cct_fetch_caller_regs(&regs);
	now = cct_now();
	recorded = cct_has_flag(offcpu->core, CCTRACE_F_WAKERS) &&
		   READ_ONCE(account->state) != CCTRACE_STATE_PAUSED &&
		   (!offcpu->core->config.min_wait_ns ||
		    (READ_ONCE(account->state) != CCTRACE_STATE_RUNNING && is_long(offcpu, account, now))) &&
		   record_waker(offcpu, account, &regs, now);
	WRITE_ONCE(account->woken, now);
	WRITE_ONCE(account->waker_time, recorded ? now : 0);
	cct_guard_leave(flags);
}

void cct_offcpu_on_softirq_raise(void *data, unsigned int nr)
{
	struct cct_offcpu *offcpu = data;

	cct_softirq_raised(offcpu->softirqs, nr);
}

void cct_offcpu_on_softirq_entry(void *data, unsigned int nr)
{
	struct cct_offcpu *offcpu = data;

	cct_softirq_entered(offcpu->softirqs, nr);
}

/* A command's time starts with its exec, not with its first switch. */
void cct_offcpu_note_exec(struct cct_offcpu *offcpu)
{
	struct cct_account *account;
	unsigned long flags;

	if (!cct_has_flag(offcpu->core, CCTRACE_F_OFF_CPU) || !cct_guard_enter(&flags))
		return;
	if (cct_recording(offcpu->core) && is_watched(offcpu, current)) {
		/* This keeps out adopt(), as a switch would. */
		raw_spin_lock(&current->pi_lock);
		account = find_account(offcpu, current) ?:
			  open_account(offcpu, current, cct_now());
		if (account)
			cct_name_thread(offcpu->core, current, &account->times.thread);
		raw_spin_unlock(&current->pi_lock);
	}
	cct_guard_leave(flags);
}

/* A thread with no account has not been switched since the recording began. */
static int adopt(struct task_struct *task, void *data)
{
	struct cct_trigger trigger = { .task = task };
	unsigned int state = READ_ONCE(task->__state);
	struct cct_offcpu *offcpu = data;
	struct cct_account *account;
	unsigned long flags;

	if (state & TASK_DEAD || find_account(offcpu, task) || !cct_guard_enter(&flags))
		return 0;

	account = open_account(offcpu, task, offcpu->core->start_ns);
	if (!account)
		cct_count_event(offcpu->core, CCTRACE_COUNT_LOST_UNTRACKED);
	else if (!task->on_cpu)
		begin_wait(offcpu, account, &trigger, state);
	cct_guard_leave(flags);
	return 0;
}

static void adopt_thread(struct task_struct *task, void *offcpu)
{
	cct_hold_task(task, adopt, offcpu);
}

int cct_offcpu_start(struct cct_offcpu *offcpu)
{
	return cct_visit_threads(offcpu->targets, offcpu->sampler->requests, adopt_thread, offcpu);
}

static int catch_up(struct task_struct *task, void *data)
{
	struct cct_offcpu *offcpu = data;
	struct cct_account *account = find_account(offcpu, task);
	unsigned long flags;

	if (account && !task->on_cpu && cct_guard_enter(&flags)) {
		write_late_chain(offcpu, account, task);
		cct_guard_leave(flags);
	}
	return 0;
}

static void catch_up_thread(struct task_struct *task, void *offcpu)
{
	cct_hold_task(task, catch_up, offcpu);
}

int cct_offcpu_prepare_stop(struct cct_offcpu *offcpu)
{
	if (!offcpu->walks_late || !cct_recording(offcpu->core))
		return 0;
	WRITE_ONCE(offcpu->walks_late, false);
	/* For switches that are under way. */
	synchronize_rcu();
	return cct_visit_threads(offcpu->targets, offcpu->sampler->requests, catch_up_thread, offcpu);
}

struct checkpoint {
	struct cct_offcpu *offcpu;
	u64 time;
};

static void split_wait(struct cct_offcpu *offcpu, struct cct_account *account,
		       struct task_struct *task, u64 time)
{
	/* Any wake-up so far has ended no wait. */
	if (wait_state(READ_ONCE(task->__state)) != CCTRACE_STATE_RUNNABLE) {
		account->woken = 0;
		account->waker_time = 0;
	}
	write_late_chain(offcpu, account, task);
	account->split = true;
	spend(offcpu, account, time, true);
	if (account->woken && account->woken <= time) {
		account->woken = time;
		account->waker_time = 0;
	}
}

static int settle(struct task_struct *task, void *data)
{
	const struct checkpoint *checkpoint = data;
	struct cct_offcpu *offcpu = checkpoint->offcpu;
	struct cct_account *account = find_account(offcpu, task);
	const u64 time = checkpoint->time;
	unsigned long flags;

	if (!account || !cct_guard_enter(&flags))
		return 0;
	if (account->state == CCTRACE_STATE_RUNNING || account->state == CCTRACE_STATE_PAUSED)
		spend(offcpu, account, time, true);
	else if (!task->on_cpu && account->since < time && is_long(offcpu, account, cct_now()))
		split_wait(offcpu, account, task, time);
	if (account->since != account->times.begin)
		write_times(offcpu, account);
	cct_guard_leave(flags);
	return 0;
}

static void settle_thread(struct task_struct *task, void *checkpoint)
{
	cct_hold_task(task, settle, checkpoint);
}

int cct_offcpu_checkpoint(struct cct_offcpu *offcpu, u64 time)
{
	struct checkpoint checkpoint = { offcpu, time };

	return cct_visit_threads(offcpu->targets, offcpu->sampler->requests, settle_thread,
				 &checkpoint);
}

void cct_offcpu_stop(struct cct_offcpu *offcpu)
{
	struct cct_account *account;
	unsigned long flags;
	unsigned int slot;

	for (slot = 0; slot < offcpu->tasks.nr; slot++) {
		if (!offcpu->tasks.keys[slot] || !cct_guard_enter(&flags))
			continue;
		account = &offcpu->accounts[slot];
		/* That wake-up ended no wait, and no later one has replaced it. */
		if (account->woken < account->since) {
			account->woken = 0;
			account->waker_time = 0;
		}
		close_account(offcpu, account, offcpu->core->stop_ns);
		cct_guard_leave(flags);
		cond_resched();
	}
}

int cct_offcpu_alloc(struct cct_offcpu *offcpu)
{
	if (!cct_has_flag(offcpu->core, CCTRACE_F_OFF_CPU))
		return 0;
	offcpu->walks_late = offcpu->core->config.min_wait_ns;
	if (!cct_slots_init(&offcpu->tasks, CCT_MAX_THREADS))
		offcpu->accounts = vcalloc(offcpu->tasks.nr, sizeof(*offcpu->accounts));
	offcpu->softirqs = alloc_percpu(struct cct_softirqs);
	return offcpu->accounts && offcpu->softirqs ? 0 : -ENOMEM;
}

void cct_offcpu_free(struct cct_offcpu *offcpu)
{
	cct_slots_free(&offcpu->tasks);
	vfree(offcpu->accounts);
	free_percpu(offcpu->softirqs);
}
