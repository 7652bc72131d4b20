/* SPDX-License-Identifier: GPL-2.0-only */
/* Finishing the requests of tasks that will not get to them soon. */
#ifndef CCTRACE_SAMPLE_SETTLE_H
#define CCTRACE_SAMPLE_SETTLE_H

struct cct_session;

/* Gives every cookie so far its result. Fails only if the caller is killed. */
int cct_requests_settle(struct cct_session *session);

/* For a quiesced session: returns when no request is left, having walked none. */
void cct_requests_abandon(struct cct_session *session);

#endif /* CCTRACE_SAMPLE_SETTLE_H */
