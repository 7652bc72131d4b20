// SPDX-License-Identifier: GPL-2.0-only
#include <linux/tracepoint.h>

#include "compat/symbols.h"
#include "core/own_work.h"
#include "spans/block.h"

#ifdef CONFIG_BLOCK

#include <linux/blk-mq.h>
#include <trace/events/block.h>

/* Of a request's bios, no more are looked at. */
#define MAX_BIOS	1024

static void describe(struct cctrace_request *fields, const struct bio *bio, u32 bytes)
{
	const bool only_flushes = !bytes && bio->bi_opf & REQ_PREFLUSH;

	*fields = (struct cctrace_request) { .sector = bytes ? bio->bi_iter.bi_sector : 0, .bytes = bytes };
	strscpy(fields->disk, bio->bi_bdev->bd_disk->disk_name, sizeof(fields->disk));
	strscpy(fields->operation, blk_op_str(only_flushes ? REQ_OP_FLUSH : bio_op(bio)),
		sizeof(fields->operation));
}

static void on_submit(void *data, struct bio *bio)
{
	struct cct_span_table *table = data;
	struct cctrace_request fields;
	struct pt_regs regs;
	struct cct_trigger trigger = {
		.task = current,
		.regs = &regs,
		.tracepoint = "block_getrq",
		.raw = &fields,
		.raw_size = sizeof(fields),
	};
	struct cct_span *span;
	unsigned long flags;

	if (!cct_recording(table->core) || !cct_is_traced(table->targets, current) ||
	    cct_in_own_work(current) || !cct_guard_enter(&flags))
		return;

	cct_fetch_caller_regs(&regs);
	describe(&fields, bio, bio->bi_iter.bi_size);
	trigger.time = cct_now();
	span = cct_span_open(table, (unsigned long)bio, &trigger);
	if (span) {
		span->chain = cct_span_walk(table, &trigger);
		span->walked = true;
		cct_span_put(table, span);
	}
	cct_guard_leave(flags);
}

/* Of requests that were merged, the first stands for all. */
static struct cct_span *take_span(struct cct_span_table *table, const struct request *request)
{
	struct cct_span *first = NULL, *span;
	unsigned int left = MAX_BIOS;
	const struct bio *bio;

	for (bio = request->bio; bio && left--; bio = bio->bi_next) {
		span = cct_span_take(table, (unsigned long)bio);
		if (span && first)
			cct_span_drop(table, span);
		first = first ?: span;
	}
	return first;
}

static void on_issue(void *data, struct request *request)
{
	struct cct_span_table *table = data;
	struct cct_span *span;
	unsigned long flags;

	if (!cct_recording(table->core) || !cct_guard_enter(&flags))
		return;
	span = take_span(table, request);
	if (span) {
		struct cctrace_request *fields = (void *)span->fields;

		span->time = cct_now();
		fields->sector = blk_rq_pos(request);
		fields->bytes = blk_rq_bytes(request);
		cct_span_put(table, span);
	}
	cct_guard_leave(flags);
}

static void on_complete(void *data, struct request *request, blk_status_t status,
			unsigned int bytes)
{
	struct cct_span_table *table = data;
	s32 error = blk_status_to_errno(status);
	struct cct_trigger trigger = { .raw = &error, .raw_size = sizeof(error) };
	struct cct_span *span;
	unsigned long flags;

	if (!cct_recording(table->core) || !cct_guard_enter(&flags))
		return;
	span = take_span(table, request);
	if (span) {
		trigger.time = cct_now();
		cct_span_end(table, span, &trigger);
	}
	cct_guard_leave(flags);
}

static struct hook {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} hooks[] __ro_after_init = {
	{ "block_rq_complete", on_complete },
	{ "block_rq_issue", on_issue },
	{ "block_getrq", on_submit },
};

int cct_block_attach(struct cct_span_table *table)
{
	unsigned int i;
	int err = 0;

	for (i = 0; !err && i < ARRAY_SIZE(hooks); i++) {
		if (!hooks[i].tracepoint)
			return -EOPNOTSUPP;
		err = tracepoint_probe_register(hooks[i].tracepoint, hooks[i].function, table);
		table->nr_hooks += !err;
	}
	return err;
}

void cct_block_detach(struct cct_span_table *table)
{
	while (table->nr_hooks) {
		const struct hook *hook = &hooks[--table->nr_hooks];

		tracepoint_probe_unregister(hook->tracepoint, hook->function, table);
	}
}

void __init cct_block_init(void)
{
	unsigned int i;

	check_trace_callback_type_block_getrq(on_submit);
	check_trace_callback_type_block_rq_issue(on_issue);
	check_trace_callback_type_block_rq_complete(on_complete);

	for (i = 0; i < ARRAY_SIZE(hooks); i++)
		hooks[i].tracepoint = cct_find_tracepoint(hooks[i].name);
}

#else /* !CONFIG_BLOCK */

int cct_block_attach(struct cct_span_table *table)
{
	return -EOPNOTSUPP;
}

void cct_block_detach(struct cct_span_table *table)
{
}

void __init cct_block_init(void)
{
}

#endif /* CONFIG_BLOCK */
