/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Puts an interpreter's frames among the native ones. Each call of its loop keeps
 * a record on the stack, the anchor, and runs some frames. They go just inside the
 * native frame that holds the anchor, whatever that frame's code is called.
 */
#ifndef CCTRACE_UNWIND_WEAVE_H
#define CCTRACE_UNWIND_WEAVE_H

#include "unwind/cursor.h"

/**
 * struct cct_interpreted - what one interpreter is running in one thread
 * @loop_start: the frame of the first byte of its loop
 * @loop_size: the length of that function, without parts that lie elsewhere
 * @ending: COMPLETE, or why there are no @words
 * @nr_words: the length of @words
 * @words: for each call of the loop, innermost first, its anchor and then its frames
 */
struct cct_interpreted {
	__u64 loop_start;
	__u32 loop_size;
	enum cctrace_ending ending;
	__u32 nr_words;
	__u64 *words;
};

/* @next is the anchor that is still to be met. If it is NULL, the chain stays native. */
struct cct_weave {
	const struct cct_interpreted *from;
	const __u64 *next;
};

static inline bool cct_is_interpreted(__u64 frame)
{
	return (frame & CCTRACE_FRAME_KIND) == CCTRACE_FRAME_INTERPRETED;
}

/* Above all addresses if there is none. */
static inline __u64 cct_next_anchor(const struct cct_weave *weave)
{
	return weave->next && weave->next != weave->from->words + weave->from->nr_words ?
	       *weave->next : ~0ULL;
}

/* Whether a frame in an interpreter's file is in this one, and not in its loop. */
static inline bool cct_is_outside_loop(const struct cct_interpreted *from, __u64 frame)
{
	return CCTRACE_FRAME_FILE(frame) == CCTRACE_FRAME_FILE(from->loop_start) &&
	       (frame & CCTRACE_FRAME_PAYLOAD) - from->loop_start >= from->loop_size;
}

/**
 * cct_weave_frame() - add the frames that the last native one is running
 * @weave: how far the walk has got
 * @frames: the chain
 * @nr_frames: its length
 * @max_frames: its room
 * @interprets: that frame is in an interpreter's file
 * @bottom: its stack pointer
 * @top: its caller's
 *
 * Return: CCT_GO_ON, DEPTH_LIMIT, or INTERPRETER if the two stacks disagree.
 */
static inline enum cctrace_ending cct_weave_frame(struct cct_weave *weave, __u64 *frames,
						  __u32 *nr_frames, __u32 max_frames,
						  bool interprets, __u64 bottom, __u64 top)
{
	const __u64 *end = weave->from->words + weave->from->nr_words;
	const __u64 anchor = cct_next_anchor(weave), native = frames[*nr_frames - 1];

	/* An interrupted loop may not have made its record yet, or have finished with it. */
	if (anchor < bottom || anchor >= top)
		return weave->next && interprets && !(native & CCTRACE_FRAME_EXACT) &&
		       !cct_is_outside_loop(weave->from, native) ? CCTRACE_ENDING_INTERPRETER :
								   CCT_GO_ON;
	if (!interprets)
		return CCTRACE_ENDING_INTERPRETER;

	for (weave->next++; weave->next != end && cct_is_interpreted(*weave->next); weave->next++) {
		frames[*nr_frames - 1] = *weave->next;
		if (*nr_frames == max_frames)
			return CCTRACE_ENDING_DEPTH_LIMIT;
		frames[(*nr_frames)++] = native;
	}
	return CCT_GO_ON;
}

#endif /* CCTRACE_UNWIND_WEAVE_H */
