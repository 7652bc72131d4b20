// SPDX-License-Identifier: GPL-2.0-only
/* The stepper for kernels with frame pointers. state->ip is the word above state->bp. */
#include <linux/kprobes.h>

#include "compat/symbols.h"
#include "frame_state.h"
#include "stepper.h"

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

bool cct_stepper_start_at_entry(struct unwind_state *state, struct pt_regs *regs)
{
	struct stack_info stack;

	if (cct_find_stack((unsigned long *)regs, current, &stack) ||
	    !on_stack(&stack, regs, sizeof(*regs)))
		return false;

	*state = (struct unwind_state) {
		.stack_info = stack,
		.stack_mask = BIT(stack.type),
		.task = current,
		.got_irq = true,
		.orig_sp = (unsigned long *)regs,
		.ip = READ_ONCE_NOCHECK(regs->ip),
		.regs = regs,
	};
	return true;
}

/* Patching the image's text never changes a frame. A module's text can go away. */
static struct cct_frame_state frame_state(struct cct_step_cache *cache,
					  const struct cct_interrupted *code)
{
	struct cct_step *step = &cache->entry[hash_32(code->ip, CCT_STEP_CACHE_BITS)];
	struct kprobe *probe = code->probed ? cct_kprobe_at(code->ip) : NULL;
	struct cct_frame_state state;

	/* ftrace's call comes first in a function. */
	if (probe && kprobe_ftrace(probe))
		return (struct cct_frame_state) { CCT_FRAME_ABSENT };
	if (step->address == code->ip)
		return (struct cct_frame_state) { step->base, step->sp_offset };

	state = cct_frame_state_at(code->ip, code->probed);
	if (cct_in_kernel_image(code->ip))
		*step = (struct cct_step) {
			.address = code->ip,
			.sp_offset = state.offset,
			.base = state.kind,
		};
	return state;
}

/* The word at @address, or 0 if that is not on @stack. */
static unsigned long word_on(struct stack_info *stack, unsigned long address)
{
	if (!on_stack(stack, (void *)address, sizeof(long)))
		return 0;
	return READ_ONCE_NOCHECK(*(unsigned long *)address);
}

/*
 * Whether the frame at bp was made by a direct call to the interrupted function.
 * A recursive one may not have made its own yet, but then its return address is
 * one of the two words at sp.
 */
static bool frame_was_called_for(struct stack_info *stack, const struct cct_interrupted *code)
{
	unsigned long target, at;

	for (at = code->sp; at < code->sp + FRAME_WORDS * sizeof(long); at += sizeof(long))
		if (at < code->bp && cct_follows_call(word_on(stack, at), &target))
			return false;
	return code->bp >= code->sp && cct_in_kernel_image(code->ip) &&
	       cct_follows_call(word_on(stack, code->bp + sizeof(long)), &target) && target &&
	       target == cct_function_at(code->ip).start;
}

/* Not what a tracer has planted, nor the function that a retpoline is about to enter. */
static bool is_true_return(unsigned long address)
{
	unsigned long target;

	if (cct_in_kernel_image(address) &&
	    (!cct_is_plain_return(address) || cct_function_at(address).start == address))
		return false;
	return cct_follows_call(address, &target);
}

bool cct_stepper_find_caller(struct cct_step_cache *cache, struct task_struct *task,
			     const struct cct_interrupted *code, unsigned long **skipped)
{
	struct cct_frame_state state = { CCT_FRAME_ABSENT, cct_retpoline_depth(code->ip) };
	struct stack_info stack;

	if ((state.offset < 0 && !cct_is_ordinary_code(code->ip)) ||
	    cct_find_stack((unsigned long *)code->sp, task, &stack))
		return false;
	/* The registers that a kprobe saves have an ip inside its instruction. */
	if (!code->probed && cct_kprobe_at(code->ip - 1))
		return false;

	if (state.offset < 0)
		state = frame_state(cache, code);
	switch (state.kind) {
	case CCT_FRAME_SET_UP:
		return true;
	case CCT_FRAME_POPPED:
		return code->bp == code->sp + state.offset;
	case CCT_FRAME_ABSENT:
		if (!is_true_return(word_on(&stack, code->sp + state.offset)))
			return false;
		*skipped = (unsigned long *)(code->sp + state.offset);
		return true;
	default:
		return frame_was_called_for(&stack, code);
	}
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

const char *cct_kernel_walker_name(void)
{
	return "frame pointer";
}

void __init cct_stepper_init(void)
{
	cct_frame_state_init();
}
