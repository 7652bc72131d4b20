/* SPDX-License-Identifier: GPL-2.0-only */
/* The two ways to walk a task's user stack: in a handler, and where it may sleep. */
#ifndef CCTRACE_STACK_WALKER_H
#define CCTRACE_STACK_WALKER_H

#include <linux/sizes.h>

#include "code/tables.h"
#include "code/update.h"
#include "ring/ring.h"
#include "stack/probes.h"

/* A handler takes no more, which bounds its time. Deeper stacks are deferred. */
#define CCT_HANDLER_FRAMES	1024
/* How much is copied of a stack that is about to go, or whose top is not known. */
#define CCT_SHORT_COPY		SZ_64K

/* What walks have learnt, for the holder of one CPU's guard. */
struct cct_walk_caches {
	struct cct_rule_cache rules;
	struct cct_chain_memory chains;
};

/* @caches are one of those for each CPU. @interpreting is made for the first interpreter. */
struct cct_walker {
	struct cct_core *core;
	struct cct_ring __percpu *rings;
	struct cct_maps *maps;
	struct cct_tables *tables;
	void * __percpu *caches;
	void * __percpu *interpreting;
};

/* For an interpreter whose frames were not read. */
extern const struct cct_interpreted cct_nothing_interpreted;

static inline int cct_walker_alloc(struct cct_walker *walker)
{
	walker->caches = cct_cpu_buffers_alloc(sizeof(struct cct_walk_caches));
	return walker->caches ? 0 : -ENOMEM;
}

/* Under the guard. */
static inline unsigned int cct_slot_of(struct cct_walker *walker, const struct cct_known_chain *chain)
{
	const struct cct_walk_caches *caches = __this_cpu_read(*walker->caches);

	return chain - caches->chains.chains;
}

static inline void cct_walker_free(struct cct_walker *walker)
{
	cct_cpu_buffers_free(walker->caches);
	cct_cpu_buffers_free(walker->interpreting);
}

/**
 * struct cct_user_chain - a result, or as much of one as there is
 * @frames: room for the session's max_stack
 * @nr_frames: how many were found
 * @ending: why there are no more
 * @known: as in struct cct_user_walk
 * @unmapped: the last caller was at an address that the map lacks
 * @interpreted: after a handler's walk, as in struct cct_user_walk
 */
struct cct_user_chain {
	u64 *frames;
	u32 nr_frames;
	enum cctrace_ending ending;
	struct cct_known_chain *known;
	bool unmapped;
	const struct cct_interpreted *interpreted;
};

/**
 * struct cct_stack_copy - the innermost part of a stack
 * @view: the code that it returns to
 * @code_start: the address of @code
 * @code: the words from the one that holds the next instruction; zeroes if they were not read
 * @interpreted: the frames on the heap, which a copy of the stack would not keep
 * @probed: likewise the return addresses that uretprobes have replaced
 * @start: the address of @data
 * @size: its length
 * @bytes: what was allocated; 0 in a handler's copy
 * @data: the stack, and beyond its room the words of @interpreted
 */
struct cct_stack_copy {
	struct cct_view view;
	u64 code_start;
	u64 code[CCT_STUB_WORDS + 1];
	struct cct_interpreted interpreted;
	struct cct_probed_returns probed;
	u64 start;
	size_t size;
	size_t bytes;
	u8 data[];
};

/*
 * Under the guard, for current, without a fault or a lock. @map has had an update.
 * @from_user says that the event is straight from user mode.
 */
void cct_walk_nofault(struct cct_walker *walker, const struct cct_map *map,
		      const struct cct_user_regs *regs, bool from_user, struct cct_user_chain *chain);
/* Likewise, but it trusts nothing that earlier walks have learnt. */
void cct_walk_afresh(struct cct_walker *walker, const struct cct_map *map,
		     const struct cct_user_regs *regs, bool from_user, struct cct_user_chain *chain);
/* Likewise. @copy has room for CCT_SHORT_COPY, and the words of a handler's @interpreted. */
bool cct_copy_stack_nofault(struct cct_stack_copy *copy, const struct cct_map *map,
			    const struct cct_user_regs *regs,
			    const struct cct_interpreted *interpreted);

/* @from may be NULL. */
static inline void cct_copy_interpreted(struct cct_stack_copy *copy, size_t room,
					const struct cct_interpreted *from)
{
	from = from ?: &cct_nothing_interpreted;
	copy->interpreted = *from;
	copy->interpreted.words = (u64 *)(copy->data + ALIGN(room, sizeof(u64)));
	if (from->nr_words)
		memcpy(copy->interpreted.words, from->words, from->nr_words * sizeof(u64));
	/* These two would be taken for the fault of the copy. */
	if (from->ending == CCTRACE_ENDING_UNREADABLE_PAGE || from->ending == CCTRACE_ENDING_DEPTH_LIMIT)
		copy->interpreted.ending = CCTRACE_ENDING_INTERPRETER;
}

/**
 * struct cct_sleepable_walk - a walk that may fault and sleep
 * @walker: the session's
 * @regs: the registers of the sample
 * @copy: the stack and the code to use; if NULL, those of @mm
 * @task: whose stack it is
 * @mm: its address space, kept in use by the caller
 * @deep: it is worth a rule cache of its own
 * @wait_ns: how long it may wait for pieces; what it waits is taken off
 * @missing: after TABLE_LATE, a frame in the piece that was not there
 */
struct cct_sleepable_walk {
	struct cct_walker *walker;
	const struct cct_user_regs *regs;
	const struct cct_stack_copy *copy;
	struct task_struct *task;
	struct mm_struct *mm;
	bool deep;
	u64 wait_ns;
	u64 missing;
};

void cct_walk_sleepable(struct cct_sleepable_walk *walk, struct cct_user_chain *chain);

/*
 * For current. Returns where its stack ends, if all of it is worth copying and
 * its chain will stay on it; or 0.
 */
u64 cct_stack_top(struct cct_walker *walker, u64 sp);
/* For current: it may be running an interpreter, whose frames cannot be read yet. */
bool cct_copy_is_premature(struct cct_walker *walker);
/* Copies up to @top, or to the first page that cannot be read. Returns NULL without memory. */
struct cct_stack_copy *cct_copy_stack(struct cct_walker *walker, const struct cct_user_regs *regs,
				      u64 top);
struct cct_stack_copy *cct_keep_copy(struct cct_walker *walker, struct cct_stack_copy *from);
void cct_free_copy(struct cct_walker *walker, struct cct_stack_copy *copy);

/* Returns the file at @address, or NULL with @place saying why. Under RCU. */
static inline struct cct_file *cct_locate(struct cct_walker *walker, const struct cct_view *view,
					  const struct cct_ranges *ranges, u64 address,
					  struct cct_place *place)
{
	struct cct_file *file;

	cct_view_locate(view, ranges, address, place);
	if (place->kind != CCT_CODE_TABLE && place->kind != CCT_CODE_JIT)
		return NULL;
	file = cct_file_by_id(walker->maps->files, CCTRACE_FRAME_FILE(place->frame));
	if (!file)
		place->kind = CCT_CODE_UNMAPPED;
	else if (!READ_ONCE(file->seen))
		WRITE_ONCE(file->seen, true);
	return file;
}

/* After the look for the piece, since a file is described before its first piece comes. */
static inline void cct_note_interpreter(const struct cct_file *file, struct cct_place *place)
{
	/* Pairs with the release in xa_insert(). */
	smp_rmb();
	if (unlikely(cct_runtime_of(file)))
		place->kind = CCT_CODE_INTERPRETER;
}

static inline bool cct_needs_piece(const struct cct_walker *walker, const struct cct_place *place)
{
	return place->kind == CCT_CODE_TABLE && !cct_has_flag(walker->core, CCTRACE_F_FRAME_POINTERS);
}

/* Runs the walker with the session's settings. */
static inline void cct_run_walker(const struct cct_core *core, struct cct_stack *stack,
				  struct cct_code *code, struct cct_rule_cache *cache,
				  struct cct_chain_memory *memory,
				  const struct cct_user_regs *regs, u32 max_frames,
				  struct cct_user_chain *chain)
{
	struct cct_user_walk walk = {
		.stack = stack,
		.code = code,
		.cache = cache,
		.memory = memory,
		.frame_pointers = cct_has_flag(core, CCTRACE_F_FRAME_POINTERS),
		.frames = chain->frames,
		.max_frames = min(core->config.max_stack, max_frames),
	};

	chain->ending = cct_walk_user(&walk, regs);
	if (chain->ending == CCTRACE_ENDING_NULL_RETURN && !cct_has_flag(core, CCTRACE_F_FILE_EVENTS))
		chain->ending = CCTRACE_ENDING_BAD_FRAME;
	chain->nr_frames = walk.nr_frames;
	chain->known = walk.known;
	chain->unmapped = walk.unmapped;
	chain->interpreted = walk.interpreted;
}

#endif /* CCTRACE_STACK_WALKER_H */
