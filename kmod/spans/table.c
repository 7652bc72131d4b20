// SPDX-License-Identifier: GPL-2.0-only
#include <linux/vmalloc.h>

#include "spans/table.h"

static u64 scope_of_current(const struct cct_span_table *table)
{
	if (table->scope == CCT_SCOPE_THREAD)
		return cct_thread_scope(current);
	return table->scope == CCT_SCOPE_PROCESS && current->mm ? cct_mm_id(current->mm) : 0;
}

/* Neither 0 nor CCT_SLOT_LOCKED. */
static unsigned long digest_of(u64 scope, u64 key)
{
	return cct_digest_word(cct_digest_word(0, scope), key) << 2 | 1;
}

static unsigned int slot_of(const struct cct_span_table *table, const struct cct_span *span)
{
	return ((const void *)span - table->spans) / table->stride;
}

void cct_span_put(struct cct_span_table *table, struct cct_span *span)
{
	cct_slots_unlock(&table->slots, slot_of(table, span), digest_of(span->scope, span->key));
}

void cct_span_drop(struct cct_span_table *table, struct cct_span *span)
{
	cct_slots_unlock(&table->slots, slot_of(table, span), 0);
}

static __always_inline struct cct_span *take(struct cct_span_table *table, unsigned long digest)
{
	int slot = cct_slots_find(&table->slots, digest);

	cct_assert_guarded();
	return slot >= 0 && cct_slots_lock(&table->slots, slot, digest) ? cct_span_at(table, slot) :
									  NULL;
}

struct cct_span *cct_span_take(struct cct_span_table *table, u64 key)
{
	return take(table, digest_of(scope_of_current(table), key));
}

struct cct_span *cct_span_open(struct cct_span_table *table, u64 key,
			       const struct cct_trigger *begin)
{
	const u64 scope = scope_of_current(table);
	const unsigned long digest = digest_of(scope, key);
	struct cct_span *span = take(table, digest);
	int slot;

	if (span)
		cct_span_abandon(table, span, begin->time);
	slot = cct_slots_lock_vacancy(&table->slots, digest);
	if (slot < 0) {
		cct_count(table->core, SPANS_NO_ROOM);
		return NULL;
	}

	span = cct_span_at(table, slot);
	*span = (struct cct_span) {
		.scope = scope,
		.key = key,
		.time = begin->time,
		.tid = current->pid,
		.cpu = smp_processor_id(),
		.event = begin->event,
		.size = min(begin->raw_size, table->config.field_bytes),
	};
	cct_name_thread(table->core, current, &span->thread);
	if (span->size)
		memcpy(span->fields, begin->raw, span->size);
	return span;
}

u64 cct_span_walk(struct cct_span_table *table, const struct cct_trigger *trigger)
{
	struct cct_trigger walk = *trigger;
	u64 chain;

	walk.type = CCTRACE_RECORD_CHAIN;
	walk.chain = &chain;
	walk.raw_size = 0;
	if (cct_write_sample(table->sampler, &walk) == CCTRACE_COUNT_RECORDED)
		return chain;
	cct_count(table->core, DROPPED_RECORDS);
	return 0;
}

static void add_to_tally(struct cct_span_table *table, const struct cct_span *span,
			 struct cctrace_tally *tally)
{
	struct cct_tallies *tallies = __this_cpu_read(*table->tallies);

	tally->thread = span->thread;
	tally->table = table->id;
	tally->event = span->event;
	if (!tallies || !cct_tally_add(tallies, table->sampler->rings, tally))
		cct_count(table->core, DROPPED_RECORDS);
}

static void tally_time(struct cct_span_table *table, const struct cct_span *span, u64 now)
{
	const u64 time = max(now, span->time) - span->time;
	struct cctrace_tally tally = {
		.bucket = time & U64_MAX << max(fls64(time) - CCTRACE_TALLY_BITS, 0),
		.count = 1,
		.sum = time,
		.most = time,
	};

	add_to_tally(table, span, &tally);
}

static void tally_memory(struct cct_span_table *table, const struct cct_span *span, u64 now,
			 s64 sign)
{
	struct cctrace_tally tally = {
		.chain = span->chain,
		.bucket = now & U64_MAX << CCTRACE_TALLY_TIME_SHIFT,
		.count = sign,
		.sum = sign * span->bytes,
	};

	add_to_tally(table, span, &tally);
}

static void write_span(struct cct_span_table *table, const struct cct_span *span,
		       const struct cct_trigger *end)
{
	struct cctrace_span record = {
		.record.type = CCTRACE_RECORD_SPAN,
		.record.flags = end->flags,
		.begin = span->time,
		.end = max(end->time, span->time),
		.chain = span->walked ? span->chain : 0,
		.key = span->key,
		.bytes = cct_holds_memory(table) ? span->bytes : 0,
		.thread = span->thread,
		.cpu = span->cpu,
		.table = table->id,
		.event = span->event,
		.end_event = end->event,
		.begin_size = ALIGN(span->size, sizeof(u64)),
		.end_size = end->raw_size,
	};
	bool written = cct_ring_write(table->sampler->rings, &record.record, sizeof(record),
				      span->fields, record.begin_size, end->raw, end->raw_size);

	cct_count_event(table->core, written ? CCTRACE_COUNT_RECORDED : CCTRACE_COUNT_LOST_RING_FULL);
}

void cct_span_allocate(struct cct_span_table *table, struct cct_span *span, u64 now)
{
	span->walked = true;
	tally_memory(table, span, now, 1);
	cct_span_put(table, span);
}

void cct_span_end(struct cct_span_table *table, struct cct_span *span,
		  const struct cct_trigger *end)
{
	if (cct_holds_memory(table))
		tally_memory(table, span, end->time, -1);
	else if (cct_span_is_long(table, span, end->time))
		write_span(table, span, end);
	else
		tally_time(table, span, end->time);
	cct_span_drop(table, span);
}

void cct_span_abandon(struct cct_span_table *table, struct cct_span *span, u64 now)
{
	if (cct_holds_memory(table)) {
		cct_count(table->core, MISSED_FREES);
		tally_memory(table, span, now, -1);
	} else {
		cct_count(table->core, SPANS_ABANDONED);
	}
	cct_span_drop(table, span);
}

void cct_span_leave(struct cct_span_table *table, struct cct_span *span, u64 end, u16 flags)
{
	if (cct_span_is_long(table, span, end))
		write_span(table, span, &(struct cct_trigger) { .time = end, .flags = flags });
	cct_span_drop(table, span);
}

static enum cct_scope scope_of_kind(enum cctrace_span_kind kind)
{
	switch (kind) {
	case CCTRACE_SPANS_THREAD:
	case CCTRACE_SPANS_LOCK:
	case CCTRACE_SPANS_CALL:
		return CCT_SCOPE_THREAD;
	case CCTRACE_SPANS_PROCESS_FIELD:
	case CCTRACE_SPANS_USER_MEMORY:
		return CCT_SCOPE_PROCESS;
	default:
		return CCT_SCOPE_SYSTEM;
	}
}

int cct_span_table_alloc(struct cct_span_table *table)
{
	table->scope = scope_of_kind(table->config.kind);
	table->walks_late = table->scope == CCT_SCOPE_THREAD &&
			    table->config.flags & CCTRACE_SPANS_F_WALK_LATE;
	table->stride = sizeof(struct cct_span) + ALIGN(table->config.field_bytes, sizeof(u64));
	/* Zeroed, since the padding after a span's fields goes to user space. */
	if (!cct_slots_init(&table->slots, table->config.capacity))
		table->spans = __vmalloc((size_t)table->slots.nr * table->stride,
					 GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL);
	return table->spans ? 0 : -ENOMEM;
}

void cct_span_table_free(struct cct_span_table *table)
{
	cct_slots_free(&table->slots);
	vfree(table->spans);
}
