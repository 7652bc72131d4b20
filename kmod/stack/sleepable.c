// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a user stack from process context, one pinned page at a time. Unlike
 * copy_from_user(), that works for another task, never grows a stack, and never
 * waits on userfaultfd or a file system, which the walked thread may be serving.
 */
#include <linux/magic.h>
#include <linux/oom.h>
#include <linux/userfaultfd_k.h>

#include "compat/mm.h"
#include "stack/walker.h"

struct paged_stack {
	struct cct_stack window;
	struct mm_struct *mm;
	struct page *page;
	bool no_memory_there;
};

struct sleepable_code {
	struct cct_code code;
	struct cct_sleepable_walk *walk;
	const struct cct_map *map;
	u64 last_address;
};

static unsigned int fault_flags(struct vm_area_struct *vma)
{
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;
	/* The node of a block device is on a tmpfs too. */
	bool in_memory = vma_is_anonymous(vma) ||
			 (inode && S_ISREG(inode->i_mode) && inode->i_sb->s_magic == TMPFS_MAGIC);

	/* Taking a NUMA hinting fault lets the next walk succeed in a handler. */
	return in_memory && !userfaultfd_armed(vma) ? FOLL_HONOR_NUMA_FAULT : FOLL_NOFAULT;
}

static struct page *get_stack_page(struct paged_stack *stack, unsigned long address)
{
	struct mm_struct *mm = stack->mm;
	struct vm_area_struct *vma;
	struct page *page;
	long got = 0;

	/* This also works for a dying task, which the slow path refuses. */
	if (mm == current->mm && get_user_pages_fast_only(address, 1, 0, &page) == 1)
		return page;

	if (!cct_lock_mm(mm))
		return NULL;
	vma = vma_lookup(mm, address);
	if (!vma || !(vma->vm_flags & VM_READ) || vma->vm_flags & (VM_IO | VM_PFNMAP))
		stack->no_memory_there = true;
	else if (!check_stable_address_space(mm))
		got = cct_get_remote_page(mm, address, fault_flags(vma), &page);
	mmap_read_unlock(mm);
	return got == 1 ? page : NULL;
}

static void drop_page(struct paged_stack *stack)
{
	if (stack->page)
		put_page(stack->page);
	stack->page = NULL;
	stack->window.size = 0;
}

static bool slide(struct cct_stack *window, u64 address)
{
	struct paged_stack *stack = container_of(window, struct paged_stack, window);

	drop_page(stack);
	cond_resched();
	stack->page = get_stack_page(stack, address & PAGE_MASK);
	if (!stack->page)
		return false;

	window->start = address & PAGE_MASK;
	window->size = PAGE_SIZE;
	window->data = (unsigned long)page_address(stack->page);
	return true;
}

static void find_code(struct cct_code *code, u64 address, struct cct_place *place)
{
	struct sleepable_code *self = container_of(code, struct sleepable_code, code);
	struct cct_file *file = cct_map_locate(self->map, address, place);
	struct cct_sleepable_walk *walk = self->walk;

	self->last_address = address;
	if (!file || cct_has_flag(walk->walker->core, CCTRACE_F_FRAME_POINTERS))
		return;
	if (walk->may_wait)
		cct_piece_await(walk->walker->tables, file, place, &walk->budget);
	else
		cct_piece_find(walk->walker->tables, file, place);
}

/* Returns the last code address that the walk asked about. */
static u64 run(struct cct_sleepable_walk *walk, const struct cct_map *map,
	       struct cct_stack *stack, struct cct_user_chain *chain)
{
	struct sleepable_code code = { { map->tag, find_code }, walk, map };

	cct_run_walker(walk->walker->core, stack, &code.code, NULL, walk->regs, chain);
	return code.last_address;
}

static void walk_copy(struct cct_sleepable_walk *walk, struct cct_user_chain *chain)
{
	const struct cct_stack_copy *copy = walk->copy;
	struct cct_stack stack = {
		.start = copy->start,
		.size = copy->size,
		.data = (unsigned long)copy->data,
	};

	run(walk, copy->map, &stack, chain);
	if (chain->ending == CCTRACE_ENDING_UNREADABLE_PAGE)
		chain->ending = CCTRACE_ENDING_EXITED;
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

/* Returns whether a new map would take the walk further. */
static bool walk_memory(struct cct_sleepable_walk *walk, struct cct_user_chain *chain)
{
	struct paged_stack stack = { .window.slide = slide, .mm = walk->mm };
	struct cct_map *map = cct_map_get(walk->walker->maps, walk->task, walk->mm);
	u64 last_address;

	if (IS_ERR(map)) {
		chain->nr_frames = 0;
		chain->ending = ending_without_map(PTR_ERR(map));
		return false;
	}

	last_address = run(walk, map, &stack.window, chain);
	drop_page(&stack);
	cct_map_put(map);

	if (chain->ending == CCTRACE_ENDING_UNREADABLE_PAGE && stack.no_memory_there)
		chain->ending = CCTRACE_ENDING_BAD_FRAME;
	return chain->unmapped &&
	       cct_map_note_miss(walk->walker->maps, walk->mm, last_address);
}

void cct_walk_sleepable(struct cct_sleepable_walk *walk, struct cct_user_chain *chain)
{
	might_sleep();
	if (walk->copy)
		walk_copy(walk, chain);
	else if (walk_memory(walk, chain))
		walk_memory(walk, chain);
}
