/* SPDX-License-Identifier: GPL-2.0-only */
/* Finishing the requests of tasks that will not get to them soon. */
#ifndef CCTRACE_DEFER_FLUSH_H
#define CCTRACE_DEFER_FLUSH_H

#include "defer/request.h"

/* Gives every cookie so far its result. Fails only if the caller is killed. */
int cct_requests_flush(struct cct_requests *requests);

/* For a quiesced session: returns when no request is left, having walked none. */
void cct_requests_cancel_all(struct cct_requests *requests);

#endif /* CCTRACE_DEFER_FLUSH_H */
