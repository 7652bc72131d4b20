// SPDX-License-Identifier: GPL-2.0-only
#include "spans/malloc.h"
#include "stack/probes.h"

#define MAX_ARGUMENTS	6
#define MAX_CALLS	8192

struct allocator {
	struct cct_probe probe;
	struct cctrace_allocator function;
	struct cct_span_table *blocks;
	struct cct_span_table *calls;
};

/* The fields of a span in the table of calls. @old is what realloc() was given, if we knew it. */
struct call {
	u64 sp;
	u64 out;
	struct {
		u64 key, time, chain, bytes;
	} old;
};

static struct allocator *allocator_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct allocator, probe.user.consumer);
}

static u64 argument(struct pt_regs *regs, u8 number, u64 otherwise)
{
	return number ? regs_get_kernel_argument(regs, number - 1) : otherwise;
}

/* It goes now: before the call has returned, another thread can be given its address. */
static void free_block(struct cct_span_table *blocks, u64 address, struct cct_trigger *trigger,
		       struct call *call)
{
	struct cct_span *block = address ? cct_span_take(blocks, address) : NULL;

	if (!block)
		return;
	call->old = (typeof(call->old)) { block->key, block->time, block->chain, block->bytes };
	cct_span_end(blocks, block, trigger);
}

/* Whether one allocator has called another. A call that will never return is forgotten. */
static bool is_nested(struct cct_span_table *calls, u64 sp)
{
	struct cct_span *outer = cct_span_take(calls, 0);
	const struct call *call = outer ? (void *)outer->fields : NULL;
	bool nested = call && sp <= call->sp && cct_probed_return(current, call->sp + CCT_CALL_PUSHES);

	if (nested)
		cct_span_put(calls, outer);
	else if (outer)
		cct_span_drop(calls, outer);
	return nested;
}

static void begin_call(const struct allocator *allocator, struct cct_trigger *trigger)
{
	const struct cctrace_allocator *function = &allocator->function;
	struct cct_span *span = cct_span_open(allocator->calls, 0, trigger);

	if (!span)
		return;
	span->bytes = size_mul(argument(trigger->regs, function->size, 0),
			       argument(trigger->regs, function->count, 1));
	span->chain = cct_span_walk(allocator->blocks, trigger);
	cct_span_put(allocator->calls, span);
}

static int on_entry(struct uprobe_consumer *consumer, struct pt_regs *regs CCT_UPROBE_DATA)
{
	const struct allocator *allocator = allocator_of(consumer);
	const struct cctrace_allocator *function = &allocator->function;
	struct cct_span_table *blocks = allocator->blocks;
	struct call call = { user_stack_pointer(regs), argument(regs, function->out, 0) };
	struct cct_trigger trigger = {
		.task = current,
		.regs = regs,
		.raw = &call,
		.raw_size = sizeof(call),
		.uprobe = true,
	};
	unsigned long flags;

	if (!cct_guard_enter(&flags))
		return 0;
	if (cct_recording(blocks->core)) {
		trigger.time = cct_now();
		free_block(blocks, argument(regs, function->old, 0), &trigger, &call);
		if (function->size && cct_is_traced(blocks->targets, current) &&
		    !is_nested(allocator->calls, call.sp))
			begin_call(allocator, &trigger);
	}
	cct_guard_leave(flags);
	return 0;
}

static u64 new_block(const struct call *call, u64 result)
{
	u64 address;

	if (!call->out)
		return result;
	return !(int)result && cct_read_own_memory(&address, call->out, sizeof(address)) ? address : 0;
}

static void end_call(struct cct_span_table *blocks, const struct cct_span *span, u64 result)
{
	const struct call *call = (const void *)span->fields;
	const struct cct_trigger trigger = { .time = span->time };
	const u64 address = new_block(call, result);
	struct cct_span *block;

	/* A realloc() that fails leaves the old block as it was. */
	if (!address && !(call->old.key && span->bytes))
		return;
	block = cct_span_open(blocks, address ?: call->old.key, &trigger);
	if (!block)
		return;
	block->time = address ? span->time : call->old.time;
	block->chain = address ? span->chain : call->old.chain;
	block->bytes = address ? span->bytes : call->old.bytes;
	cct_span_allocate(blocks, block, span->time);
}

static int on_return(struct uprobe_consumer *consumer, unsigned long function,
		     struct pt_regs *regs CCT_UPROBE_DATA)
{
	const struct allocator *allocator = allocator_of(consumer);
	struct cct_span *span;
	unsigned long flags;

	if (!cct_guard_enter(&flags))
		return 0;
	span = cct_recording(allocator->blocks->core) ? cct_span_take(allocator->calls, 0) : NULL;
	if (span && ((struct call *)span->fields)->sp + CCT_CALL_PUSHES == user_stack_pointer(regs)) {
		end_call(allocator->blocks, span, regs_return_value(regs));
		cct_span_drop(allocator->calls, span);
	} else if (span) {
		cct_span_put(allocator->calls, span);
	}
	cct_guard_leave(flags);
	return 0;
}

static int alloc_calls(struct cct_span_table *calls, const struct cct_span_table *blocks)
{
	if (calls->spans)
		return 0;
	cct_span_table_free(calls);
	*calls = (struct cct_span_table) {
		.core = blocks->core,
		.config = { .kind = CCTRACE_SPANS_THREAD, .capacity = MAX_CALLS,
			    .field_bytes = sizeof(struct call) },
	};
	return cct_span_table_alloc(calls);
}

int cct_add_allocator(struct cct_probes *probes, struct cct_span_table *blocks,
		      struct cct_span_table *calls, const struct cctrace_allocator *function)
{
	struct allocator *allocator;

	if (blocks->config.kind != CCTRACE_SPANS_USER_MEMORY || function->reserved ||
	    function->size > MAX_ARGUMENTS ||
	    max3(function->count, function->old, function->out) > MAX_ARGUMENTS)
		return -EINVAL;
	allocator = alloc_calls(calls, blocks) ? NULL : kzalloc(sizeof(*allocator), GFP_KERNEL);
	if (!allocator)
		return -ENOMEM;

	allocator->function = *function;
	allocator->blocks = blocks;
	allocator->calls = calls;
	allocator->probe.only_in = blocks->targets;
	allocator->probe.user.consumer.handler = on_entry;
	allocator->probe.user.consumer.ret_handler = function->size ? on_return : NULL;
	return cct_probe_file(probes, &allocator->probe, function->fd, function->offset);
}
