// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/tracepoint.h>
#include <trace/events/mmap.h>

#include "compat/symbols.h"
#include "events/snapshot.h"
#include "spans/sweep.h"
#include "stack/pages.h"
#include "stack/probes.h"

#define MAX_SEARCHED_STACK	SZ_256K
#define MAX_EXITS	32768
/* A reader that makes no room in this time is not waited for again. */
#define MAX_RING_WAIT	(2 * HZ)

/* @mm is held, so that no other address space gets its id. */
struct cct_exit {
	struct mm_struct *mm;
	u64 time;
	bool by_exec;
	bool due;
};

static struct tracepoint *exit_mmap_tracepoint __ro_after_init;

/* Moves @slot on to one that seems to hold a span. Until that is locked, it can change. */
static unsigned long next_span(const struct cct_span_table *table, unsigned int *slot)
{
	for (; *slot < table->slots.nr; ++*slot) {
		const unsigned long digest = cct_slots_peek(&table->slots, *slot);

		if (!(*slot % 256))
			cond_resched();
		if (digest)
			return digest;
	}
	return 0;
}

#define for_each_open_span(table, slot, digest) \
	for (slot = 0; (digest = next_span(table, &(slot))); (slot)++)

static void await_room(struct cct_sampler *sampler, bool *patient)
{
	long left = *patient ? MAX_RING_WAIT : 0;

	for (; left && cct_ring_is_half_full(raw_cpu_ptr(sampler->rings)); left--)
		schedule_timeout_idle(1);
	*patient = left && !fatal_signal_pending(current);
}

static void on_exit_mmap(void *data, struct mm_struct *mm)
{
	struct cct_exits *exits = data;
	int slot;

	if (!cct_recording(exits->core))
		return;
	slot = cct_slots_lock_vacancy(&exits->ids, cct_mm_id(mm));
	if (slot < 0) {
		cct_count(exits->core, MISSED_FREES);
		return;
	}
	mmgrab(mm);
	exits->entries[slot] = (struct cct_exit) { mm, cct_now(), current->in_execve };
	cct_slots_unlock(&exits->ids, slot, cct_mm_id(mm));
}

int cct_exits_attach(struct cct_exits *exits)
{
	struct cct_exit *entries = NULL;
	int err;

	if (exits->entries)
		return 0;
	if (exits->ids.nr || !cct_slots_init(&exits->ids, MAX_EXITS))
		entries = kvcalloc(exits->ids.nr, sizeof(*entries), GFP_KERNEL);
	err = entries ? tracepoint_probe_register(exit_mmap_tracepoint, on_exit_mmap, exits) : -ENOMEM;
	if (err)
		kvfree(entries);
	else
		exits->entries = entries;
	return err;
}

void cct_exits_detach(struct cct_exits *exits)
{
	if (exits->entries)
		tracepoint_probe_unregister(exit_mmap_tracepoint, on_exit_mmap, exits);
}

void cct_exits_free(struct cct_exits *exits)
{
	if (exits->entries && cct_exits_begin_sweep(exits))
		cct_exits_end_sweep(exits);
	cct_slots_free(&exits->ids);
	kvfree(exits->entries);
}

void __init cct_exits_init(void)
{
	check_trace_callback_type_exit_mmap(on_exit_mmap);
	exit_mmap_tracepoint = cct_find_tracepoint("exit_mmap");
}

bool cct_exits_begin_sweep(struct cct_exits *exits)
{
	unsigned int slot;
	bool any = false;

	for (slot = 0; slot < exits->ids.nr; slot++) {
		if (cct_slots_peek(&exits->ids, slot)) {
			exits->entries[slot].due = true;
			any = true;
		}
	}
	return any;
}

void cct_exits_end_sweep(struct cct_exits *exits)
{
	unsigned int slot;

	for (slot = 0; slot < exits->ids.nr; slot++) {
		struct mm_struct *mm;

		if (!cct_slots_peek(&exits->ids, slot) || !exits->entries[slot].due)
			continue;
		mm = exits->entries[slot].mm;
		cct_slots_remove(&exits->ids, slot);
		mmdrop(mm);
	}
}

/* Locks the span that was seen with @scope, unless another has taken its slot since. */
static struct cct_span *lock_span(struct cct_span_table *table, unsigned int slot,
				  unsigned long digest, u64 scope)
{
	struct cct_span *span = cct_span_at(table, slot);

	if (!cct_slots_lock(&table->slots, slot, digest))
		return NULL;
	if (span->scope == scope)
		return span;
	cct_slots_unlock(&table->slots, slot, digest);
	return NULL;
}

/* An exec frees the heap that it replaces. */
static void settle(struct cct_span_table *table, struct cct_span *span, const struct cct_exit *exit)
{
	if (!cct_holds_memory(table))
		cct_span_abandon(table, span, exit->time);
	else if (exit->by_exec)
		cct_span_end(table, span, &(struct cct_trigger) { .time = exit->time });
	else
		cct_span_leave(table, span, exit->time, CCTRACE_RECORD_F_EXITED);
}

void cct_sweep_dead_processes(struct cct_span_table *table, const struct cct_exits *exits)
{
	unsigned long digest, flags;
	struct cct_span *span;
	bool patient = true;
	unsigned int slot;

	for_each_open_span(table, slot, digest) {
		const u64 scope = READ_ONCE(cct_span_at(table, slot)->scope);
		const int exit = scope ? cct_slots_find(&exits->ids, scope) : -1;

		if (exit < 0 || !exits->entries[exit].due)
			continue;
		await_room(table->sampler, &patient);
		if (!cct_guard_enter(&flags))
			continue;
		span = lock_span(table, slot, digest, scope);
		if (span)
			settle(table, span, &exits->entries[exit]);
		cct_guard_leave(flags);
	}
}

/* With a reference; or NULL if it has exited, or is an idle task. */
static struct task_struct *get_owner(u64 scope, pid_t tid)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID);
	if (task && cct_thread_scope(task) == scope && !READ_ONCE(task->exit_state))
		get_task_struct(task);
	else
		task = NULL;
	rcu_read_unlock();
	return task;
}

void cct_sweep_dead_threads(struct cct_span_table *table)
{
	unsigned long digest, flags;
	struct task_struct *task;
	struct cct_span *span;
	unsigned int slot;

	for_each_open_span(table, slot, digest) {
		const u64 scope = READ_ONCE(cct_span_at(table, slot)->scope);
		const pid_t tid = READ_ONCE(cct_span_at(table, slot)->tid);

		task = get_owner(scope, tid);
		if (task)
			put_task_struct(task);
		if (task || !tid || !cct_guard_enter(&flags))
			continue;
		span = lock_span(table, slot, digest, scope);
		if (span && span->tid == tid)
			cct_span_abandon(table, span, 0);
		else if (span)
			cct_span_put(table, span);
		cct_guard_leave(flags);
	}
}

/**
 * struct visit - a look at the thread of one open span
 * @table: the span's
 * @slot: where it was
 * @digest: what that held
 * @scope: its thread
 * @time: when it began
 * @overwritten: it is a call, and its return address is no longer on the stack
 * @sp: where the thread was when its stack was searched
 * @ip: likewise
 */
struct visit {
	struct cct_span_table *table;
	unsigned int slot;
	unsigned long digest;
	u64 scope;
	u64 time;
	bool overwritten;
	u64 sp;
	u64 ip;
};

/* Whether no word from @low up to @high, the caller's stack pointer, holds @address. */
static bool is_overwritten(struct cct_maps *maps, struct task_struct *task, u64 low, u64 high,
			   u64 address)
{
	struct mm_struct *mm = get_task_mm(task);
	struct cct_map *map = mm ? cct_map_get(maps, mm) : NULL;
	bool gone = !IS_ERR_OR_NULL(map);
	struct cct_paged_stack stack;
	u64 word;

	cct_paged_stack_open(&stack, maps, map);
	for (u64 above = high; gone && above > low; above -= sizeof(word)) {
		if (cct_read_word(&stack.window, above - sizeof(word), &word) != CCT_GO_ON) {
			gone = stack.no_memory_there;
			break;
		}
		gone = cct_strip_signature(word) != address;
	}
	cct_paged_stack_close(&stack);
	if (mm)
		mmput_async(mm);
	return gone && cct_probed_return(task, high) != address;
}

static void note_place(struct task_struct *task, struct pt_regs *regs, void *arg)
{
	struct visit *visit = arg;

	visit->sp = user_stack_pointer(task_pt_regs(task));
	visit->ip = instruction_pointer(task_pt_regs(task));
}

/* A return address that the call has not pushed is anywhere in the function's frame. */
static void seek_return_address(struct visit *visit, struct task_struct *task,
				const struct cct_span *span)
{
	u64 low = span->key;

	if (!CCT_CALL_PUSHES && span->return_address) {
		visit->sp = 0;
		cct_catch_thread(task, note_place, visit);
		low = visit->sp;
	}
	visit->overwritten = span->return_address && span->key - low <= MAX_SEARCHED_STACK &&
			     is_overwritten(visit->table->sampler->walker->maps, task, low,
					    span->key + CCT_CALL_PUSHES, span->return_address);
}

/* By an exception or by longjmp(). */
static bool call_was_left(const struct cct_span *span, const struct visit *visit,
			  struct pt_regs *user)
{
	if (user_stack_pointer(user) > span->key)
		return true;
	if (CCT_CALL_PUSHES || !visit->overwritten)
		return visit->overwritten;
	/* The address may be in the link register, or have been stored since the search. */
	return cct_return_address_of(user) != span->return_address &&
	       user_stack_pointer(user) == visit->sp && instruction_pointer(user) == visit->ip;
}

/* Only its own thread ends the span, and that stands still. */
static void walk_open_span(struct task_struct *task, struct pt_regs *regs, void *arg)
{
	const struct cct_trigger trigger = { .task = task, .regs = regs, .time = cct_now() };
	struct visit *visit = arg;
	struct cct_span *span = lock_span(visit->table, visit->slot, visit->digest, visit->scope);

	if (!span)
		return;
	if (span->return_address && span->time == visit->time &&
	    call_was_left(span, visit, task_pt_regs(task))) {
		cct_span_abandon(visit->table, span, trigger.time);
		return;
	}
	if (!span->walked)
		span->chain = cct_span_walk(visit->table, &trigger);
	span->walked = true;
	cct_span_put(visit->table, span);
}

int cct_walk_open_spans(struct cct_span_table *table)
{
	struct cct_sampler *sampler = table->sampler;
	struct visit visit = { table };
	struct task_struct *task;

	for_each_open_span(table, visit.slot, visit.digest) {
		const struct cct_span seen = data_race(*cct_span_at(table, visit.slot));

		task = !seen.walked || seen.return_address ? get_owner(seen.scope, seen.tid) : NULL;
		if (!task)
			continue;
		visit.scope = seen.scope;
		visit.time = seen.time;
		seek_return_address(&visit, task, &seen);
		cct_catch_thread(task, walk_open_span, &visit);
		put_task_struct(task);
		if (cct_pace_visits(sampler->requests))
			return -EINTR;
	}
	return 0;
}

void cct_write_held_chains(struct cct_span_table *table)
{
	struct cctrace_chain_held held = { .record.type = CCTRACE_RECORD_CHAIN_HELD };
	unsigned long digest, flags;
	bool patient = true;
	unsigned int slot;

	for_each_open_span(table, slot, digest) {
		/* If the span has ended meanwhile, the client keeps one chain too many. */
		const struct cct_span seen = data_race(*cct_span_at(table, slot));

		held.chain = seen.walked ? seen.chain : 0;
		await_room(table->sampler, &patient);
		if (!held.chain || !cct_guard_enter(&flags))
			continue;
		if (!cct_ring_put(table->sampler->rings, &held))
			cct_count(table->core, DROPPED_RECORDS);
		cct_guard_leave(flags);
	}
}

void cct_write_open_spans(struct cct_span_table *table)
{
	unsigned long digest, flags;
	bool patient = true;
	unsigned int slot;

	for_each_open_span(table, slot, digest) {
		await_room(table->sampler, &patient);
		if (!cct_guard_enter(&flags))
			continue;
		cct_span_leave(table, cct_span_at(table, slot), table->core->stop_ns,
			       CCTRACE_RECORD_F_OPEN);
		cct_guard_leave(flags);
	}
}

void cct_write_tallies(struct cct_sampler *sampler, struct cct_tallies *tallies)
{
	bool patient = true;
	unsigned long flags;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(tallies->entry); i++) {
		await_room(sampler, &patient);
		if (!cct_guard_enter(&flags))
			continue;
		if (!cct_tally_write(&tallies->entry[i], sampler->rings))
			cct_count(sampler->core, DROPPED_RECORDS);
		cct_guard_leave(flags);
	}
}
