/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A walk that lacks a piece need not hold up its thread. It is parked with a copy
 * of the stack, which never leaves the kernel, and finished when the piece is there.
 */
#ifndef CCTRACE_DEFER_PARK_H
#define CCTRACE_DEFER_PARK_H

#include "defer/request.h"

void cct_parking_init(struct cct_requests *requests);
/* Once no request is left. */
void cct_parking_exit(struct cct_requests *requests);

/* Parked walks leave half of the requests to the others. */
static inline bool cct_parking_has_room(struct cct_requests *requests)
{
	return atomic_read(&requests->parking.nr) < requests->pool.nr / 2;
}

/* Takes over @request, which has a copy and knows what is missing. */
void cct_park(struct cct_request *request);

#endif /* CCTRACE_DEFER_PARK_H */
