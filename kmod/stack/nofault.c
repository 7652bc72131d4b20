// SPDX-License-Identifier: GPL-2.0-only
/* Reading the user stack from a handler: with page faults off, and taking no lock. */
#include <linux/uaccess.h>

#include "stack/interpreter.h"
#include "stack/probes.h"

struct nofault_code {
	struct cct_code code;
	struct cct_walker *walker;
	const struct cct_map *map;
	const struct cct_ranges *ranges;
	struct cct_stack *memory;
};

static void find_code(struct cct_code *code, u64 address, struct cct_place *place)
{
	struct nofault_code *self = container_of(code, struct nofault_code, code);
	struct cct_file *file = cct_locate(self->walker, &self->map->view, self->ranges, address,
					   place);

	if (cct_needs_piece(self->walker, place)) {
		cct_piece_find(self->walker->tables, file, place);
		cct_note_interpreter(file, place);
	} else if (place->kind == CCT_CODE_JIT && cct_map_doubts(self->map, address)) {
		place->kind = CCT_CODE_UNMAPPED;
	}
}

static const struct cct_interpreted *interpret(struct cct_code *code, u64 frame, u64 address)
{
	struct nofault_code *self = container_of(code, struct nofault_code, code);

	return cct_interpret_nofault(self->walker, self->memory, frame, address);
}

static u64 unprobe(struct cct_code *code, u64 sp)
{
	return cct_probed_return(current, sp);
}

/*
 * In the middle of a context switch or of text_poke(), the CPU does not see
 * current's memory. Only cct_read_own_memory() can tell; but with interrupts
 * off, one answer holds for the whole walk. The page at sp can be absent though
 * no frame needs it: a function does not have to touch all of its room.
 */
static bool can_read_stack(const struct cct_user_regs *regs)
{
	u8 byte;

	return cct_read_own_memory(&byte, regs->reg[CCT_SP], sizeof(byte)) ||
	       cct_read_own_memory(&byte, regs->reg[CCT_IP], sizeof(byte));
}

static __always_inline void walk(struct cct_walker *walker, const struct cct_map *map,
				 struct cct_rule_cache *rules, struct cct_chain_memory *chains,
				 const struct cct_user_regs *regs, bool from_user,
				 struct cct_user_chain *chain)
{
	const struct cct_ranges *ranges = rcu_dereference_sched(map->view.ranges);
	/* All of user space; or nothing, which still names the first frame. */
	struct cct_stack stack = { .size = from_user || can_read_stack(regs) ? CCT_USER_END : 0 };
	struct nofault_code code = {
		{ cct_view_tag(walker->maps, ranges), find_code, unprobe, interpret },
		walker, map, ranges, &stack
	};

	cct_assert_guarded();
	pagefault_disable();
	cct_run_walker(walker->core, &stack, &code.code, rules, chains, regs, CCT_HANDLER_FRAMES,
		       chain);
	pagefault_enable();
}

void cct_walk_nofault(struct cct_walker *walker, const struct cct_map *map,
		      const struct cct_user_regs *regs, bool from_user, struct cct_user_chain *chain)
{
	struct cct_walk_caches *caches = __this_cpu_read(*walker->caches);

	walk(walker, map, caches ? &caches->rules : NULL, caches ? &caches->chains : NULL, regs,
	     from_user, chain);
}

void cct_walk_afresh(struct cct_walker *walker, const struct cct_map *map,
		     const struct cct_user_regs *regs, bool from_user, struct cct_user_chain *chain)
{
	walk(walker, map, NULL, NULL, regs, from_user, chain);
}

/* Copies up to the first page that is absent. */
bool cct_copy_stack_nofault(struct cct_stack_copy *copy, const struct cct_map *map,
			    const struct cct_user_regs *regs,
			    const struct cct_interpreted *interpreted)
{
	u64 sp = regs->reg[CCT_SP];

	/* Another thread may just have replaced the ranges, and dropped them. */
	if (!cct_view_copy(&copy->view, &map->view, rcu_dereference_sched(map->view.ranges)))
		return false;

	/* Rules can point below sp; but the page there may never have been touched. */
	copy->start = sp - CCT_RED_ZONE;
	if (!cct_read_own_memory(copy->data, copy->start, CCT_RED_ZONE))
		copy->start = sp;
	copy->size = sp - copy->start;

	while (copy->size < CCT_SHORT_COPY) {
		u64 from = copy->start + copy->size;
		size_t length = min_t(size_t, PAGE_SIZE - offset_in_page(from),
				      CCT_SHORT_COPY - copy->size);

		if (!cct_read_own_memory(copy->data + copy->size, from, length))
			break;
		copy->size += length;
	}
	cct_save_probed_returns(&copy->probed);
	cct_copy_interpreted(copy, CCT_SHORT_COPY, interpreted);
	return true;
}
