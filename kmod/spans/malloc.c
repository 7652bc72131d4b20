// SPDX-License-Identifier: GPL-2.0-only
#include <linux/file.h>
#include <linux/sched/signal.h>

#include "compat/mm.h"
#include "compat/uprobes.h"
#include "spans/malloc.h"
#include "stack/probes.h"

#define MAX_ARGUMENTS	6
#define MAX_CALLS	8192

struct allocator {
	struct cct_uprobe probe;
	struct cctrace_allocator function;
	struct cct_span_table *blocks;
	struct cct_span_table *calls;
	struct path path;
	struct list_head node;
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
	return container_of(consumer, struct allocator, probe.consumer);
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

/* In doubt, yes: a process that had some of the probes would seem to leak. */
static bool may_be_traced(struct uprobe_consumer *consumer, CCT_UPROBE_FILTER_CTX struct mm_struct *mm)
{
	const struct cct_targets *targets = allocator_of(consumer)->blocks->targets;
	struct task_struct *owner, *thread;
	bool traced = true;

	rcu_read_lock();
	owner = cct_mm_owner(mm);
	if (owner && READ_ONCE(owner->__state) != TASK_NEW && pid_alive(owner)) {
		traced = test_bit(owner->tgid, targets->after_exec);
		for_each_thread(owner, thread)
			traced |= cct_is_traced(targets, thread);
	}
	rcu_read_unlock();
	return traced;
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

static int attach(struct allocator *allocator)
{
	struct file *file = fget(allocator->function.fd);
	int err;

	if (!file)
		return -EBADF;
	allocator->path = file->f_path;
	path_get(&allocator->path);
	fput(file);

	allocator->probe = (struct cct_uprobe) {
		.consumer.handler = on_entry,
		.consumer.ret_handler = allocator->function.size ? on_return : NULL,
		.consumer.filter = may_be_traced,
		.inode = d_real_inode(allocator->path.dentry),
		.offset = allocator->function.offset,
	};
	err = d_is_reg(allocator->path.dentry) ? cct_uprobe_register(&allocator->probe) : -EBADF;
	if (err)
		path_put(&allocator->path);
	return err;
}

int cct_allocators_add(struct cct_allocators *allocators, struct cct_span_table *table,
		       const struct cctrace_allocator *function)
{
	struct allocator *allocator;
	int err;

	if (table->config.kind != CCTRACE_SPANS_USER_MEMORY || function->reserved ||
	    function->offset > LLONG_MAX || function->size > MAX_ARGUMENTS ||
	    max3(function->count, function->old, function->out) > MAX_ARGUMENTS)
		return -EINVAL;
	if (allocators->nr == CCTRACE_LIMIT_ALLOCATORS)
		return -E2BIG;
	allocator = kmalloc(sizeof(*allocator), GFP_KERNEL);
	if (!allocator)
		return -ENOMEM;

	allocator->function = *function;
	allocator->blocks = table;
	allocator->calls = &allocators->calls;
	err = alloc_calls(&allocators->calls, table) ?: attach(allocator);
	if (err) {
		kfree(allocator);
		return err;
	}
	list_add(&allocator->node, &allocators->list);
	allocators->nr++;
	return 0;
}

void cct_allocators_remove(struct cct_allocators *allocators)
{
	struct allocator *allocator, *next;

	if (list_empty(&allocators->list))
		return;
	list_for_each_entry(allocator, &allocators->list, node)
		cct_uprobe_unregister(&allocator->probe);
	cct_uprobes_synchronize();
	list_for_each_entry_safe(allocator, next, &allocators->list, node) {
		list_del(&allocator->node);
		path_put(&allocator->path);
		kfree(allocator);
	}
}
