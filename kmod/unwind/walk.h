/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The user stack walker. It is freestanding: the module and the host tests
 * compile the same source, and give it memory and code through this interface.
 */
#ifndef CCTRACE_UNWIND_WALK_H
#define CCTRACE_UNWIND_WALK_H

#include "unwind/recall.h"
#include "unwind/weave.h"

#ifdef __cplusplus
extern "C" {
#endif

enum cct_code_kind {
	CCT_CODE_UNMAPPED,	/* not executable, as far as the map knows */
	CCT_CODE_TABLE,		/* a file or the vDSO */
	CCT_CODE_JIT,		/* no table: follow the frame pointer */
	CCT_CODE_PROBE,		/* the page of uprobes' trampolines */
	CCT_CODE_INTERPRETER,	/* in a place: like TABLE, for a file that runs bytecode */
};

/**
 * struct cct_place - what is known about one code address
 * @kind: what is mapped there
 * @frame: its file id and offset, as in a user frame
 * @piece: for a file, the validated piece that covers it, or NULL
 * @missing: the ending to give if @piece is NULL
 */
struct cct_place {
	enum cct_code_kind kind;
	__u64 frame;
	const struct cctrace_piece *piece;
	enum cctrace_ending missing;
};

/**
 * struct cct_code - the executable ranges of the walked task
 * @tag: non-zero, and the same only for maps whose ranges are the same
 * @find: describes an address; it sleeps only if the caller of the walk may
 * @unprobe: gives the return address that a return probe has replaced, for the frame
 *	that returns with this sp; or 0. It may be NULL.
 * @interpret: reads the frames of the interpreter that has @frame at @addr. They must
 *	last until the end of the walk.
 */
struct cct_code {
	__u64 tag;
	void (*find)(struct cct_code *code, __u64 addr, struct cct_place *place);
	__u64 (*unprobe)(struct cct_code *code, __u64 sp);
	const struct cct_interpreted *(*interpret)(struct cct_code *code, __u64 frame, __u64 addr);
};

/**
 * struct cct_user_walk - one walk
 * @stack: the task's memory
 * @code: its code
 * @cache: for this walk's use alone while it runs, or NULL
 * @memory: likewise; it needs @cache
 * @frame_pointers: use no tables
 * @frames: receives the chain, innermost first
 * @max_frames: the room in @frames, at least 1
 * @nr_frames: the length of the chain
 * @known: all frames but the first come from here, or it is NULL. If they have
 *	been sent, they are left out of @frames and @nr_frames.
 * @unmapped: the walk stopped at an address that @code does not know
 * @unread_code: it took generated code to have a frame, but could not read that code
 * @interpreted: what @code->interpret gave, or NULL if the walk met no interpreter
 */
struct cct_user_walk {
	struct cct_stack *stack;
	struct cct_code *code;
	struct cct_rule_cache *cache;
	struct cct_chain_memory *memory;
	bool frame_pointers;
	__u64 *frames;
	__u32 max_frames;
	__u32 nr_frames;
	struct cct_known_chain *known;
	bool unmapped;
	bool unread_code;
	const struct cct_interpreted *interpreted;
};

enum cctrace_ending cct_walk_user(struct cct_user_walk *walk,
				  const struct cct_user_regs *regs);

#ifdef __cplusplus
}
#endif

#endif /* CCTRACE_UNWIND_WALK_H */
