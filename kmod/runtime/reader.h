/* SPDX-License-Identifier: GPL-2.0-only */
/* What the reader of each runtime builds on. The first failure sticks; a load that fails gives 0. */
#ifndef CCTRACE_RUNTIME_READER_H
#define CCTRACE_RUNTIME_READER_H

#include "runtime/reading.h"

static inline bool cct_has_failed(const struct cct_runtime_walk *walk)
{
	return walk->out->ending != CCTRACE_ENDING_COMPLETE;
}

static inline void cct_fail(struct cct_runtime_walk *walk, enum cctrace_ending ending)
{
	if (!cct_has_failed(walk))
		walk->out->ending = ending;
}

/* Fails unless @condition holds. Returns whether the walk goes on. */
static inline bool cct_expect(struct cct_runtime_walk *walk, bool condition)
{
	if (unlikely(!condition))
		cct_fail(walk, CCTRACE_ENDING_INTERPRETER);
	return !cct_has_failed(walk);
}

/* Every loop over a list takes a step for each item. Returns whether the walk goes on. */
static inline bool cct_step(struct cct_runtime_walk *walk)
{
	if (unlikely(--walk->steps < 0))
		cct_fail(walk, CCTRACE_ENDING_DEPTH_LIMIT);
	return !cct_has_failed(walk);
}

__u64 cct_peek_slowly(struct cct_runtime_walk *walk, __u64 address);
void cct_peek_words(struct cct_runtime_walk *walk, __u64 address, __u64 *words, __u32 count);
/* Adds @size bytes to a checksum. */
__u64 cct_sum_memory(struct cct_runtime_walk *walk, __u64 sum, __u64 address, __u32 size);

static __always_inline __u64 cct_peek(struct cct_runtime_walk *walk, __u64 address)
{
	const __u64 from = cct_clamp(address, CCT_USER_END);
	__u64 word;

	if (unlikely(!walk->direct))
		return cct_peek_slowly(walk, address);
	cct_loads_begin();
	cct_load(word, from, fault);
	cct_loads_end();
	return word;
fault:
	cct_loads_end();
	return cct_peek_slowly(walk, address);
}

/* For a field that is smaller than a word: it comes in the low bits. */
static __always_inline __u64 cct_peek_part(struct cct_runtime_walk *walk, __u64 address)
{
	return cct_peek(walk, address & -sizeof(__u64)) >> address % sizeof(__u64) * 8;
}

/* Returns the place of the new word, or NULL if there is no room. */
static inline __u64 *cct_add_word(struct cct_runtime_walk *walk)
{
	if (likely(walk->out->nr_words < walk->room))
		return &walk->out->words[walk->out->nr_words++];
	if (!walk->may_cut)
		cct_fail(walk, CCTRACE_ENDING_DEPTH_LIMIT);
	return NULL;
}

#endif /* CCTRACE_RUNTIME_READER_H */
