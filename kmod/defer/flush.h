/* SPDX-License-Identifier: GPL-2.0-only */
/* Finishing the requests of tasks that will not get to them soon. */
#ifndef CCTRACE_DEFER_FLUSH_H
#define CCTRACE_DEFER_FLUSH_H

#include "defer/request.h"

/* Gives every cookie so far its result. Fails only if the caller is killed. */
int cct_requests_flush(struct cct_requests *requests);

/* For a quiesced session. The first walks none; the second returns when none is left. */
void cct_requests_cancel_all(struct cct_requests *requests);
void cct_requests_drain(struct cct_requests *requests);

#endif /* CCTRACE_DEFER_FLUSH_H */
