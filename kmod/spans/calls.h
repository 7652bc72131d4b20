/* SPDX-License-Identifier: GPL-2.0-only */
/* The entries and exits of a function, as the begins and ends of spans. */
#ifndef CCTRACE_SPANS_CALLS_H
#define CCTRACE_SPANS_CALLS_H

#include "spans/probes.h"
#include "spans/table.h"

/* @function names one of the kernel's. If it is NULL, @where is in a file. */
int cct_add_call_site(struct cct_probes *probes, struct cct_span_table *table,
		      const struct cctrace_call_site *where, const char *function);

#endif /* CCTRACE_SPANS_CALLS_H */
