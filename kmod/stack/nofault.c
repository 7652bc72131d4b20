// SPDX-License-Identifier: GPL-2.0-only
/* Reading the user stack from a handler: with page faults off, and taking no lock. */
#include <linux/uaccess.h>

#include "stack/walker.h"

struct nofault_code {
	struct cct_code code;
	struct cct_walker *walker;
	const struct cct_map *map;
};

static void find_code(struct cct_code *code, u64 address, struct cct_place *place)
{
	struct nofault_code *self = container_of(code, struct nofault_code, code);
	struct cct_file *file = cct_map_locate(self->map, address, place);

	if (file && !cct_has_flag(self->walker->core, CCTRACE_F_FRAME_POINTERS))
		cct_piece_find(self->walker->tables, file, place);
}

/*
 * In the middle of a context switch or of text_poke(), the CPU does not see
 * current's memory. Only cct_read_own_memory() can tell; but with interrupts
 * off, one answer holds for the whole walk.
 */
static bool can_read_stack(const struct cct_user_regs *regs)
{
	u8 byte;

	return cct_read_own_memory(&byte, regs->reg[CCT_SP], sizeof(byte));
}

void cct_walk_nofault(struct cct_walker *walker, const struct cct_map *map,
		      const struct cct_user_regs *regs, struct cct_user_chain *chain)
{
	struct nofault_code code = { { map->tag, find_code }, walker, map };
	/* All of user space; or nothing, which still names the first frame. */
	struct cct_stack stack = { .size = can_read_stack(regs) ? CCT_USER_END : 0 };

	cct_assert_guarded();
	pagefault_disable();
	cct_run_walker(walker->core, &stack, &code.code, __this_cpu_read(*walker->rule_caches),
		       regs, chain);
	pagefault_enable();
}

/* Copies up to the first page that is absent. */
void cct_copy_stack(struct cct_stack_copy *copy, const struct cct_user_regs *regs)
{
	u64 sp = regs->reg[CCT_SP];

	/* Rules can point below sp; but the page there may never have been touched. */
	copy->start = sp - CCT_RED_ZONE;
	if (!cct_read_own_memory(copy->data, copy->start, CCT_RED_ZONE))
		copy->start = sp;
	copy->size = sp - copy->start;

	while (copy->size < sizeof(copy->data)) {
		u64 from = copy->start + copy->size;
		size_t length = min_t(size_t, PAGE_SIZE - offset_in_page(from),
				      sizeof(copy->data) - copy->size);

		if (!cct_read_own_memory(copy->data + copy->size, from, length))
			break;
		copy->size += length;
	}
}
