/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Chains that are checked, and not walked again.
 *
 * A run of plain frames is decided by the code map, the registers at its start and
 * the words that it loads. If all of those are as they were, so are the frames.
 * Checking them takes no look-up, and no load waits for another.
 */
#ifndef CCTRACE_UNWIND_RECALL_H
#define CCTRACE_UNWIND_RECALL_H

#include "unwind/cache.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CCT_KNOWN_CHAIN_BITS	8
#define CCT_CHAIN_MEMORY_WORDS	16384

/**
 * struct cct_known_chain - what lies between one frame and the root
 * @tag: the map of that frame
 * @ip: its return address
 * @sp: its stack pointer
 * @fp: its frame pointer, or where that is
 * @fp_in_memory: which of the two
 * @needs_fp: the chain depends on those two
 * @sent: whoever takes the walks has the frames, and needs no copy of them
 * @misses: how often in a row the frame has been met without its chain
 * @lowest: the addresses of the loads are from here
 * @highest: to here
 * @round: of the memory; in any other, there is no chain
 * @digest: of its frames
 * @start: in the memory's words: pairs of an address and a value, and then frames
 * @nr_loads: how many pairs
 * @nr_frames: how many frames
 */
struct cct_known_chain {
	__u64 tag;
	__u64 ip;
	__u64 sp;
	__u64 fp;
	bool fp_in_memory;
	bool needs_fp;
	bool sent;
	__u8 misses;
	__u64 lowest;
	__u64 highest;
	__u64 round;
	__u64 digest;
	__u16 start;
	__u16 nr_loads;
	__u16 nr_frames;
};

/* When @words is full, a new @round forgets every chain. All zeroes is an empty memory. */
struct cct_chain_memory {
	__u64 round;
	__u32 used;
	struct cct_known_chain chains[1 << CCT_KNOWN_CHAIN_BITS];
	__u64 words[CCT_CHAIN_MEMORY_WORDS];
};

/*
 * Returns the chain from the frame of @cursor to the root, or NULL if it must be
 * walked. It lasts until the next call.
 */
struct cct_known_chain *cct_recall(struct cct_chain_memory *memory, struct cct_rule_cache *cache,
				   __u64 tag, const struct cct_cursor *cursor);

/* Two sequences of words have the same digest about once in 2^64. */
static inline __u64 cct_digest_word(__u64 digest, __u64 word)
{
	const __uint128_t product =
		(__uint128_t)((digest + 0x9e3779b97f4a7c15ULL) ^ word) * 0xd1342543de82ef95ULL;

	return (__u64)product ^ (__u64)(product >> 64);
}

static inline __u64 cct_digest(__u64 digest, const __u64 *words, __u32 count)
{
	while (count--)
		digest = cct_digest_word(digest, *words++);
	return digest;
}

static inline const __u64 *cct_known_frames(const struct cct_chain_memory *memory,
					    const struct cct_known_chain *chain)
{
	return &memory->words[chain->start + 2 * chain->nr_loads];
}

#ifdef __cplusplus
}
#endif

#endif /* CCTRACE_UNWIND_RECALL_H */
