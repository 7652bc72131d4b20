/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The allocators of user programs. These uprobes are our own and not perf's, so
 * that they are set only in the processes that are traced.
 */
#ifndef CCTRACE_SPANS_MALLOC_H
#define CCTRACE_SPANS_MALLOC_H

#include "spans/table.h"

/**
 * struct cct_allocators - a session's probes
 * @calls: the outermost call that each thread is in. It is never written out.
 * @list: the probes
 * @nr: how many
 */
struct cct_allocators {
	struct cct_span_table calls;
	struct list_head list;
	unsigned int nr;
};

/* Calls are serialized. Each can wait for a file system, or for the memory map of any process. */
int cct_allocators_add(struct cct_allocators *allocators, struct cct_span_table *table,
		       const struct cctrace_allocator *function);
void cct_allocators_remove(struct cct_allocators *allocators);

#endif /* CCTRACE_SPANS_MALLOC_H */
