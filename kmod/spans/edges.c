// SPDX-License-Identifier: GPL-2.0-only
#include <linux/uaccess.h>

#include "spans/edges.h"
#include "stack/probes.h"

/* One event stands for no more keys, which bounds its time. */
#define MAX_ORDER_OF_KEYS	10
#define MAX_KEYS		BIT(MAX_ORDER_OF_KEYS)

static __always_inline u64 read_field(const struct cct_trigger *trigger, struct cctrace_field field)
{
	u64 value = 0;

	if (field.size && field.offset + field.size <= trigger->raw_size)
		memcpy(&value, trigger->raw + field.offset, min_t(size_t, field.size, sizeof(value)));
	return value;
}

/* A call is known by its place on the stack, so recursion and longjmp() mislead nobody. */
static u64 key_of(const struct cct_edge *edge, const struct cct_trigger *trigger)
{
	if (edge->table->config.kind != CCTRACE_SPANS_CALL)
		return read_field(trigger, edge->how.key);
	return (trigger->uprobe ? user_stack_pointer(trigger->regs) :
				  kernel_stack_pointer(trigger->regs)) -
	       (edge->how.role == CCTRACE_SPAN_RETURNED ? CCT_CALL_PUSHES : 0);
}

static void begin_span(const struct cct_edge *edge, const struct cct_trigger *trigger, u64 key)
{
	struct cct_span_table *table = edge->table;
	struct cct_span *span;

	/* A mutex begins again when it goes from spinning to sleeping. */
	span = table->config.kind == CCTRACE_SPANS_LOCK ? cct_span_take(table, key) : NULL;
	if (span) {
		cct_span_put(table, span);
		return;
	}

	span = cct_span_open(table, key, trigger);
	if (!span)
		return;
	if (table->config.kind == CCTRACE_SPANS_CALL && trigger->uprobe)
		span->return_address = cct_return_address_of(trigger->regs);
	span->walked = !READ_ONCE(table->walks_late) || !cct_can_walk_later();
	if (span->walked)
		span->chain = cct_span_walk(table, trigger);
	else
		span->entry = instruction_pointer(trigger->regs) -
			      (trigger->kprobe ? CCT_KPROBE_IP_OFFSET : 0);
	cct_span_put(table, span);
}

/* A function leaves the registers that a walk needs as it found them. */
static noinline void walk_at_end(struct cct_span_table *table, struct cct_span *span,
				 const struct cct_trigger *end)
{
	struct cct_trigger trigger = *end;
	struct pt_regs regs;

	if (table->config.kind == CCTRACE_SPANS_CALL && end->uprobe) {
		regs = *end->regs;
		instruction_pointer_set(&regs, span->entry);
		trigger.regs = &regs;
	} else if (table->config.kind == CCTRACE_SPANS_CALL) {
		trigger.callee = span->entry;
	}
	span->chain = cct_span_walk(table, &trigger);
	span->walked = true;
}

/* A call that was thrown out of is still there when another ends at its place. */
static bool is_other_call(const struct cct_edge *edge, const struct cct_span *span,
			  const struct cct_trigger *end)
{
	u64 address;

	if (edge->table->config.kind != CCTRACE_SPANS_CALL || !span->return_address)
		return false;
	address = edge->how.role == CCTRACE_SPAN_RETURNED ? instruction_pointer(end->regs) :
							    cct_return_address_of(end->regs);
	return address && address != span->return_address &&
	       cct_probed_return(current, span->key + CCT_CALL_PUSHES) != span->return_address;
}

static __always_inline void end_span(const struct cct_edge *edge, struct cct_trigger *trigger, u64 key)
{
	struct cct_span_table *table = edge->table;
	struct cct_span *span = cct_span_take(table, key);

	if (!span)
		return;
	trigger->time = trigger->time ?: cct_now();
	if (edge->how.role == CCTRACE_SPAN_BEGIN || is_other_call(edge, span, trigger)) {
		cct_span_abandon(table, span, trigger->time);
		return;
	}
	if (!span->walked && cct_span_is_long(table, span, trigger->time))
		walk_at_end(table, span, trigger);
	cct_span_end(table, span, trigger);
}

/* Pages are kept one by one, since they can be freed so. */
static u64 count_keys(const struct cct_edge *edge, u64 amount)
{
	if (edge->how.keys == CCTRACE_KEYS_PAGES)
		return BIT_ULL(min_t(u64, amount, MAX_ORDER_OF_KEYS + 1));
	return edge->how.keys == CCTRACE_KEYS_ARRAY ? amount : 1;
}

static noinline void allocate(const struct cct_edge *edge, const struct cct_trigger *trigger, u64 first)
{
	const u64 amount = read_field(trigger, edge->how.amount), count = count_keys(edge, amount);
	u64 chain, i;

	/* An allocation that has failed, or is of no bytes. */
	if (edge->how.keys == CCTRACE_KEYS_PAGES ? first == U64_MAX :
						   ZERO_OR_NULL_PTR((void *)(unsigned long)first))
		return;
	chain = cct_span_walk(edge->table, trigger);
	for (i = 0; i < min_t(u64, count, MAX_KEYS); i++) {
		struct cct_span *span = cct_span_open(edge->table, first + i, trigger);

		if (!span)
			continue;
		span->chain = chain;
		span->bytes = edge->how.keys == CCTRACE_KEYS_PAGES ? PAGE_SIZE : amount;
		cct_span_allocate(edge->table, span, trigger->time);
	}
	cct_count_add(edge->table->core, SPANS_NO_ROOM, count - i);
}

static noinline void end_spans(const struct cct_edge *edge, struct cct_trigger *trigger, u64 first)
{
	const u64 amount = read_field(trigger, edge->how.amount), count = count_keys(edge, amount);
	u64 i, key;

	if (edge->how.keys == CCTRACE_KEYS_MEMBER)
		first = amount < PAGE_SIZE ? first - amount : amount;
	for (i = 0; i < min_t(u64, count, MAX_KEYS); i++) {
		key = first + i;
		if (edge->how.keys == CCTRACE_KEYS_ARRAY &&
		    copy_from_kernel_nofault(&key, (u64 *)(unsigned long)first + i, sizeof(key)))
			break;
		end_span(edge, trigger, key);
	}
	if (edge->how.role != CCTRACE_SPAN_BEGIN)
		cct_count_add(edge->table->core, MISSED_FREES, count - i);
}

/* A begin that does not count still shows that an earlier span with its key is over. */
static void take(const struct cct_event *event, struct cct_trigger *trigger)
{
	const struct cct_edge *edge = &event->edge;
	const bool begins = edge->how.role == CCTRACE_SPAN_BEGIN &&
			    cct_is_traced(event->targets, current) && cct_event_passes(event, trigger);
	const u64 key = key_of(edge, trigger);
	unsigned long flags;

	if (!cct_guard_enter(&flags)) {
		if (edge->how.role != CCTRACE_SPAN_BEGIN && cct_holds_memory(edge->table))
			cct_count(event->core, MISSED_FREES);
		else
			cct_event_count_nested(event, trigger);
		return;
	}

	trigger->time = begins ? cct_now() : 0;
	if (begins && cct_holds_memory(edge->table))
		allocate(edge, trigger, key);
	else if (begins)
		begin_span(edge, trigger, key);
	else if (edge->how.keys != CCTRACE_KEYS_ONE)
		end_spans(edge, trigger, key);
	else if (edge->how.role != CCTRACE_SPAN_BEGIN || edge->table->config.kind != CCTRACE_SPANS_LOCK)
		end_span(edge, trigger, key);
	cct_guard_leave(flags);
}

bool cct_edge_init(struct cct_edge *edge, struct cct_span_table *table,
		   const struct cctrace_span_edge *how)
{
	const u32 kind = table->config.kind;

	*edge = (struct cct_edge) { take, table, *how, table->scope != CCT_SCOPE_THREAD };
	return kind != CCTRACE_SPANS_REQUEST && kind != CCTRACE_SPANS_USER_MEMORY &&
	       how->role < CCTRACE_NR_SPAN_ROLES && how->keys < CCTRACE_NR_KEY_FORMS &&
	       (how->keys == CCTRACE_KEYS_ONE || kind == CCTRACE_SPANS_KERNEL_MEMORY) &&
	       (how->keys < CCTRACE_KEYS_ARRAY || how->role == CCTRACE_SPAN_END) &&
	       how->key.size <= sizeof(u64) && how->amount.size <= sizeof(u64);
}
