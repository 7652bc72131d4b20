/* SPDX-License-Identifier: GPL-2.0-only */
/* The spans whose ends do not come, since their owners have died or the session stops. */
#ifndef CCTRACE_SPANS_SWEEP_H
#define CCTRACE_SPANS_SWEEP_H

#include "spans/table.h"

/**
 * struct cct_exits - address spaces that have ended since the last sweep
 * @core: the session
 * @ids: theirs
 * @entries: by slot
 */
struct cct_exits {
	struct cct_core *core;
	struct cct_slots ids;
	struct cct_exit *entries;
};

void cct_exits_init(void);
int cct_exits_attach(struct cct_exits *exits);
/* A grace period after this, they can be freed. */
void cct_exits_detach(struct cct_exits *exits);
void cct_exits_free(struct cct_exits *exits);

/* The callers of the rest may sleep, and take turns. */

/* A sweep is about the exits so far. The first returns whether there are any. */
bool cct_exits_begin_sweep(struct cct_exits *exits);
void cct_exits_end_sweep(struct cct_exits *exits);

/* Writes what dead processes held, and drops what dead threads had begun. */
void cct_sweep_dead_processes(struct cct_span_table *table, const struct cct_exits *exits);
void cct_sweep_dead_threads(struct cct_span_table *table);

/* Says which chains the open spans will need. */
void cct_write_held_chains(struct cct_span_table *table);

/* Just before the stop. Fails only if the caller is killed. */
int cct_walk_open_spans(struct cct_span_table *table);
/* After it. */
void cct_write_open_spans(struct cct_span_table *table);
void cct_write_tallies(struct cct_sampler *sampler, struct cct_tallies *tallies);

#endif /* CCTRACE_SPANS_SWEEP_H */
