/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Requests to block devices, from their issue to their completion. A worker may
 * issue a request, so its span begins earlier, with the bio that it was made for.
 */
#ifndef CCTRACE_SPANS_BLOCK_H
#define CCTRACE_SPANS_BLOCK_H

#include "spans/table.h"

void cct_block_init(void);

/* After a failure it must still be detached. */
int cct_block_attach(struct cct_span_table *table);
/* A grace period later, no hook is running. */
void cct_block_detach(struct cct_span_table *table);

#endif /* CCTRACE_SPANS_BLOCK_H */
