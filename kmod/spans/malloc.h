/* SPDX-License-Identifier: GPL-2.0-only */
/* The allocators of user programs. */
#ifndef CCTRACE_SPANS_MALLOC_H
#define CCTRACE_SPANS_MALLOC_H

#include "spans/probes.h"
#include "spans/table.h"

/* @calls is for the outermost allocator that each thread is in. It is set up at its first use. */
int cct_add_allocator(struct cct_probes *probes, struct cct_span_table *blocks,
		      struct cct_span_table *calls, const struct cctrace_allocator *function);

#endif /* CCTRACE_SPANS_MALLOC_H */
