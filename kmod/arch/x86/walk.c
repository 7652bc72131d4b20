// SPDX-License-Identifier: GPL-2.0-only
/* Where a kernel walk starts, and how it shares the work with the kernel's unwinder. */
#include <asm/switch_to.h>
#include <asm/text-patching.h>

#include "compat/symbols.h"
#include "stepper.h"

/* With frame pointers, an interrupted prologue or leaf hides its caller. */
#define FRAME_POINTERS	IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER)

unsigned long cct_return_trampolines[2] __ro_after_init;
struct cct_function cct_signal_setup __ro_after_init;

/* One for each register. The kernel's unwind data has no true rule for them. */
#define THUNK_SIZE	32
static struct cct_function thunks __ro_after_init;

/* A retpoline begins with a call into itself, unless the kernel has patched it to a jump. */
int cct_retpoline_depth(unsigned long ip)
{
	const u8 *thunk = (const u8 *)round_down(ip, THUNK_SIZE);

	if (likely(!cct_function_holds(&thunks, ip)))
		return -1;
	return *thunk == CALL_INSN_OPCODE && ip % THUNK_SIZE ? sizeof(long) : 0;
}

/* For ORC, makes a retpoline look like the first instruction of any function. */
static void skip_retpoline(unsigned long *ip, unsigned long *sp)
{
	int depth = cct_retpoline_depth(*ip);

	if (depth >= 0) {
		*ip = (unsigned long)schedule;
		*sp += depth;
	}
}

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

/*
 * Adds the caller of @code if the kernel's unwinder skips it. Returns the ending;
 * or NONE if the walk goes on, with @flags for its next frame.
 */
static enum cctrace_ending leave_interrupted(struct cct_kernel_walk *walk,
					     const struct cct_interrupted *code, u64 *flags)
{
	unsigned long *skipped = NULL;

	if (!cct_stepper_find_caller(walk->cache, walk->task, code, &skipped))
		*flags = CCTRACE_FRAME_GUESSED;
	if (!skipped)
		return CCTRACE_ENDING_NONE;
	if (!add_frame(walk, READ_ONCE_NOCHECK(*skipped), 0))
		return CCTRACE_ENDING_DEPTH_LIMIT;

	/* The entry code of a system call leaves nothing in bp to go on with. */
	walk->reached_user = (void *)(skipped + 1) == task_pt_regs(walk->task);
	return walk->reached_user ? CCTRACE_ENDING_COMPLETE : CCTRACE_ENDING_NONE;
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

		flags = 0;
		if (FRAME_POINTERS && regs) {
			const struct cct_interrupted code = { regs->ip, regs->sp, regs->bp };
			enum cctrace_ending ending = leave_interrupted(walk, &code, &flags);

			if (ending != CCTRACE_ENDING_NONE)
				return ending;
			if (!aim_at_bp(state, regs))
				return CCTRACE_ENDING_NO_UNWIND_DATA;
		}
#ifdef CONFIG_UNWINDER_ORC
		if (regs)
			skip_retpoline(&state->ip, &state->sp);
#endif
		if (!walk->reference)
			walk->nr_frames = cct_stepper_run(state, walk->cache,
							  walk->frames + walk->nr_frames,
							  end) - walk->frames;

		/* ORC reports an error, and goes on, each time that it guesses through BPF code. */
		state->error &= FRAME_POINTERS;
		if (unwind_next_frame(state) && unwind_error(state) && !(FRAME_POINTERS && guessed)) {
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

	if (!walk->reference && object_is_on_stack(probe_frame) &&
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

/* regs->ip is just after the probe, at a function's entry or return, and regs->sp is true. */
static enum cctrace_ending from_fprobe(struct cct_kernel_walk *walk, struct unwind_state *state)
{
	struct cct_interrupted code = { walk->regs->ip, walk->regs->sp };
	enum cctrace_ending ending;
	u64 flags = 0;

	add_frame(walk, code.ip, CCTRACE_FRAME_EXACT);
	unwind_start(state, current, NULL, (unsigned long *)code.sp);
	code.bp = (unsigned long)state->bp;
	ending = leave_interrupted(walk, &code, &flags);
	return ending != CCTRACE_ENDING_NONE ? ending : follow(walk, state, flags);
}

/* Where frames start, if not at sp: around a call on the interrupt stack, bp lags behind. */
static unsigned long *first_frame(const struct pt_regs *regs)
{
	struct stack_info of_sp, of_bp;

	if (!FRAME_POINTERS || cct_find_stack((unsigned long *)regs->sp, current, &of_sp) ||
	    of_sp.type != STACK_TYPE_IRQ ||
	    cct_find_stack((unsigned long *)regs->bp, current, &of_bp))
		return NULL;
	return of_bp.type == STACK_TYPE_TASK ? (unsigned long *)regs->bp : NULL;
}

static enum cctrace_ending from_regs(struct cct_kernel_walk *walk, struct unwind_state *state)
{
	struct pt_regs regs = *walk->regs;
	const struct cct_interrupted code = {
		.ip = regs.ip - (walk->kprobe && !walk->returned),
		.sp = regs.sp,
		.bp = regs.bp,
		.probed = walk->kprobe,
	};
	enum cctrace_ending ending;
	u64 flags = 0;

	regs.ip -= walk->kprobe;
	walk->interrupted = !walk->kprobe;
	add_frame(walk, regs.ip, CCTRACE_FRAME_EXACT);
	ending = leave_interrupted(walk, &code, &flags);
	if (ending != CCTRACE_ENDING_NONE)
		return ending;

	/* An odd bp points at the registers of an earlier interrupt. unwind_start() would skip them. */
	if (FRAME_POINTERS && regs.bp % 2) {
		if (!cct_stepper_start_at_entry(state, (struct pt_regs *)(regs.bp - 1)))
			return CCTRACE_ENDING_NO_UNWIND_DATA;
		return follow(walk, state, flags);
	}
	if (!FRAME_POINTERS)
		skip_retpoline(&regs.ip, &regs.sp);
	/* This starts at the caller. */
	unwind_start(state, current, &regs, first_frame(&regs));
	/* If sp or bp is on no stack it skips every frame, and reports no error. */
	if (FRAME_POINTERS && unwind_done(state))
		return CCTRACE_ENDING_NO_UNWIND_DATA;
	return follow(walk, state, flags);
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

/* Tracepoints make up registers that hold only an ip and a frame address. */
static bool regs_are_real(const struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_FIXED;
}

enum cctrace_ending cct_walk_kernel(struct cct_kernel_walk *walk)
{
	struct unwind_state state;

	walk->nr_frames = 0;
	walk->foreign = false;
	walk->interrupted = false;
	walk->reached_user = false;

	if (!walk->regs)
		return from_switch(walk, &state);
	if (regs_are_real(walk->regs))
		return from_regs(walk, &state);
	return walk->fprobe ? from_fprobe(walk, &state) : from_tracepoint(walk, &state);
}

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

int __init cct_port_init(void)
{
	if (IS_ENABLED(CONFIG_FUNCTION_GRAPH_TRACER))
		cct_return_trampolines[0] = cct_find_symbol("return_to_handler");
	if (IS_ENABLED(CONFIG_RETHOOK))
		cct_return_trampolines[1] = cct_find_symbol("arch_rethook_trampoline");
	/* In Linux 6.1 it is static, and inlined. */
	cct_signal_setup = cct_find_function("x64_setup_rt_frame");
	if (!cct_signal_setup.size)
		cct_signal_setup = cct_find_function("arch_do_signal_or_restart");
	thunks.start = cct_find_symbol("__x86_indirect_thunk_rax");
	thunks.size = thunks.start ? 16 * THUNK_SIZE : 0;
	cct_stepper_init();
	return cct_unexported_init();
}
