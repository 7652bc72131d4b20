// SPDX-License-Identifier: GPL-2.0-only
/* Applies one rule of any kind. The registers and the stack are untrusted. */
#include "unwind/cursor.h"

/* More changes of stack than any real chain has: the rules form a loop. */
#define MAX_DESCENTS		64

static bool in_window(const struct cct_stack *stack, __u64 addr)
{
	return stack->size >= sizeof(__u64) &&
	       addr - stack->start <= stack->size - sizeof(__u64);
}

enum cctrace_ending cct_read_word(struct cct_stack *stack, __u64 addr, __u64 *value)
{
	unsigned long from;
	__u64 word;

	if (!cct_is_user_address(addr))
		return CCTRACE_ENDING_BAD_FRAME;
	if (!in_window(stack, addr) &&
	    !(stack->slide && stack->slide(stack, addr) && in_window(stack, addr)))
		return CCTRACE_ENDING_UNREADABLE_PAGE;

	from = stack->data +
	       cct_clamp(addr - stack->start, stack->size - sizeof(__u64));
	cct_loads_begin();
	cct_load(word, from, fault);
	cct_loads_end();
	*value = word;
	return CCT_GO_ON;
fault:
	cct_loads_end();
	return CCTRACE_ENDING_UNREADABLE_PAGE;
}

/* Makes cursor->reg[@reg] the register's value. */
static enum cctrace_ending fetch(struct cct_cursor *cursor, unsigned int reg)
{
	if (cursor->lost & CCT_REG_BIT(reg)) {
		cursor->needed_lost_reg = true;
		return CCTRACE_ENDING_UNSUPPORTED_RULE;
	}
	if (!(cursor->in_memory & CCT_REG_BIT(reg)))
		return CCT_GO_ON;
	cursor->in_memory &= ~CCT_REG_BIT(reg);
	return cct_read_word(cursor->stack, cursor->reg[reg], &cursor->reg[reg]);
}

bool cct_cursor_fetch_link(struct cct_cursor *cursor)
{
	return fetch(cursor, CCT_LINK) == CCT_GO_ON;
}

static enum cctrace_ending frame_address(struct cct_cursor *cursor,
					 const struct cctrace_rule *rule,
					 __u64 *cfa)
{
	enum cctrace_ending ending = fetch(cursor, rule->cfa_reg);

	if (ending != CCT_GO_ON)
		return ending;
	*cfa = cursor->reg[rule->cfa_reg] + rule->cfa_offset;

	if (rule->cfa_scale) {
		ending = fetch(cursor, rule->cfa_index);
		if (ending != CCT_GO_ON)
			return ending;
		*cfa += cursor->reg[rule->cfa_index] * rule->cfa_scale;
	}
	if (rule->flags & CCTRACE_RULE_LOAD_CFA) {
		ending = cct_read_word(cursor->stack, *cfa, cfa);
		if (ending == CCT_GO_ON && rule->flags & CCTRACE_RULE_LOAD_AGAIN)
			ending = cct_read_word(cursor->stack, *cfa + rule->cfa_link * 8, cfa);
		*cfa += rule->cfa_addend;
	}
	return ending;
}

static __u64 lost_without_slot(const struct cctrace_rule *rule)
{
	__u64 lost = rule->lost * 0x10001U;
	unsigned int slot;

	for (slot = 0; slot < CCTRACE_NR_SLOTS; slot++)
		lost &= ~CCT_REG_BIT(cct_slot_reg(slot));
	return lost;
}

/* Every slot is worked out from the callee's registers before any changes. */
static enum cctrace_ending restore(struct cct_cursor *cursor,
				   const struct cctrace_rule *rule,
				   bool all_regs)
{
	unsigned int nr_slots = all_regs ? CCTRACE_NR_SLOTS : CCTRACE_SLOT_FP + 1;
	__u64 lost = all_regs ? lost_without_slot(rule) : ~CCT_FRAME_REGS;
	__u64 changed = 0, in_memory = 0;
	__u64 value[CCTRACE_NR_SLOTS];
	enum cctrace_ending ending;
	unsigned int slot;
	__u64 cfa;

	ending = frame_address(cursor, rule, &cfa);
	if (ending != CCT_GO_ON)
		return ending;

	for (slot = 0; slot < nr_slots; slot++) {
		const struct cctrace_saved *saved = &rule->saved[slot];
		__u64 bit = CCT_REG_BIT(cct_slot_reg(slot));
		bool from_reg = saved->how == CCTRACE_SAVED_AT_REG ||
				saved->how == CCTRACE_SAVED_IS_REG;

		if (saved->how == CCTRACE_SAVED_SAME)
			continue;
		if (saved->how == CCTRACE_SAVED_LOST ||
		    (from_reg && cursor->lost & CCT_REG_BIT(saved->reg))) {
			lost |= bit;
			continue;
		}
		ending = from_reg ? fetch(cursor, saved->reg) : CCT_GO_ON;
		if (ending != CCT_GO_ON)
			return ending;
		value[slot] = (from_reg ? cursor->reg[saved->reg] : cfa) +
			      saved->offset;
		changed |= bit;
		if (saved->how == CCTRACE_SAVED_AT_CFA ||
		    saved->how == CCTRACE_SAVED_AT_REG)
			in_memory |= bit;
	}

	/* A frame that returns to itself. */
	if (!((changed | lost) & CCT_REG_BIT(CCT_IP)))
		return CCTRACE_ENDING_BAD_FRAME;

	for (slot = 0; slot < nr_slots; slot++)
		if (changed & CCT_REG_BIT(cct_slot_reg(slot)))
			cursor->reg[cct_slot_reg(slot)] = value[slot];
	cursor->in_memory = (cursor->in_memory & ~changed) | in_memory;
	cursor->lost = (cursor->lost & ~changed) | lost;
	return CCT_GO_ON;
}

static void restore_from_signal(struct cct_cursor *cursor)
{
	__u64 sp = cursor->reg[CCT_SP];
	unsigned int reg;

	for (reg = 0; reg < CCT_NR_REGS; reg++)
		cursor->reg[reg] = sp + cct_signal_frame_offset(reg);
	cursor->in_memory = ~0ULL;
	cursor->lost = 0;
}

static enum cctrace_ending restore_from_fp(struct cct_cursor *cursor,
					   bool new_stack)
{
	enum cctrace_ending ending = fetch(cursor, CCT_FP);
	__u64 fp = cursor->reg[CCT_FP];

	if (ending != CCT_GO_ON)
		return ending;
	if (!fp)
		return CCTRACE_ENDING_NO_UNWIND_DATA;
	if (fp % sizeof(__u64) || (fp < cursor->reg[CCT_SP] && !new_stack))
		return CCTRACE_ENDING_BAD_FRAME;

	cursor->reg[CCT_IP] = fp + sizeof(__u64);
	cursor->reg[CCT_SP] = fp + 2 * sizeof(__u64);
	cursor->in_memory = CCT_REG_BIT(CCT_IP) | CCT_REG_BIT(CCT_FP);
	cursor->lost = ~CCT_FRAME_REGS;
	cursor->sp_is_low = CCT_HAS_LINK;
	return CCT_GO_ON;
}

void cct_cursor_settle_sp(struct cct_cursor *cursor, const struct cctrace_rule *rule)
{
	const struct cctrace_saved *fp = &rule->saved[CCTRACE_SLOT_FP];
	const bool has_record = rule->kind == CCTRACE_RULE_PLAIN && rule->cfa_reg == CCT_SP &&
				fp->offset + 8 == rule->saved[CCTRACE_SLOT_IP].offset;
	struct cct_cursor trial = *cursor;
	__u64 sp;

	cursor->sp_is_low = false;
	if (!has_record || fetch(&trial, CCT_FP) != CCT_GO_ON)
		return;
	sp = trial.reg[CCT_FP] - fp->offset - rule->cfa_offset;
	if (sp >= cursor->reg[CCT_SP])
		cursor->reg[CCT_SP] = sp;
}

/* Loads the caller's sp and ip, having checked that the walk makes progress. */
static enum cctrace_ending arrive(struct cct_cursor *cursor, __u64 callee_sp,
				  bool new_stack)
{
	enum cctrace_ending ending = fetch(cursor, CCT_SP);

	if (ending != CCT_GO_ON)
		return ending;
	/* No change of stacks starts outside user space. */
	if (callee_sp > CCT_USER_END)
		return CCTRACE_ENDING_BAD_FRAME;
	if (cursor->reg[CCT_SP] <= callee_sp) {
		/* As in vfork(), which keeps its return address in a register. */
		bool frameless = cursor->reg[CCT_SP] == callee_sp &&
				 !(cursor->in_memory & CCT_REG_BIT(CCT_IP));

		if (!(new_stack || frameless) || ++cursor->descents > MAX_DESCENTS)
			return CCTRACE_ENDING_BAD_FRAME;
	}
	ending = fetch(cursor, CCT_IP);
	cursor->reg[CCT_IP] = cct_strip_signature(cursor->reg[CCT_IP]);
	return ending;
}

/* A function that has switched stacks finds its frame through a register or a load. */
static bool may_change_stacks(const struct cctrace_rule *rule)
{
	return !(rule->flags & CCTRACE_RULE_GUESS) &&
	       (rule->cfa_reg != CCT_SP || rule->flags & CCTRACE_RULE_LOAD_CFA);
}

enum cctrace_ending cct_cursor_step(struct cct_cursor *cursor,
				    const struct cctrace_rule *rule,
				    bool all_regs)
{
	bool new_stack = rule->flags & CCTRACE_RULE_NEW_STACK;
	enum cctrace_ending ending = CCT_GO_ON;
	__u64 sp = cursor->reg[CCT_SP];

	if (rule->flags & CCTRACE_RULE_CLONE) {
		ending = fetch(cursor, CCT_RESULT);
		if (ending != CCT_GO_ON)
			return ending;
		if (!cursor->reg[CCT_RESULT])
			return CCTRACE_ENDING_COMPLETE;
	}

	cursor->flags = 0;
	if (rule->flags & CCTRACE_RULE_INTERRUPTS)
		cursor->flags |= CCTRACE_FRAME_EXACT;
	if (rule->flags & CCTRACE_RULE_GUESS)
		cursor->flags |= CCTRACE_FRAME_GUESSED;

	switch (rule->kind) {
	case CCTRACE_RULE_PLAIN:
	case CCTRACE_RULE_GENERAL:
		ending = restore(cursor, rule, all_regs);
		new_stack |= may_change_stacks(rule);
		break;
	case CCTRACE_RULE_SIGNAL:
		restore_from_signal(cursor);
		cursor->flags |= CCTRACE_FRAME_EXACT;
		new_stack = true;
		break;
	case CCTRACE_RULE_FRAME_POINTER:
		ending = restore_from_fp(cursor, new_stack);
		cursor->flags |= CCTRACE_FRAME_GUESSED;
		break;
	case CCTRACE_RULE_ROOT:
		return CCTRACE_ENDING_COMPLETE;
	case CCTRACE_RULE_UNSUPPORTED:
		return CCTRACE_ENDING_UNSUPPORTED_RULE;
	case CCTRACE_RULE_STACK_SWITCH:
		return CCTRACE_ENDING_STACK_SWITCH;
	case CCTRACE_RULE_UNKNOWN_FORMAT:
		return CCTRACE_ENDING_UNKNOWN_FORMAT;
	default:
		return CCTRACE_ENDING_NO_UNWIND_DATA;
	}
	return ending == CCT_GO_ON ? arrive(cursor, sp, new_stack) : ending;
}
