// SPDX-License-Identifier: GPL-2.0-only
/* Copies of stacks, which let a thread go on while its walk waits for a piece. */
#include <linux/sched/signal.h>

#include "stack/interpreter.h"
#include "stack/pages.h"
#include "stack/probes.h"

#define MAX_COPY	SZ_512K

static struct cct_quota *quota_of(struct cct_walker *walker)
{
	return &walker->core->held[CCTRACE_HELD_STACKS];
}

/* The first thread starts at start_stack, and the others below their thread pointer. */
static u64 top_in(struct vm_area_struct *vma, u64 sp)
{
	u64 start = vma->vm_mm->start_stack, thread = cct_thread_pointer(current);

	if (start >= sp && start < vma->vm_end)
		return start + sizeof(long);
	return thread > sp && thread <= vma->vm_end ? thread : 0;
}

u64 cct_stack_top(struct cct_walker *walker, u64 sp)
{
	struct cct_map *map = cct_map_get(walker->maps, current->mm);
	struct vm_area_struct *vma;
	u64 top;

	if (IS_ERR(map) || READ_ONCE(map->switches_stacks) || on_sig_stack(sp) ||
	    !cct_map_lock_mm(walker->maps, map))
		return 0;
	vma = vma_lookup(current->mm, sp);
	top = vma ? top_in(vma, sp) : 0;
	mmap_read_unlock(current->mm);
	return top && top - sp <= MAX_COPY ? top : 0;
}

static struct cct_stack_copy *alloc_copy(struct cct_walker *walker, size_t room,
					 const struct cct_interpreted *interpreted)
{
	const size_t bytes = sizeof(struct cct_stack_copy) + ALIGN(room, sizeof(u64)) +
			     interpreted->nr_words * sizeof(u64);
	struct cct_stack_copy *copy = cct_quota_alloc(quota_of(walker), bytes);

	if (IS_ERR(copy))
		return NULL;
	copy->bytes = bytes;
	cct_copy_interpreted(copy, room, interpreted);
	return copy;
}

static struct cct_stack_copy *alloc_own_copy(struct cct_walker *walker, struct cct_map *map,
					     size_t room)
{
	struct cct_interpreted interpreted = cct_nothing_interpreted;
	struct cct_stack_copy *copy;
	u64 frame, address;

	if (!cct_find_interpreter(walker, map, &frame, &address))
		cct_interpret_sleepable(walker, map, current, frame, address, &interpreted);
	copy = alloc_copy(walker, room, &interpreted);
	kvfree(interpreted.words);
	return copy;
}

bool cct_copy_is_premature(struct cct_walker *walker)
{
	struct cct_map *map = cct_map_get(walker->maps, current->mm);
	u64 frame, address;

	return !IS_ERR(map) && cct_find_interpreter(walker, map, &frame, &address) == -EAGAIN;
}

static void read_pages(struct cct_stack_copy *copy, struct cct_stack *window, u64 sp, u64 top)
{
	u64 at, length;

	/* Rules can point below sp; but there may be no page there. */
	copy->start = window->slide(window, sp - CCT_RED_ZONE) ? sp - CCT_RED_ZONE : sp;
	for (at = copy->start; at < top && window->slide(window, at); at += length) {
		length = min(top, window->start + window->size) - at;
		memcpy(copy->data + copy->size, (void *)window->data + (at - window->start), length);
		copy->size += length;
	}
}

struct cct_stack_copy *cct_copy_stack(struct cct_walker *walker, const struct cct_user_regs *regs,
				      u64 top)
{
	struct cct_map *map = cct_map_get(walker->maps, current->mm);
	u64 sp = regs->reg[CCT_SP];
	struct cct_paged_stack stack;
	struct cct_stack_copy *copy;

	copy = IS_ERR(map) ? NULL : alloc_own_copy(walker, map, top - sp + CCT_RED_ZONE);
	if (!copy)
		return NULL;

	/* The lock keeps the ranges from being replaced. */
	mutex_lock(&map->lock);
	cct_view_copy(&copy->view, &map->view, rcu_dereference_protected(map->view.ranges, true));
	mutex_unlock(&map->lock);

	cct_paged_stack_open(&stack, walker->maps, map);
	read_pages(copy, &stack.window, sp, top);
	cct_paged_stack_close(&stack);
	cct_save_probed_returns(&copy->probed);

	copy->code_start = round_down(regs->reg[CCT_IP], sizeof(u64));
	cct_read_own_memory(copy->code, copy->code_start, sizeof(copy->code));
	return copy;
}

/* Moves a handler's copy into memory of its own size. */
struct cct_stack_copy *cct_keep_copy(struct cct_walker *walker, struct cct_stack_copy *from)
{
	struct cct_stack_copy *copy = alloc_copy(walker, from->size, &from->interpreted);

	if (!copy)
		return NULL;
	swap(copy->view, from->view);
	copy->probed = from->probed;
	copy->start = from->start;
	copy->size = from->size;
	memcpy(copy->data, from->data, from->size);
	return copy;
}

void cct_free_copy(struct cct_walker *walker, struct cct_stack_copy *copy)
{
	cct_view_drop(&copy->view);
	cct_quota_return(quota_of(walker), copy->bytes);
	kvfree(copy);
}
