/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs the reader of an interpreter on a task's memory, and names its code to the client. */
#ifndef CCTRACE_STACK_INTERPRETER_H
#define CCTRACE_STACK_INTERPRETER_H

#include "stack/walker.h"

/* A handler reads no more frames and anchors. Deeper stacks are deferred. */
#define CCT_HANDLER_WORDS	512

int cct_add_runtime(struct cct_walker *walker, const struct cctrace_runtime __user *user);

/*
 * Both take a frame in the interpreter's file, and its address. The first is for
 * current, under the guard, for as long as which its result lasts.
 */
const struct cct_interpreted *cct_interpret_nofault(struct cct_walker *walker,
						    struct cct_stack *memory, u64 frame, u64 address);
/* The caller frees @out->words with kvfree(). */
void cct_interpret_sleepable(struct cct_walker *walker, struct cct_map *map, struct task_struct *task,
			     u64 frame, u64 address, struct cct_interpreted *out);

/*
 * For a walk that stopped before it could meet one: looks for an interpreter in all of
 * @map. Returns 0, -ENOENT, or -EAGAIN if the client has yet to look at a likely file.
 */
int cct_find_interpreter(struct cct_walker *walker, struct cct_map *map, u64 *frame, u64 *address);

#endif /* CCTRACE_STACK_INTERPRETER_H */
