// SPDX-License-Identifier: GPL-2.0-only
#include <linux/log2.h>
#include <linux/smp.h>
#include <linux/tracepoint.h>

#include "spans/block.h"
#include "spans/spans.h"

#define SWEEP_INTERVAL	HZ

#define for_each_table(table, spans) \
	for (table = (spans)->tables; table < (spans)->tables + (spans)->nr_tables; table++)

static bool is_valid(const struct cctrace_span_table *config)
{
	return config->kind < CCTRACE_NR_SPAN_KINDS && !(config->flags & ~CCTRACE_SPANS_F_WALK_LATE) &&
	       is_power_of_2(config->capacity) && config->capacity >= CCT_BUCKET_SLOTS &&
	       config->capacity <= CCTRACE_LIMIT_SPANS &&
	       config->field_bytes <= CCTRACE_LIMIT_SPAN_FIELDS &&
	       (config->kind != CCTRACE_SPANS_REQUEST ||
		config->field_bytes == sizeof(struct cctrace_request));
}

static int attach(struct cct_spans *spans, struct cct_span_table *table)
{
	if (table->config.kind == CCTRACE_SPANS_REQUEST)
		return cct_block_attach(table);
	return table->scope == CCT_SCOPE_PROCESS ? cct_exits_attach(&spans->exits) : 0;
}

int cct_spans_add_table(struct cct_spans *spans, const struct cctrace_span_table *config)
{
	struct cct_span_table *table;
	int err;

	if (!is_valid(config))
		return -EINVAL;
	if (spans->nr_tables == ARRAY_SIZE(spans->tables))
		return -E2BIG;
	spans->tallies = spans->tallies ?: cct_cpu_buffers_alloc(sizeof(struct cct_tallies));
	if (!spans->tallies)
		return -ENOMEM;

	spans->exits.core = spans->core;
	table = &spans->tables[spans->nr_tables];
	*table = (struct cct_span_table) {
		spans->core, spans->sampler, spans->targets, spans->tallies, *config, spans->nr_tables
	};
	err = cct_span_table_alloc(table) ?: attach(spans, table);
	if (!err) {
		spans->nr_tables++;
		return 0;
	}
	cct_block_detach(table);
	tracepoint_synchronize_unregister();
	cct_span_table_free(table);
	return err;
}

static void sweep_once(struct cct_spans *spans)
{
	bool any_exit = cct_exits_begin_sweep(&spans->exits);
	struct cct_span_table *table;

	for_each_table(table, spans) {
		if (table->scope == CCT_SCOPE_THREAD)
			cct_sweep_dead_threads(table);
		else if (table->scope == CCT_SCOPE_PROCESS && any_exit)
			cct_sweep_dead_processes(table, &spans->exits);
	}
	cct_sweep_dead_threads(&spans->allocating);
	cct_exits_end_sweep(&spans->exits);
}

static void sweep(struct work_struct *work)
{
	struct cct_spans *spans = container_of(work, struct cct_spans, sweep.work);

	sweep_once(spans);
	queue_delayed_work(cct_workqueue, &spans->sweep, SWEEP_INTERVAL);
}

void cct_spans_start(struct cct_spans *spans)
{
	if (spans->nr_tables)
		queue_delayed_work(cct_workqueue, &spans->sweep, SWEEP_INTERVAL);
}

static void write_own_tallies(void *data)
{
	struct cct_spans *spans = data;
	struct cct_tallies *tallies = __this_cpu_read(*spans->tallies);
	unsigned long flags;
	unsigned int i;

	if (!tallies || !cct_guard_enter(&flags))
		return;
	for (i = 0; i < ARRAY_SIZE(tallies->entry); i++)
		if (!cct_tally_write(&tallies->entry[i], spans->sampler->rings))
			cct_count(spans->core, DROPPED_RECORDS);
	cct_guard_leave(flags);
}

void cct_spans_checkpoint(struct cct_spans *spans)
{
	if (spans->nr_tables)
		on_each_cpu(write_own_tallies, spans, true);
}

void cct_spans_forget(struct cct_spans *spans)
{
	struct cct_span_table *table;

	for_each_table(table, spans)
		cct_write_held_chains(table);
}

int cct_spans_prepare_stop(struct cct_spans *spans)
{
	struct cct_span_table *table;
	int err = 0;

	if (!spans->nr_tables)
		return 0;
	cancel_delayed_work_sync(&spans->sweep);
	for_each_table(table, spans)
		WRITE_ONCE(table->walks_late, false);
	/* For begins that are under way. */
	synchronize_rcu();
	for_each_table(table, spans)
		if (table->scope == CCT_SCOPE_THREAD)
			err = err ?: cct_walk_open_spans(table);
	return err;
}

void cct_spans_stop(struct cct_spans *spans)
{
	struct cct_span_table *table;
	unsigned int cpu;

	if (!spans->nr_tables)
		return;
	cct_count_add(spans->core, SPANS_NO_ROOM, cct_probes_missed(&spans->probes));
	queue_work(cct_workqueue, &spans->unprobe);
	sweep_once(spans);
	for_each_table(table, spans)
		cct_write_open_spans(table);
	for_each_possible_cpu(cpu)
		if (*per_cpu_ptr(spans->tallies, cpu))
			cct_write_tallies(spans->sampler, *per_cpu_ptr(spans->tallies, cpu));
}

static void unprobe(struct work_struct *work)
{
	cct_probes_remove(&container_of(work, struct cct_spans, unprobe)->probes);
}

void cct_spans_detach(struct cct_spans *spans)
{
	struct cct_span_table *table;

	cancel_delayed_work_sync(&spans->sweep);
	for_each_table(table, spans)
		cct_block_detach(table);
	cct_exits_detach(&spans->exits);
}

void cct_spans_let_go(struct cct_spans *spans)
{
	cancel_work_sync(&spans->unprobe);
	cct_probes_remove(&spans->probes);
}

void cct_spans_free(struct cct_spans *spans)
{
	struct cct_span_table *table;

	for_each_table(table, spans)
		cct_span_table_free(table);
	cct_span_table_free(&spans->allocating);
	cct_exits_free(&spans->exits);
	cct_cpu_buffers_free(spans->tallies);
}

void cct_spans_setup(struct cct_spans *spans)
{
	INIT_LIST_HEAD(&spans->probes.list);
	INIT_DELAYED_WORK(&spans->sweep, sweep);
	INIT_WORK(&spans->unprobe, unprobe);
}

void __init cct_spans_init(void)
{
	cct_block_init();
	cct_exits_init();
}
