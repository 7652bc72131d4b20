/* SPDX-License-Identifier: GPL-2.0-only */
/* Trace events as the begins and ends of spans. */
#ifndef CCTRACE_SPANS_EDGES_H
#define CCTRACE_SPANS_EDGES_H

#include "spans/table.h"

/* Returns false if @how makes no sense for @table. */
bool cct_edge_init(struct cct_edge *edge, struct cct_span_table *table,
		   const struct cctrace_span_edge *how);

#endif /* CCTRACE_SPANS_EDGES_H */
