/* SPDX-License-Identifier: GPL-2.0-only */
/* The two ways to walk a task's user stack: in a handler, and where it may sleep. */
#ifndef CCTRACE_STACK_WALKER_H
#define CCTRACE_STACK_WALKER_H

#include <linux/sizes.h>

#include "code/map.h"
#include "code/tables.h"

/* @rule_caches are struct cct_rule_cache, for the holder of each CPU's guard. */
struct cct_walker {
	struct cct_core *core;
	struct cct_maps *maps;
	struct cct_tables *tables;
	void * __percpu *rule_caches;
};

static inline int cct_walker_alloc(struct cct_walker *walker)
{
	walker->rule_caches = cct_cpu_buffers_alloc(sizeof(struct cct_rule_cache));
	return walker->rule_caches ? 0 : -ENOMEM;
}

static inline void cct_walker_free(struct cct_walker *walker)
{
	cct_cpu_buffers_free(walker->rule_caches);
}

/**
 * struct cct_user_chain - a result, or as much of one as there is
 * @frames: room for the session's max_stack
 * @nr_frames: how many were found
 * @ending: why there are no more
 * @unmapped: the last caller was at an address that the map lacks
 */
struct cct_user_chain {
	u64 *frames;
	u32 nr_frames;
	enum cctrace_ending ending;
	bool unmapped;
};

/* The innermost part of a stack that exec or exit is about to take away. */
struct cct_stack_copy {
	struct cct_map *map;
	u64 start;
	size_t size;
	u8 data[SZ_64K];
};

/* Under the guard, for current, without a fault or a lock. */
void cct_walk_nofault(struct cct_walker *walker, const struct cct_map *map,
		      const struct cct_user_regs *regs, struct cct_user_chain *chain);
void cct_copy_stack(struct cct_stack_copy *copy, const struct cct_user_regs *regs);

/**
 * struct cct_sleepable_walk - a walk that may fault and sleep
 * @walker: the session's
 * @regs: the registers of the sample
 * @copy: the stack and the map to use; if NULL, those of @mm
 * @task: whose stack it is
 * @mm: its address space, kept in use by the caller
 * @may_wait: for pieces
 * @budget: says afterwards how long it waited
 */
struct cct_sleepable_walk {
	struct cct_walker *walker;
	const struct cct_user_regs *regs;
	const struct cct_stack_copy *copy;
	struct task_struct *task;
	struct mm_struct *mm;
	bool may_wait;
	struct cct_wait_budget budget;
};

void cct_walk_sleepable(struct cct_sleepable_walk *walk, struct cct_user_chain *chain);

/* Runs the walker with the session's settings. */
static inline void cct_run_walker(const struct cct_core *core, struct cct_stack *stack,
				  struct cct_code *code, struct cct_rule_cache *cache,
				  const struct cct_user_regs *regs,
				  struct cct_user_chain *chain)
{
	struct cct_user_walk walk = {
		.stack = stack,
		.code = code,
		.cache = cache,
		.frame_pointers = cct_has_flag(core, CCTRACE_F_FRAME_POINTERS),
		.frames = chain->frames,
		.max_frames = core->config.max_stack,
	};

	chain->ending = cct_walk_user(&walk, regs);
	chain->nr_frames = walk.nr_frames;
	chain->unmapped = walk.unmapped;
}

#endif /* CCTRACE_STACK_WALKER_H */
