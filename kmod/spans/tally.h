/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sums that would be too many as records. Each CPU keeps the latest few, and
 * writes one to its ring when another needs its place.
 */
#ifndef CCTRACE_SPANS_TALLY_H
#define CCTRACE_SPANS_TALLY_H

#include "ring/ring.h"

#define CCT_TALLY_BITS	9

struct cct_tallies {
	struct cctrace_tally entry[1 << CCT_TALLY_BITS];
};

/* Under the guard. Each returns false if the ring has had no room for a sum. */

/* @tally is one span or one allocation, without its record's head. */
bool cct_tally_add(struct cct_tallies *tallies, struct cct_ring __percpu *rings,
		   const struct cctrace_tally *tally);
/* Writes an entry, and empties it. */
bool cct_tally_write(struct cctrace_tally *entry, struct cct_ring __percpu *rings);

#endif /* CCTRACE_SPANS_TALLY_H */
