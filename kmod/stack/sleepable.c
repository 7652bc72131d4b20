// SPDX-License-Identifier: GPL-2.0-only
/* Walking a user stack, or a copy of one, from process context. */
#include "stack/interpreter.h"
#include "stack/pages.h"
#include "stack/probes.h"

/* @file is held while the walker may use its piece. For a copy, @map is NULL. */
struct sleepable_code {
	struct cct_code code;
	struct cct_sleepable_walk *walk;
	const struct cct_view *view;
	struct cct_map *map;
	struct cct_file *file;
	u64 last_address;
	struct cct_interpreted interpreted;
};

static void find_code(struct cct_code *code, u64 address, struct cct_place *place)
{
	struct sleepable_code *self = container_of(code, struct sleepable_code, code);
	struct cct_sleepable_walk *walk = self->walk;
	struct cct_walker *walker = walk->walker;
	struct cct_file *file;

	rcu_read_lock();
	file = cct_locate(walker, self->view, rcu_dereference(self->view->ranges), address, place);
	if (file != self->file) {
		cct_file_put(self->file);
		self->file = cct_file_hold(file);
	}
	rcu_read_unlock();

	self->last_address = address;
	if (cct_needs_piece(walker, place)) {
		walk->wait_ns -= min(cct_piece_await(walker->tables, file, place, walk->wait_ns),
				     walk->wait_ns);
		walk->missing = place->frame;
		cct_note_interpreter(file, place);
	}
}

static const struct cct_interpreted *interpret(struct cct_code *code, u64 frame, u64 address)
{
	struct sleepable_code *self = container_of(code, struct sleepable_code, code);
	struct cct_sleepable_walk *walk = self->walk;

	if (walk->copy)
		return &walk->copy->interpreted;
	cct_interpret_sleepable(walk->walker, self->map, walk->task, frame, address,
				&self->interpreted);
	return &self->interpreted;
}

static u64 unprobe(struct cct_code *code, u64 sp)
{
	const struct cct_sleepable_walk *walk = container_of(code, struct sleepable_code, code)->walk;

	return walk->copy ? cct_saved_return(&walk->copy->probed, sp) :
			    cct_probed_return(walk->task, sp);
}

/* Returns the last code address that the walk asked about. */
static u64 run(struct cct_sleepable_walk *walk, struct cct_map *map, struct cct_stack *stack,
	       struct cct_user_chain *chain)
{
	struct sleepable_code code = {
		{ 1, find_code, unprobe, interpret }, walk, map ? &map->view : &walk->copy->view, map
	};
	struct cct_rule_cache *cache = NULL;

	if (walk->deep)
		cache = kvzalloc(sizeof(*cache), GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	cct_run_walker(walk->walker->core, stack, &code.code, cache, NULL, walk->regs, U32_MAX,
		       chain);
	chain->interpreted = NULL;
	kvfree(code.interpreted.words);
	kvfree(cache);
	cct_file_put(code.file);
	return code.last_address;
}

struct copied_memory {
	struct cct_stack window;
	const struct cct_stack_copy *copy;
};

static bool slide_over_copy(struct cct_stack *window, u64 address)
{
	const struct cct_stack_copy *copy = container_of(window, struct copied_memory, window)->copy;
	bool is_code = address - copy->code_start < sizeof(copy->code);

	window->start = is_code ? copy->code_start : copy->start;
	window->size = is_code ? sizeof(copy->code) : copy->size;
	window->data = is_code ? (unsigned long)copy->code : (unsigned long)copy->data;
	return true;
}

static void walk_copy(struct cct_sleepable_walk *walk, struct cct_user_chain *chain)
{
	struct copied_memory memory = { { .slide = slide_over_copy }, walk->copy };

	slide_over_copy(&memory.window, walk->copy->start);
	run(walk, NULL, &memory.window, chain);
}

static enum cctrace_ending ending_without_map(long err)
{
	switch (err) {
	case -ENOMEM:
		return CCTRACE_ENDING_NO_MEMORY;
	case -EBUSY:
		return CCTRACE_ENDING_TABLE_MEMORY;
	default:
		return CCTRACE_ENDING_STALE_MAP;
	}
}

/* Returns whether new ranges would take the walk further. */
static bool walk_memory(struct cct_sleepable_walk *walk, struct cct_map *map,
			struct cct_user_chain *chain)
{
	struct cct_maps *maps = walk->walker->maps;
	struct cct_paged_stack stack;
	u64 last_address;

	cct_paged_stack_open(&stack, maps, map);
	last_address = run(walk, map, &stack.window, chain);
	cct_paged_stack_close(&stack);

	if (chain->ending == CCTRACE_ENDING_UNREADABLE_PAGE && stack.no_memory_there)
		chain->ending = CCTRACE_ENDING_BAD_FRAME;
	return chain->unmapped && !cct_map_learn(maps, map, walk->task, last_address);
}

void cct_walk_sleepable(struct cct_sleepable_walk *walk, struct cct_user_chain *chain)
{
	struct cct_map *map;
	int err;

	might_sleep();
	if (walk->copy) {
		walk_copy(walk, chain);
		return;
	}

	map = cct_map_get(walk->walker->maps, walk->mm);
	err = PTR_ERR_OR_ZERO(map) ?: cct_map_update(walk->walker->maps, map, walk->task);
	if (err) {
		chain->nr_frames = 0;
		chain->ending = ending_without_map(err);
	} else if (walk_memory(walk, map, chain)) {
		walk_memory(walk, map, chain);
	}
}
