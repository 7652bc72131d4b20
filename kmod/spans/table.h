/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The open spans of one kind. Whoever opens or takes a span has it alone, and
 * hidden from others, until it is put back or dropped. Nobody waits for one.
 */
#ifndef CCTRACE_SPANS_TABLE_H
#define CCTRACE_SPANS_TABLE_H

#include "core/slots.h"
#include "events/event.h"
#include "spans/tally.h"

/* Among whom a key means the same. */
enum cct_scope { CCT_SCOPE_SYSTEM, CCT_SCOPE_PROCESS, CCT_SCOPE_THREAD };

/**
 * struct cct_span - a begin that waits for its end
 * @scope: names its thread or its address space, or is 0
 * @key: the rest of what pairs it
 * @time: of the begin
 * @chain: once it is @walked, the id of its chain, or 0 if that was lost
 * @entry: until then, for a call, the address of the function
 * @bytes: of an allocation
 * @return_address: of a call in user mode
 * @thread: as records name it
 * @tid: as the kernel does
 * @cpu: of the begin
 * @event: likewise
 * @size: of @fields
 * @walked: see above
 * @fields: those of the begin
 */
struct cct_span {
	u64 scope;
	u64 key;
	u64 time;
	union {
		u64 chain;
		unsigned long entry;
	};
	union {
		u64 bytes;
		u64 return_address;
	};
	struct cctrace_thread thread;
	pid_t tid;
	u16 cpu;
	u16 event;
	u16 size;
	bool walked;
	u8 fields[] __aligned(8);
};

/**
 * struct cct_span_table - a table
 * @core: the session
 * @sampler: walks the chains of its spans
 * @targets: who can begin one
 * @tallies: a struct cct_tallies for each CPU, shared by the session's tables
 * @config: as the client gave it
 * @id: which its records carry
 * @scope: of its keys
 * @walks_late: CCTRACE_SPANS_F_WALK_LATE, until the stop is near
 * @slots: digests of each span's scope and key
 * @spans: by slot
 * @stride: from one to the next
 * @nr_hooks: how many tracepoints of block devices it is attached to
 */
struct cct_span_table {
	struct cct_core *core;
	struct cct_sampler *sampler;
	const struct cct_targets *targets;
	void * __percpu *tallies;
	struct cctrace_span_table config;
	u16 id;
	enum cct_scope scope;
	bool walks_late;
	struct cct_slots slots;
	void *spans;
	u32 stride;
	unsigned int nr_hooks;
};

/* The caller has set the members up to @id. After a failure it must still be freed. */
int cct_span_table_alloc(struct cct_span_table *table);
void cct_span_table_free(struct cct_span_table *table);

static inline bool cct_holds_memory(const struct cct_span_table *table)
{
	return table->config.kind == CCTRACE_SPANS_KERNEL_MEMORY ||
	       table->config.kind == CCTRACE_SPANS_USER_MEMORY;
}

static inline struct cct_span *cct_span_at(const struct cct_span_table *table, unsigned int slot)
{
	return table->spans + (size_t)slot * table->stride;
}

/* Unlike its address or its id, this is not used again. */
static inline u64 cct_thread_scope(const struct task_struct *task)
{
	return cct_digest_word((unsigned long)task, task->start_time);
}

void cct_span_put(struct cct_span_table *table, struct cct_span *span);
void cct_span_drop(struct cct_span_table *table, struct cct_span *span);

/* The rest is under the guard. Keys are in the scope of current. */

/* Returns NULL if there is none. */
struct cct_span *cct_span_take(struct cct_span_table *table, u64 key);
/* Takes the place of any span with that key. Returns NULL, and counts that, without room. */
struct cct_span *cct_span_open(struct cct_span_table *table, u64 key,
			       const struct cct_trigger *begin);

/* Returns the id of the chain at @trigger, or 0. */
u64 cct_span_walk(struct cct_span_table *table, const struct cct_trigger *trigger);
/* Puts a new allocation in the table. */
void cct_span_allocate(struct cct_span_table *table, struct cct_span *span, u64 now);
/* Drops a span whose end has come. If it was long, it must have been walked. */
void cct_span_end(struct cct_span_table *table, struct cct_span *span,
		  const struct cct_trigger *end);
/* Drops a span whose end was missed, or will never come. */
void cct_span_abandon(struct cct_span_table *table, struct cct_span *span, u64 now);
/* Drops one that is left at the time @end, and writes it if it is old enough. */
void cct_span_leave(struct cct_span_table *table, struct cct_span *span, u64 end, u16 flags);

/* The clocks of two CPUs can disagree a little. */
static inline bool cct_span_is_long(const struct cct_span_table *table,
				    const struct cct_span *span, u64 now)
{
	return max(now, span->time) - span->time >= table->config.min_ns;
}

#endif /* CCTRACE_SPANS_TABLE_H */
