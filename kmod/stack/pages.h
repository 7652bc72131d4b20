/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading a user stack from process context, one pinned page at a time. Unlike
 * copy_from_user(), that works for another task, never grows a stack, and never
 * waits on userfaultfd or a file system, which the walked thread may be serving.
 */
#ifndef CCTRACE_STACK_PAGES_H
#define CCTRACE_STACK_PAGES_H

#include "code/map.h"

/*
 * @no_memory_there says that some address was not in readable memory at all. @own_file
 * may name a file that the task runs from, whose pages are mapped if they are cached.
 */
struct cct_paged_stack {
	struct cct_stack window;
	struct cct_maps *maps;
	struct cct_map *map;
	struct page *page;
	const struct inode *own_file;
	bool no_memory_there;
};

void cct_paged_stack_open(struct cct_paged_stack *stack, struct cct_maps *maps,
			  struct cct_map *map);
void cct_paged_stack_close(struct cct_paged_stack *stack);

#endif /* CCTRACE_STACK_PAGES_H */
