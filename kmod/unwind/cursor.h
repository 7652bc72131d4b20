/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of one user frame, and the step from it to its caller. */
#ifndef CCTRACE_UNWIND_CURSOR_H
#define CCTRACE_UNWIND_CURSOR_H

#include "unwind/table.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Not an ending: the step succeeded, and the walk goes on. */
#define CCT_GO_ON		CCTRACE_NR_ENDINGS

#define CCT_REG_BIT(reg)	(1ULL << (reg))
/* The registers that nearly every rule makes do with. */
#define CCT_FRAME_REGS \
	(CCT_REG_BIT(CCT_IP) | CCT_REG_BIT(CCT_SP) | CCT_REG_BIT(CCT_FP))

/**
 * struct cct_stack - a window on the memory of the walked task
 * @start: the first address in the window
 * @size: its length in bytes
 * @data: where the walker finds the byte at @start; a load from it may fault
 * @slide: moves the window over @addr and returns true, or returns false if
 *	that memory cannot be read; NULL if the window is all there is
 */
struct cct_stack {
	__u64 start;
	__u64 size;
	unsigned long data;
	bool (*slide)(struct cct_stack *stack, __u64 addr);
};

/**
 * struct cct_cursor - one frame
 * @stack: the task's memory
 * @first: the registers of the innermost frame
 * @reg: its registers; ip and sp are always values
 * @in_memory: the registers for which @reg holds the address of the value,
 *	which is loaded only if a rule asks for it
 * @lost: the registers that are unknown
 * @flags: CCTRACE_FRAME_EXACT and CCTRACE_FRAME_GUESSED
 * @descents: how often sp has failed to rise
 * @run_start: in a run of frames that were each found from the last one's frame pointer, the
 *	first that is right if their runtime keeps frame pointers
 * @run_end: the frame after that run; or 0
 * @sp_is_low: the last step followed a frame record, which can be anywhere in its frame
 * @needed_lost_reg: a rule asked for a lost register
 */
struct cct_cursor {
	struct cct_stack *stack;
	const struct cct_user_regs *first;
	__u64 reg[CCT_NR_REGS];
	__u64 in_memory;
	__u64 lost;
	__u64 flags;
	__u32 descents;
	__u32 run_start;
	__u32 run_end;
	bool sp_is_low;
	bool needed_lost_reg;
};

/* Nothing is ever mapped in the first page, so a null pointer needs no fault. */
static inline bool cct_is_user_address(__u64 addr)
{
	return addr >= 4096 && addr <= CCT_USER_END - sizeof(__u64);
}

/* Returns CCT_GO_ON, or the ending to give if there is no such word. */
enum cctrace_ending cct_read_word(struct cct_stack *stack, __u64 addr, __u64 *value);

/*
 * Moves to the caller and returns CCT_GO_ON, or returns the chain's ending.
 * Without @all_regs, only CCT_FRAME_REGS are recovered.
 */
enum cctrace_ending cct_cursor_step(struct cct_cursor *cursor,
				    const struct cctrace_rule *rule,
				    bool all_regs);

/* Whether @cursor->reg[CCT_LINK] could be made that register's value. */
bool cct_cursor_fetch_link(struct cct_cursor *cursor);

/* If @cursor->sp_is_low, finds sp from fp and the frame's own @rule, where that is possible. */
void cct_cursor_settle_sp(struct cct_cursor *cursor, const struct cctrace_rule *rule);

#ifdef __cplusplus
}
#endif

#endif /* CCTRACE_UNWIND_CURSOR_H */
