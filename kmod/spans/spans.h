/* SPDX-License-Identifier: GPL-2.0-only */
/* A session's spans: its tables, what feeds them, and when they are swept. */
#ifndef CCTRACE_SPANS_SPANS_H
#define CCTRACE_SPANS_SPANS_H

#include "spans/probes.h"
#include "spans/sweep.h"

/**
 * struct cct_spans - all of that
 * @core: the session
 * @sampler: walks the chains of spans
 * @targets: who can begin one
 * @tallies: as in struct cct_span_table
 * @tables: constant once the session has started
 * @nr_tables: how many are in use
 * @probes: feed those of calls and of user memory
 * @allocating: the threads that are in an allocator. It is never written out.
 * @exits: tell which user memory is left for good
 * @sweep: runs while the session records
 * @unprobe: removes the probes
 */
struct cct_spans {
	struct cct_core *core;
	struct cct_sampler *sampler;
	const struct cct_targets *targets;
	void * __percpu *tallies;
	struct cct_span_table tables[CCTRACE_LIMIT_SPAN_TABLES];
	unsigned int nr_tables;
	struct cct_probes probes;
	struct cct_span_table allocating;
	struct cct_exits exits;
	struct delayed_work sweep;
	struct work_struct unprobe;
};

void cct_spans_init(void);
void cct_spans_setup(struct cct_spans *spans);

int cct_spans_add_table(struct cct_spans *spans, const struct cctrace_span_table *config);

/* NULL if there is none. */
static inline struct cct_span_table *cct_spans_table(struct cct_spans *spans, u32 id)
{
	return id < spans->nr_tables ? &spans->tables[id] : NULL;
}

void cct_spans_start(struct cct_spans *spans);
/* For the commands of these names. */
void cct_spans_checkpoint(struct cct_spans *spans);
void cct_spans_forget(struct cct_spans *spans);
/* While handlers still run. Fails only if the caller is killed. */
int cct_spans_prepare_stop(struct cct_spans *spans);
/* Once none does. */
void cct_spans_stop(struct cct_spans *spans);

/* The two parts of the teardown: the second can be held up for ever. */
void cct_spans_detach(struct cct_spans *spans);
void cct_spans_let_go(struct cct_spans *spans);
void cct_spans_free(struct cct_spans *spans);

#endif /* CCTRACE_SPANS_SPANS_H */
