// SPDX-License-Identifier: GPL-2.0-only
#include <linux/magic.h>
#include <linux/oom.h>
#include <linux/userfaultfd_k.h>

#include "compat/mm.h"
#include "stack/pages.h"

static unsigned int fault_flags(struct vm_area_struct *vma, const struct inode *own_file)
{
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;
	/* The node of a block device is on a tmpfs too. */
	bool in_memory = vma_is_anonymous(vma) ||
			 (inode && S_ISREG(inode->i_mode) && inode->i_sb->s_magic == TMPFS_MAGIC);

	if (userfaultfd_armed(vma))
		return FOLL_NOFAULT;
	/* Taking a NUMA hinting fault lets the next walk succeed in a handler. */
	if (in_memory)
		return FOLL_HONOR_NUMA_FAULT;
	return inode && inode == own_file ? FOLL_HONOR_NUMA_FAULT | FOLL_NOWAIT : FOLL_NOFAULT;
}

static struct page *get_stack_page(struct cct_paged_stack *stack, unsigned long address)
{
	struct mm_struct *mm = stack->map->mm;
	struct vm_area_struct *vma;
	struct page *page;
	long got = 0;

	/* This also works for a dying task, which the slow path refuses. */
	if (mm == current->mm && get_user_pages_fast_only(address, 1, 0, &page) == 1)
		return page;

	if (!cct_map_lock_mm(stack->maps, stack->map))
		return NULL;
	vma = vma_lookup(mm, address);
	if (!vma || !(vma->vm_flags & VM_READ) || vma->vm_flags & (VM_IO | VM_PFNMAP))
		stack->no_memory_there = true;
	else if (!check_stable_address_space(mm))
		got = cct_get_remote_page(mm, address, fault_flags(vma, stack->own_file), &page);
	mmap_read_unlock(mm);
	return got == 1 ? page : NULL;
}

void cct_paged_stack_close(struct cct_paged_stack *stack)
{
	if (stack->page)
		put_page(stack->page);
	stack->page = NULL;
	stack->window.size = 0;
}

static bool slide(struct cct_stack *window, u64 address)
{
	struct cct_paged_stack *stack = container_of(window, struct cct_paged_stack, window);

	cct_paged_stack_close(stack);
	cond_resched();
	stack->page = get_stack_page(stack, address & PAGE_MASK);
	if (!stack->page)
		return false;

	window->start = address & PAGE_MASK;
	window->size = PAGE_SIZE;
	window->data = (unsigned long)page_address(stack->page);
	return true;
}

void cct_paged_stack_open(struct cct_paged_stack *stack, struct cct_maps *maps,
			  struct cct_map *map)
{
	*stack = (struct cct_paged_stack) { .window.slide = slide, .maps = maps, .map = map };
}
