// SPDX-License-Identifier: GPL-2.0-only
/* Reading the user stack from a handler: with page faults off, and taking no lock. */
#include <linux/uaccess.h>

#include "sample/user_chain.h"

/* Unwind rules can point at a register that has already been popped. */
#define RED_ZONE	128

struct spot_code {
	struct cct_code code;
	struct cct_session *session;
	const struct cct_map *map;
};

static void find_code(struct cct_code *code, u64 address, struct cct_place *place)
{
	struct spot_code *spot = container_of(code, struct spot_code, code);
	struct cct_file *file = cct_map_locate(spot->map, address, place);

	if (file && !cct_has_flag(spot->session, CCTRACE_F_FRAME_POINTERS))
		cct_piece_find(spot->session, file, place);
}

/*
 * In the middle of a context switch or of text_poke(), the CPU does not see
 * current's memory. Only copy_from_user_nmi() can tell; but with interrupts
 * off, one answer holds for the whole walk.
 */
static bool can_read_stack(const struct cct_user_regs *regs)
{
	u8 byte;

	return !copy_from_user_nmi(&byte, u64_to_user_ptr(regs->reg[CCT_SP]), sizeof(byte));
}

void cct_walk_on_spot(struct cct_cpu *cpu, const struct cct_map *map,
		      const struct cct_user_regs *regs, struct cct_user_chain *chain)
{
	struct spot_code spot = { { map->tag, find_code }, cpu->session, map };
	/* All of user space; or nothing, which still names the first frame. */
	struct cct_stack stack = { .size = can_read_stack(regs) ? CCT_USER_END : 0 };

	cct_assert_guarded();
	pagefault_disable();
	cct_run_walker(cpu->session, &stack, &spot.code, &cpu->scratch->rules, regs, chain);
	pagefault_enable();
}

/* Copies up to the first page that is absent. */
void cct_copy_stack(struct cct_stack_copy *copy, const struct cct_user_regs *regs)
{
	u64 sp = regs->reg[CCT_SP];

	/* The page below may never have been touched. */
	copy->start = sp - RED_ZONE;
	if (copy_from_user_nmi(copy->data, u64_to_user_ptr(copy->start), RED_ZONE))
		copy->start = sp;
	copy->size = sp - copy->start;

	while (copy->size < sizeof(copy->data)) {
		u64 from = copy->start + copy->size;
		size_t length = min_t(size_t, PAGE_SIZE - offset_in_page(from),
				      sizeof(copy->data) - copy->size);

		if (copy_from_user_nmi(copy->data + copy->size, u64_to_user_ptr(from), length))
			break;
		copy->size += length;
	}
}
