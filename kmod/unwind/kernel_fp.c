// SPDX-License-Identifier: GPL-2.0-only
/* The stepper for kernels with frame pointers. state->ip is the word above state->bp. */
#include "unwind/kernel_stepper.h"

/* The saved frame pointer and the return address. */
#define FRAME_WORDS	2

/* The outermost frame, whose shape varies, is within this of the user registers. */
#define ENTRY_WORDS	8

u64 *cct_stepper_run(struct unwind_state *state, struct cct_step_cache *cache,
		     u64 *out, const u64 *end)
{
	unsigned long *user_regs = (unsigned long *)task_pt_regs(state->task);

	if (state->regs || state->next_bp)
		return out;

	while (out != end && (size_t)(user_regs - state->bp) > ENTRY_WORDS) {
		unsigned long *caller = (unsigned long *)READ_ONCE_NOCHECK(*state->bp);
		unsigned long ip;

		/* Interrupt entry stores an odd pointer to its registers. */
		if (!IS_ALIGNED((unsigned long)caller, sizeof(long)) ||
		    caller < state->bp + FRAME_WORDS ||
		    caller > state->stack_info.end - FRAME_WORDS)
			break;
		ip = READ_ONCE_NOCHECK(caller[1]);
		if (!cct_is_plain_return(ip))
			break;

		state->bp = caller;
		state->ip = ip;
		*out++ = cct_kernel_frame(ip);
	}
	return out;
}

void cct_stepper_start(struct unwind_state *state, unsigned long *probe_frame)
{
	state->bp = probe_frame;
	state->orig_sp = probe_frame;
	state->ip = probe_frame[1];
}

bool cct_stepper_is_exact(const struct unwind_state *state)
{
	return state->regs;
}

/* A start in assembly, with a bp that is on no stack, fails without an error. */
bool cct_stepper_found_root(const struct unwind_state *state, bool guessed)
{
	return !state->error && state->bp;
}

const char *cct_stepper_name(void)
{
	return "frame pointer";
}

void __init cct_stepper_init(void)
{
}
