// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel has no unwind tables, but what a function is about to do shows what it
 * has done. If it can reach a return or a prologue without loading its frame record,
 * it has none. If it can reach a call or that load, it has one. Every path must
 * agree, so the first that tells is enough.
 */
#include <linux/hash.h>
#include <linux/kprobes.h>

#include "frame_state.h"

#define MAX_INSTRUCTIONS	1024
#define MAX_BRANCHES		16

#define MOV_X9_LR		0xaa1e03e9

CCT_UNEXPORTED(get_kprobe);

/* Between two frame records of its own making, it keeps a caller in x9. */
static struct cct_function ftrace_entry __ro_after_init;

/* As it was before any kprobe. Zero is no instruction. */
static u32 instruction_at(unsigned long pc)
{
	const struct kprobe *probe;
	u32 insn;

	if (get_kernel_nofault(insn, (u32 *)pc))
		return 0;
	probe = aarch64_insn_is_brk(insn) ? static_call(cct_get_kprobe)((void *)pc) : NULL;
	return probe ? (__force u32)probe->opcode : insn;
}

/* ldr x30, or mov x30. */
static bool sets_link(u32 insn)
{
	const bool pops_shadow_stack = insn == 0xf85f8e5e;

	return ((insn & 0xfec0001f) == 0xf840001e && !pops_shadow_stack) ||
	       (insn & 0xffe0ffff) == 0xaa0003fe;
}

/* Of a conditional branch; or 0. */
static long branch_offset(u32 insn)
{
	if (aarch64_insn_is_bcond(insn) || aarch64_insn_is_cbz(insn) || aarch64_insn_is_cbnz(insn))
		return sign_extend64(insn >> 5, 18) * CCT_INSN_SIZE;
	if (aarch64_insn_is_tbz(insn) || aarch64_insn_is_tbnz(insn))
		return sign_extend64(insn >> 5, 13) * CCT_INSN_SIZE;
	return 0;
}

/*
 * @targets are the places that jumps and branches lead to; those before @next have been tried.
 * After @link_changed, a return says nothing of the link register as it is now.
 */
struct search {
	unsigned long targets[MAX_BRANCHES];
	unsigned int next, count;
	int budget;
	bool link_changed;
};

static void add_target(struct search *search, unsigned long pc)
{
	unsigned int i;

	for (i = 0; i < search->count; i++)
		if (search->targets[i] == pc)
			return;
	if (search->count < MAX_BRANCHES)
		search->targets[search->count++] = pc;
}

/* Reads straight on from @pc, as far as the next jump. */
static enum cct_frame_state follow(struct search *search, unsigned long pc)
{
	for (; search->budget-- > 0; pc += CCT_INSN_SIZE) {
		const u32 insn = instruction_at(pc);

		search->link_changed |= sets_link(insn);
		if (cct_insn_returns(insn) || cct_insn_jumps_on(insn) ||
		    cct_insn_stores_record(insn) || cct_insn_points_at_record(insn))
			return search->link_changed ? CCT_FRAME_UNKNOWN : CCT_FRAME_LINK;
		/* ftrace's call comes before the prologue, and puts the link register back. */
		if (cct_insn_calls(insn))
			return instruction_at(pc - CCT_INSN_SIZE) == MOV_X9_LR ? CCT_FRAME_LINK :
										 CCT_FRAME_RECORD;
		if (cct_insn_loads_record(insn))
			return CCT_FRAME_RECORD;
		if (cct_insn_is_dead_end(insn))
			break;
		if (cct_insn_jumps(insn)) {
			add_target(search, pc + cct_insn_jump_offset(insn));
			break;
		}
		if (branch_offset(insn))
			add_target(search, pc + branch_offset(insn));
	}
	return CCT_FRAME_UNKNOWN;
}

static enum cct_frame_state read_code(unsigned long pc)
{
	struct search search = { { pc }, 0, 1, MAX_INSTRUCTIONS };
	enum cct_frame_state state = CCT_FRAME_UNKNOWN;

	if (cct_function_holds(&ftrace_entry, pc))
		return CCT_FRAME_UNKNOWN;
	while (state == CCT_FRAME_UNKNOWN && search.next < search.count)
		state = follow(&search, search.targets[search.next++]);
	return state;
}

enum cct_frame_state cct_frame_state_at(struct cct_step_cache *cache, unsigned long pc)
{
	unsigned long *entry;

	if (!cache || !cct_in_kernel_image(pc))
		return read_code(pc);
	entry = &cache->entry[hash_32(pc, CCT_STEP_CACHE_BITS)];
	if (round_down(*entry, CCT_INSN_SIZE) != pc)
		*entry = pc | read_code(pc);
	return *entry % CCT_INSN_SIZE;
}

void __init cct_frame_state_init(void)
{
	/* Without it, the caller of a function is a guess wherever a kprobe is in the way. */
	cct_bind(get_kprobe, cct_find_symbol);
	ftrace_entry = cct_find_function("ftrace_caller");
}
