/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a handler needs to know of kernel symbols. Code outside the kernel's
 * image can be replaced at any time, so it is named while it is on the stack.
 * All of this runs under the guard.
 */
#ifndef CCTRACE_SAMPLE_NAMES_H
#define CCTRACE_SAMPLE_NAMES_H

#include <linux/kallsyms.h>

#include "ring/ring.h"

#define CCT_NAME_CACHE_BITS	9

/* All zeroes is an empty cache. */
struct cct_names {
	struct cct_name {
		u64 frame;		/* as the walker gives it */
		u64 named;		/* as the ring gets it */
		u32 generation;		/* while this is current, the entry holds */
		bool announced;		/* the ring has had its symbol record */
		bool glue;
	} entry[1 << CCT_NAME_CACHE_BITS];
	char text[KSYM_SYMBOL_LEN];
};

/* Whether @frame only leads from the site of the tracepoint @event to its probes. */
bool cct_frame_is_glue(struct cct_names *names, u64 frame, const char *event);

/* Makes those outside the image NAMED frames. Returns false if the ring is full. */
bool cct_name_frames(struct cct_names *names, struct cct_ring __percpu *rings,
		     u64 *frames, u32 nr_frames);

#endif /* CCTRACE_SAMPLE_NAMES_H */
