// SPDX-License-Identifier: GPL-2.0-only
/*
 * A kernel chain follows frame records: x29 points at the caller's x29 and the return
 * address. An exception has its record inside its struct pt_regs, and the one in the
 * task's own is the root.
 */
#include <linux/kprobes.h>
#include <linux/stacktrace.h>
#include <asm/irq_regs.h>

#include "frame_state.h"

/* Not an ending: the walk goes on. */
#define GO_ON	CCTRACE_NR_ENDINGS

CCT_UNEXPORTED(arch_stack_walk);
CCT_UNEXPORTED(ftrace_graph_ret_addr);
CCT_UNEXPORTED(kretprobe_find_ret_addr);

struct cct_function cct_kernel_text __ro_after_init;
struct cct_function cct_signal_setup __ro_after_init;

/* The entry code of the four kinds of exception that the kernel itself can take. */
static struct cct_function exception_entry __ro_after_init;
/* Tracers plant their starts as return addresses. Neither makes a record for the true caller. */
static struct cct_function graph_return __ro_after_init;
static struct cct_function probe_return __ro_after_init;

struct record {
	unsigned long fp, lr;
};

/**
 * struct cursor - where a walk is
 * @walk: the result
 * @fp: the next record
 * @low: it must lie above the last one on this stack
 * @high: and below this
 * @flags: for the next frame
 * @graph_index: how far the function graph's return addresses have been used
 * @probed_call: likewise for kretprobes
 */
struct cursor {
	struct cct_kernel_walk *walk;
	unsigned long fp;
	unsigned long low, high;
	u64 flags;
	int graph_index;
	struct llist_node *probed_call;
};

static __always_inline enum cctrace_ending add_frame(struct cursor *cursor, unsigned long address,
						     u64 flags)
{
	struct cct_kernel_walk *walk = cursor->walk;

	if (walk->nr_frames == walk->max_frames)
		return CCTRACE_ENDING_DEPTH_LIMIT;
	walk->frames[walk->nr_frames++] = cct_kernel_frame(address) | flags | cursor->flags;
	walk->foreign |= !cct_in_kernel_image(address);
	cursor->flags = 0;
	if (cct_function_holds(&graph_return, address) || cct_function_holds(&probe_return, address))
		cursor->flags = CCTRACE_FRAME_GUESSED;
	return GO_ON;
}

/* cursor->fp is that of the frame which the address returns to. Returns 0 if it is lost. */
static noinline unsigned long behind_tracers(struct cursor *cursor, unsigned long address)
{
	struct task_struct *task = cursor->walk->task;
	void *fp = (void *)cursor->fp;

	if (address == graph_return.start)
		address = static_call(cct_ftrace_graph_ret_addr)(task, &cursor->graph_index,
								 address, fp);
	if (address == probe_return.start)
		address = static_call(cct_kretprobe_find_ret_addr)(task, fp, &cursor->probed_call);
	return address == graph_return.start ? 0 : address;
}

static __always_inline enum cctrace_ending add_caller(struct cursor *cursor, unsigned long lr)
{
	unsigned long address = cct_strip_signature(lr);

	if (unlikely(!is_ttbr1_addr(address) || address % CCT_INSN_SIZE))
		return CCTRACE_ENDING_BAD_FRAME;
	if (unlikely(address == graph_return.start || address == probe_return.start))
		address = behind_tracers(cursor, address);
	return address ? add_frame(cursor, address, 0) : CCTRACE_ENDING_RETURN_PROBE;
}

static enum cctrace_ending add_interrupted(struct cursor *cursor, const struct pt_regs *regs)
{
	struct cct_step_cache *cache = cursor->walk->reference ? NULL : cursor->walk->cache;
	enum cctrace_ending ending = add_frame(cursor, regs->pc, CCTRACE_FRAME_EXACT);

	cursor->fp = regs->regs[CCT_FP];
	if (ending != GO_ON || cursor->flags)
		return ending;

	switch (cct_frame_state_at(cache, regs->pc)) {
	case CCT_FRAME_LINK:
		return add_caller(cursor, regs->regs[CCT_LINK]);
	case CCT_FRAME_UNKNOWN:
		cursor->flags = CCTRACE_FRAME_GUESSED;
		fallthrough;
	default:
		return GO_ON;
	}
}

static void enter_task_stack(struct cursor *cursor)
{
	cursor->low = (unsigned long)task_stack_page(cursor->walk->task);
	cursor->high = cursor->low + THREAD_SIZE;
}

/* A walk can start on the stack that this runs on, which is aligned to its size. */
static void enter_first_stack(struct cursor *cursor)
{
	enter_task_stack(cursor);
	if (cursor->walk->task == current && current_stack_pointer - cursor->low >= THREAD_SIZE) {
		cursor->low = current_stack_pointer;
		cursor->high = round_up(cursor->low, IRQ_STACK_SIZE);
	}
}

static bool is_on_stack(const struct cursor *cursor, unsigned long address, size_t size)
{
	return address >= cursor->low && address <= cursor->high - size &&
	       !(address % sizeof(long));
}

/* From an interrupt's stack the chain goes to the task's, and never back. */
static __always_inline bool reach_record(struct cursor *cursor)
{
	const unsigned long high = cursor->high;

	if (likely(is_on_stack(cursor, cursor->fp, sizeof(struct record))))
		return true;
	enter_task_stack(cursor);
	return cursor->high != high && is_on_stack(cursor, cursor->fp, sizeof(struct record));
}

static enum cctrace_ending follow(struct cursor *cursor)
{
	struct cct_kernel_walk *walk = cursor->walk;
	const unsigned long root = (unsigned long)&task_pt_regs(walk->task)->stackframe;
	enum cctrace_ending ending = GO_ON;
	bool in_entry = false;

	while (ending == GO_ON && cursor->fp != root) {
		const struct record *record = (const struct record *)cursor->fp;
		const struct pt_regs *regs = (void *)record - offsetof(struct pt_regs, stackframe);

		if (!reach_record(cursor) ||
		    (in_entry && !is_on_stack(cursor, (unsigned long)regs, sizeof(*regs))))
			return CCTRACE_ENDING_BAD_FRAME;
		cursor->low = (unsigned long)(record + 1);
		if (unlikely(in_entry)) {
			walk->interrupted = true;
			ending = add_interrupted(cursor, regs);
		} else {
			cursor->fp = READ_ONCE_NOCHECK(record->fp);
			ending = add_caller(cursor, READ_ONCE_NOCHECK(record->lr));
		}
		in_entry = ending == GO_ON &&
			   cct_function_holds(&exception_entry,
					      cct_kernel_address(walk->frames[walk->nr_frames - 1]));
	}
	if (ending != GO_ON)
		return ending;

	walk->reached_user = true;
	/* Callers may be missing, and no frame is left to carry that doubt. */
	return cursor->flags ? CCTRACE_ENDING_NO_UNWIND_DATA : CCTRACE_ENDING_COMPLETE;
}

/* An exception puts its registers just below sp. Tracepoints make up theirs elsewhere. */
static bool regs_are_real(const struct pt_regs *regs)
{
	return regs->sp == (unsigned long)(regs + 1);
}

/*
 * A tracepoint gives the record of its probe function, whose return address is pc. Under -Os it
 * can be that of a helper which has returned, and the probe function's is the next one in use.
 */
static bool record_has_gone(const struct pt_regs *regs)
{
	const struct record *record = (const struct record *)regs->regs[CCT_FP];

	return cct_strip_signature(READ_ONCE_NOCHECK(record->lr)) != regs->pc;
}

static noinline unsigned long live_record_above(unsigned long address)
{
	const struct record *record = __builtin_frame_address(0);

	while ((unsigned long)record <= address && record->fp > (unsigned long)record)
		record = (const struct record *)record->fp;
	return (unsigned long)record;
}

/* Adds the frames that come before the first record. */
static enum cctrace_ending start(struct cursor *cursor)
{
	struct cct_kernel_walk *walk = cursor->walk;
	const struct pt_regs *regs = walk->regs;
	enum cctrace_ending ending;

	/* The record is that of __switch_to(), unless the task has never run. */
	if (!regs) {
		cursor->fp = thread_saved_fp(walk->task);
		if (walk->task->nvcsw || walk->task->nivcsw)
			return GO_ON;
		return add_frame(cursor, thread_saved_pc(walk->task), CCTRACE_FRAME_EXACT);
	}

	cursor->fp = regs->regs[CCT_FP];
	if (walk->returned)
		return add_caller(cursor, regs->pc);
	/* It keeps no link register. */
	if (walk->fprobe) {
		ending = add_frame(cursor, regs->pc, CCTRACE_FRAME_EXACT);
		cursor->flags = CCTRACE_FRAME_GUESSED;
		return ending;
	}
	if (!regs_are_real(regs)) {
		if (is_on_stack(cursor, cursor->fp, sizeof(struct record)) && record_has_gone(regs))
			cursor->fp = live_record_above(cursor->fp);
		return GO_ON;
	}
	walk->interrupted = !walk->kprobe;
	return add_interrupted(cursor, regs);
}

/* @skips_pc: our chain starts at the first record. @past_link: it may have a frame more here. */
struct comparison {
	const u64 *frame, *end;
	bool skips_pc;
	bool past_link;
	bool differs;
};

/* The kernel's unwinder always starts with pc, and never gives a link register. */
static bool compare_frame(void *data, unsigned long address)
{
	struct comparison *at = data;

	if (at->skips_pc) {
		at->skips_pc = false;
		return true;
	}
	if (at->past_link && at->frame != at->end && cct_kernel_address(*at->frame) != address)
		at->frame++;
	if (at->frame == at->end)
		return false;
	at->past_link = *at->frame & CCTRACE_FRAME_EXACT;
	at->differs = cct_kernel_address(*at->frame++) != address;
	return !at->differs;
}

static noinline bool kernel_agrees(const struct cct_kernel_walk *walk, bool starts_at_pc,
				   unsigned long first_record)
{
	struct comparison at = { walk->frames, walk->frames + walk->nr_frames, !starts_at_pc };
	struct pt_regs regs = { .regs[CCT_FP] = first_record, .pc = walk->regs ? walk->regs->pc : 0 };

	static_call(cct_arch_stack_walk)(compare_frame, &at, walk->task, walk->regs ? &regs : NULL);
	return !at.differs && at.frame + at.past_link >= at.end;
}

enum cctrace_ending cct_walk_kernel(struct cct_kernel_walk *walk)
{
	struct cursor cursor = { .walk = walk };
	enum cctrace_ending ending;
	unsigned long first_record;
	bool starts_at_pc;

	walk->nr_frames = 0;
	walk->foreign = false;
	walk->interrupted = false;
	walk->reached_user = false;

	enter_first_stack(&cursor);
	ending = start(&cursor);
	starts_at_pc = walk->nr_frames;
	first_record = cursor.fp;
	if (ending == GO_ON)
		ending = follow(&cursor);
	if (unlikely(walk->reference) && !kernel_agrees(walk, starts_at_pc, first_record))
		return CCTRACE_ENDING_NONE;
	return ending;
}

struct pt_regs *cct_interrupted_regs(void)
{
	return in_hardirq() ? get_irq_regs() : NULL;
}

const char *cct_kernel_walker_name(void)
{
	return "frame records";
}

static struct cct_function __init code_between(unsigned long start, unsigned long end)
{
	return (struct cct_function) { start, start && end ? end - start : 0 };
}

int __init cct_port_init(void)
{
	/* Each is inlined into the next in some kernels. */
	static const char * const signal_functions[] __initconst = {
		"setup_return", "setup_rt_frame", "handle_signal", "do_signal",
		"arch_do_signal_or_restart", "do_notify_resume",
	};
	const struct cct_function last_entry = cct_function_at(cct_require_symbol("el1h_64_error"));
	unsigned int i;

	cct_kernel_text = code_between(cct_require_symbol("_stext"), cct_require_symbol("_einittext"));
	exception_entry = code_between(cct_require_symbol("el1h_64_sync"),
				       last_entry.start + last_entry.size);
	for (i = 0; i < ARRAY_SIZE(signal_functions) && !cct_signal_setup.size; i++)
		cct_signal_setup = cct_find_function(signal_functions[i]);
	if (cct_bind(ftrace_graph_ret_addr, cct_find_symbol))
		graph_return = cct_find_function("return_to_handler");
	if (cct_bind(kretprobe_find_ret_addr, cct_find_symbol))
		probe_return = cct_find_function("__kretprobe_trampoline");
	cct_frame_state_init();

	return cct_kernel_text.size && exception_entry.size &&
	       cct_bind(arch_stack_walk, cct_require_symbol) ? 0 : -ENOENT;
}
