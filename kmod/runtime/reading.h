/* SPDX-License-Identifier: GPL-2.0-only */
/* What one reading of an interpreter's frames is given, and what it gives. */
#ifndef CCTRACE_RUNTIME_READING_H
#define CCTRACE_RUNTIME_READING_H

#include "unwind/weave.h"

/* Room for a record about one code object. */
struct cct_code_buffer {
	struct cctrace_code_record head;
	__u64 body[(2 * CCTRACE_LIMIT_CODE_NAME + CCTRACE_LIMIT_LINE_TABLE) / sizeof(__u64)];
};

/**
 * struct cct_runtime_walk - one reading
 * @runtime: a valid description
 * @base: the address of offset 0 of the interpreter's file
 * @memory: the task's
 * @thread: its thread pointer
 * @space: names its address space
 * @find: gives the first frame of the code that was announced with @sighting, or 0
 * @announce: sends @buffer, of which the body has @size bytes; or returns false
 * @buffer: for this walk's use alone
 * @steps: how many threads and frames it may still visit
 * @bytes: how much it may still announce
 * @room: the size of @out->words
 * @may_cut: that is more than a chain holds, so the frames beyond do not matter
 * @out: the result
 * @direct: set by the reading if @memory is all of user space, at its own addresses
 *
 * Past a limit the ending is DEPTH_LIMIT, at an absent page UNREADABLE_PAGE, and
 * for anything that makes no sense INTERPRETER.
 */
struct cct_runtime_walk {
	const struct cctrace_runtime *runtime;
	__u64 base;
	struct cct_stack *memory;
	__u64 thread;
	__u64 space;
	__u64 (*find)(struct cct_runtime_walk *walk, __u64 sighting);
	bool (*announce)(struct cct_runtime_walk *walk, __u64 sighting, __u32 size);
	struct cct_code_buffer *buffer;
	__s32 steps;
	__s32 bytes;
	__u32 room;
	bool may_cut;
	struct cct_interpreted *out;
	bool direct;
};

#endif /* CCTRACE_RUNTIME_READING_H */
