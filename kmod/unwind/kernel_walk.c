// SPDX-License-Identifier: GPL-2.0-only
/* Where a kernel walk starts, and how it shares the work with the kernel's unwinder. */
#include <asm/switch_to.h>

#include "compat/symbols.h"
#include "unwind/kernel_walk.h"

/* With frame pointers, an interrupted prologue or leaf hides its caller. */
#define FRAME_POINTERS	IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER)

unsigned long cct_return_trampolines[2] __ro_after_init;

/* The function that points a task's registers at a signal handler. */
static struct cct_function signal_setup __ro_after_init;

static bool add_frame(struct cct_kernel_walk *walk, unsigned long address, u64 flags)
{
	if (walk->nr_frames == walk->max_frames)
		return false;
	walk->frames[walk->nr_frames++] = cct_kernel_frame(address) | flags;
	walk->foreign |= !cct_in_kernel_image(address);
	return true;
}

/*
 * Readies @state for the step from interrupted code to its bp, if there is one.
 * An NMI can land where bp leads nowhere, or sp is already on the next task's
 * stack. The kernel's unwinder would stop there too, but with a warning.
 */
static bool aim_at_bp(struct unwind_state *state, const struct pt_regs *regs)
{
	struct stack_info stack;

	if (cct_find_stack((unsigned long *)regs->sp, state->task, &stack) ||
	    cct_find_stack((unsigned long *)regs->bp, state->task, &stack))
		return false;
	if (stack.type == state->stack_info.type)
		return regs->bp >= (unsigned long)(regs + 1);

	/* The link that it would follow is at the top of the NMI stack, where nested NMIs write. */
	state->stack_info.next_sp = (unsigned long *)regs->bp;
	return !(state->stack_mask & BIT(stack.type));
}

/* Takes the frame that @state is at, and all after it. @flags are for the first. */
static enum cctrace_ending follow(struct cct_kernel_walk *walk, struct unwind_state *state,
				  u64 flags)
{
	const u64 *end = walk->frames + walk->max_frames;
	bool guessed = unwind_error(state), partial;
	struct pt_regs *regs;

	if (guessed)
		flags |= CCTRACE_FRAME_GUESSED;

	while (!unwind_done(state)) {
		regs = unwind_get_entry_regs(state, &partial);
		if (regs && user_mode(regs)) {
			walk->reached_user = !partial && regs == task_pt_regs(walk->task);
			/* Callers may be missing, and no frame is left to carry that doubt. */
			return flags & CCTRACE_FRAME_GUESSED ? CCTRACE_ENDING_NO_UNWIND_DATA :
							       CCTRACE_ENDING_COMPLETE;
		}
		if (!cct_in_kernel_image(state->ip) && !unwind_get_return_address(state))
			return CCTRACE_ENDING_BAD_FRAME;

		walk->interrupted |= !!regs;
		if (cct_stepper_is_exact(state))
			flags |= CCTRACE_FRAME_EXACT;
		if (!add_frame(walk, state->ip, flags))
			return CCTRACE_ENDING_DEPTH_LIMIT;
		if (FRAME_POINTERS && regs && !aim_at_bp(state, regs))
			return CCTRACE_ENDING_NO_UNWIND_DATA;
		if (walk->cache)
			walk->nr_frames = cct_stepper_run(state, walk->cache,
							  walk->frames + walk->nr_frames,
							  end) - walk->frames;

		flags = FRAME_POINTERS && regs ? CCTRACE_FRAME_GUESSED : 0;
		/* ORC reports an error, and goes on, when it guesses through BPF code. */
		if (unwind_next_frame(state) && unwind_error(state) && !guessed) {
			flags = CCTRACE_FRAME_GUESSED;
			guessed = true;
		}
	}
	return cct_stepper_found_root(state, guessed) ? CCTRACE_ENDING_COMPLETE :
							CCTRACE_ENDING_NO_UNWIND_DATA;
}

/* regs->sp is the frame address of the probe function, and regs->ip its caller. */
static enum cctrace_ending from_tracepoint(struct cct_kernel_walk *walk,
					   struct unwind_state *state)
{
	unsigned long *probe_frame = (unsigned long *)walk->regs->sp;
	unsigned long *stack = task_stack_page(current);

	if (walk->cache && object_is_on_stack(probe_frame) &&
	    probe_frame[1] == walk->regs->ip && cct_is_plain_return(probe_frame[1])) {
		/* That saves unwinding our own frames and perf's. */
		*state = (struct unwind_state) {
			.stack_info = {
				.type = STACK_TYPE_TASK,
				.begin = stack,
				.end = stack + THREAD_SIZE / sizeof(long),
			},
			.stack_mask = BIT(STACK_TYPE_TASK),
			.task = current,
		};
		cct_stepper_start(state, probe_frame);
	} else {
		unwind_start(state, current, NULL, probe_frame);
	}
	return follow(walk, state, 0);
}

static enum cctrace_ending from_regs(struct cct_kernel_walk *walk, struct unwind_state *state)
{
	struct pt_regs regs = *walk->regs;

	regs.ip -= walk->kprobe;
	walk->interrupted = !walk->kprobe;
	add_frame(walk, regs.ip, CCTRACE_FRAME_EXACT);

	if (FRAME_POINTERS && walk->at_entry) {
		unsigned long caller = READ_ONCE_NOCHECK(*(unsigned long *)regs.sp);
		bool plain = cct_is_plain_return(caller) || !cct_in_kernel_image(caller);

		if (plain && !add_frame(walk, caller, 0))
			return CCTRACE_ENDING_DEPTH_LIMIT;
		unwind_start(state, current, &regs, NULL);
		return follow(walk, state, plain ? 0 : CCTRACE_FRAME_GUESSED);
	}

	/* This starts at the caller. */
	unwind_start(state, current, &regs, NULL);
	/* With sp and bp on different stacks it skips every frame, and reports no error. */
	if (FRAME_POINTERS && unwind_done(state))
		return CCTRACE_ENDING_NO_UNWIND_DATA;
	return follow(walk, state, FRAME_POINTERS ? CCTRACE_FRAME_GUESSED : 0);
}

static enum cctrace_ending from_switch(struct cct_kernel_walk *walk, struct unwind_state *state)
{
	struct task_struct *task = walk->task;
	struct inactive_task_frame *frame = (void *)task->thread.sp;

	/* A task that has never run has no callers. */
	if (!task->nvcsw && !task->nivcsw) {
		add_frame(walk, READ_ONCE_NOCHECK(frame->ret_addr), CCTRACE_FRAME_EXACT);
		return CCTRACE_ENDING_COMPLETE;
	}

	unwind_start(state, task, NULL, NULL);
	return follow(walk, state, 0);
}

/**
 * cct_walk_kernel() - find the chain of a kernel stack
 * @walk: where to start, and room for the result
 *
 * Context: Any, with interrupts off.
 * Return: why the chain ends.
 */
enum cctrace_ending cct_walk_kernel(struct cct_kernel_walk *walk)
{
	struct unwind_state state;

	walk->nr_frames = 0;
	walk->foreign = false;
	walk->interrupted = false;
	walk->reached_user = false;

	if (!walk->regs)
		return from_switch(walk, &state);
	if (cct_regs_are_real(walk->regs))
		return from_regs(walk, &state);
	return from_tracepoint(walk, &state);
}

/* Whether that function was interrupted; or its callee, such as KASAN's check of a store. */
bool cct_interrupted_signal_setup(const struct cct_kernel_walk *walk)
{
	u64 callee = 0;
	u32 i;

	for (i = 0; i < walk->nr_frames; callee = walk->frames[i++])
		if ((walk->frames[i] | callee) & CCTRACE_FRAME_EXACT &&
		    cct_kernel_address(walk->frames[i]) - signal_setup.start < signal_setup.size)
			return true;
	return false;
}

/* In an interrupt: its registers, or NULL. An IPI does not set get_irq_regs(). */
struct pt_regs *cct_interrupted_regs(void)
{
	struct unwind_state state;
	struct pt_regs *regs;
	bool partial;

	for (unwind_start(&state, current, NULL, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		regs = unwind_get_entry_regs(&state, &partial);
		if (regs)
			return partial ? NULL : regs;
	}
	return NULL;
}

void __init cct_kernel_walk_init(void)
{
	if (IS_ENABLED(CONFIG_FUNCTION_GRAPH_TRACER))
		cct_return_trampolines[0] = cct_find_symbol("return_to_handler");
	if (IS_ENABLED(CONFIG_RETHOOK))
		cct_return_trampolines[1] = cct_find_symbol("arch_rethook_trampoline");
	/* In Linux 6.1 it is static, and inlined. */
	signal_setup = cct_find_function("x64_setup_rt_frame");
	if (!signal_setup.size)
		signal_setup = cct_find_function("arch_do_signal_or_restart");
	cct_stepper_init();
}
