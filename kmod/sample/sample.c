// SPDX-License-Identifier: GPL-2.0-only
#include "compat/sched.h"
#include "sample/names.h"
#include "sample/sample.h"

#define SENT_CHAINS	4096

/*
 * @sent has ids of the CHAIN records in this CPU's ring. @frames has room for a
 * callee, and a kernel chain and a user chain of the greatest length.
 */
struct scratch {
	struct cct_step_cache steps;
	struct cct_names names;
	u64 sent[SENT_CHAINS];
	u64 frames[];
};

static u32 max_kernel_frames(const struct cct_core *core)
{
	return min_t(u32, core->config.max_stack, CCT_MAX_KERNEL_FRAMES);
}

/* Compares @walk with what the kernel's unwinder finds alone. */
static noinline void check_walk(struct cct_core *core, const struct cct_kernel_walk *walk,
				enum cctrace_ending ending)
{
	struct cct_kernel_walk reference = *walk;

	reference.reference = true;
	reference.frames = walk->frames + walk->max_frames;

	cct_count(core, CHECKED);
	if (cct_walk_kernel(&reference) != ending || reference.nr_frames != walk->nr_frames ||
	    memcmp(reference.frames, walk->frames, walk->nr_frames * sizeof(u64)))
		cct_count(core, CHECK_MISMATCHES);
}

static enum cctrace_ending kernel_half(struct cct_core *core, struct scratch *scratch,
				       const struct cct_trigger *trigger,
				       struct cct_kernel_walk *walk)
{
	enum cctrace_ending ending;

	walk->task = trigger->task;
	walk->regs = trigger->regs;
	walk->kprobe = trigger->kprobe;
	walk->returned = trigger->returned;
	walk->fprobe = trigger->fprobe;
	walk->reference = false;
	walk->cache = &scratch->steps;
	walk->max_frames = max_kernel_frames(core);

	ending = cct_walk_kernel(walk);
	if (unlikely(cct_has_flag(core, CCTRACE_F_CHECK)))
		check_walk(core, walk, ending);

	while (trigger->tracepoint && walk->nr_frames > 1 &&
	       cct_frame_is_glue(&scratch->names, walk->frames[0], trigger->tracepoint)) {
		walk->frames++;
		walk->nr_frames--;
	}
	if (unlikely(trigger->callee)) {
		*--walk->frames = cct_kernel_frame(trigger->callee) | CCTRACE_FRAME_EXACT;
		walk->foreign |= !cct_in_kernel_image(trigger->callee);
		if (walk->nr_frames == walk->max_frames)
			return CCTRACE_ENDING_DEPTH_LIMIT;
		walk->nr_frames++;
	}
	return ending;
}

static bool has_user_context(const struct task_struct *task)
{
	/* Workers have an mm, but have never been in user mode. */
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)) &&
	       (task->mm || task->flags & PF_EXITING);
}

/* Whether the stack will be gone, or be another task's, before task-work runs. */
static bool is_leaving(const struct task_struct *task, const struct pt_regs *regs,
		       const struct cct_user_regs *saved)
{
	return task->flags & (PF_EXITING | PF_SIGNALED) || task->in_execve ||
	       (saved->after_syscall && cct_in_last_syscall(regs));
}

/* Such a walk is always deferred, and so needs a stack that outlasts the system call. */
bool cct_can_walk_later(void)
{
	const struct pt_regs *regs = task_pt_regs(current);

	return !has_user_context(current) ||
	       !(current->flags & (PF_EXITING | PF_SIGNALED) || current->in_execve ||
		 task_is_stopped_or_traced(current) || cct_in_last_syscall(regs) ||
		 cct_in_sigreturn(regs));
}

/* Exec and exit wake the parent of a vfork() before they let go of its stack. */
static bool has_returned_stack(const struct task_struct *task)
{
	return !task->vfork_done &&
	       READ_ONCE(rcu_dereference_sched(task->real_parent)->mm) == task->mm;
}

static bool should_defer(struct cct_sampler *sampler, const struct cct_user_chain *chain)
{
	switch (chain->ending) {
	case CCTRACE_ENDING_STALE_MAP:
	case CCTRACE_ENDING_UNREADABLE_PAGE:
		return true;
	case CCTRACE_ENDING_TABLE_LATE:
		return cct_tables_are_served(sampler->walker->tables);
	case CCTRACE_ENDING_DEPTH_LIMIT:
		return chain->nr_frames < sampler->core->config.max_stack;
	default:
		return chain->unmapped;
	}
}

/* A callee of that function counts too, such as KASAN's check of a store. */
static bool interrupted_signal_setup(const struct cct_kernel_walk *walk)
{
	u64 callee = 0;
	u32 i;

	for (i = 0; i < walk->nr_frames; callee = walk->frames[i++])
		if ((walk->frames[i] | callee) & CCTRACE_FRAME_EXACT &&
		    cct_function_holds(&cct_signal_setup, cct_kernel_address(walk->frames[i])))
			return true;
	return false;
}

/*
 * An NMI can arrive before entry code has saved the registers, and any interrupt
 * while sigreturn, or the delivery of a signal, has rewritten half of them.
 */
static bool regs_are_torn(const struct cct_kernel_walk *kernel, const struct pt_regs *regs)
{
	return (kernel->regs && in_nmi() && !kernel->reached_user) ||
	       (kernel->interrupted &&
		(cct_in_sigreturn(regs) || interrupted_signal_setup(kernel)));
}

/* Compares a complete chain with what a walk finds that uses no cache. */
static noinline void check_user_chain(struct cct_sampler *sampler, const struct cct_map *map,
				      const struct cct_user_regs *regs, bool from_user,
				      const struct cct_user_chain *chain)
{
	struct cct_user_chain reference = { .frames = chain->frames + chain->nr_frames };

	cct_walk_afresh(sampler->walker, map, regs, from_user, &reference);
	cct_count(sampler->core, USER_CHECKED);
	if (reference.ending != chain->ending || reference.nr_frames != chain->nr_frames ||
	    memcmp(reference.frames, chain->frames, chain->nr_frames * sizeof(u64)))
		cct_count(sampler->core, USER_MISMATCHES);
}

/* @kernel is NULL for a sample in user mode. Returns the cookie, if there is one. */
static u64 user_half(struct cct_sampler *sampler, const struct cct_trigger *trigger,
		     const struct cct_kernel_walk *kernel, struct cct_user_chain *chain)
{
	struct task_struct *task = trigger->task;
	struct pt_regs *regs = kernel ? task_pt_regs(task) : trigger->regs;
	struct mm_struct *mm = task->mm;
	struct cct_deferral deferral __uninitialized;
	struct cct_map *map;
	bool leaving;

	/* Only the new address space of an exec has no map while the exec lasts. */
	map = mm ? cct_map_of(sampler->walker->maps, mm) : NULL;
	if (unlikely(!map && (!mm || task->in_execve))) {
		chain->ending = CCTRACE_ENDING_EXITED;
		return 0;
	}

	if (unlikely(kernel && regs_are_torn(kernel, regs))) {
		deferral = (struct cct_deferral) {
			.task = task,
			.regs_state = CCT_REGS_UNSAVED,
			.bystander = trigger->bystander,
			.periodic = trigger->periodic,
		};
		chain->ending = CCTRACE_ENDING_STACK_MOVED;
		return cct_defer_walk(sampler->requests, &deferral, chain);
	}
	if (unlikely(!cct_is_native(regs))) {
		chain->ending = CCTRACE_ENDING_COMPAT_TASK;
		return 0;
	}

	cct_save_user_regs(&deferral.regs, task, regs);
	leaving = is_leaving(task, regs, &deferral.regs);
	if (unlikely(leaving && has_returned_stack(task))) {
		chain->ending = CCTRACE_ENDING_EXITED;
		return 0;
	}

	if (task == current && cct_map_is_fresh(map))
		cct_walk_nofault(sampler->walker, map, &deferral.regs, !kernel, chain);
	else
		chain->ending = CCTRACE_ENDING_STALE_MAP;

	if (unlikely(cct_has_flag(sampler->core, CCTRACE_F_CHECK)) &&
	    chain->ending == CCTRACE_ENDING_COMPLETE)
		check_user_chain(sampler, map, &deferral.regs, !kernel, chain);
	if (likely(chain->ending == CCTRACE_ENDING_COMPLETE) || !should_defer(sampler, chain))
		return 0;

	deferral.task = task;
	deferral.bystander = trigger->bystander;
	deferral.periodic = trigger->periodic;
	deferral.regs_state = trigger->uprobe || cct_in_sigreturn(regs) ? CCT_REGS_CHANGE :
									  CCT_REGS_STAY;
	deferral.last_map = leaving && (chain->ending == CCTRACE_ENDING_TABLE_LATE ||
					chain->ending == CCTRACE_ENDING_DEPTH_LIMIT) ? map : NULL;
	return cct_defer_walk(sampler->requests, &deferral, chain);
}

/* A check needs every frame. */
static u16 callers_flags(struct cct_sampler *sampler, const struct cct_known_chain *known)
{
	if (!cct_has_flag(sampler->core, CCTRACE_F_REPEATS) || cct_has_flag(sampler->core, CCTRACE_F_CHECK))
		return 0;
	return (known->sent ? CCTRACE_RECORD_F_SAME_CALLERS : CCTRACE_RECORD_F_KEEP_CALLERS) |
	       cct_slot_of(sampler->walker, known) << CCTRACE_RECORD_SLOT_SHIFT;
}

/* @frames are both halves, which leave out callers that the ring already has. */
static noinline u64 id_of_chain(struct cct_sampler *sampler, const struct cctrace_sample *sample,
				const u64 *frames, const struct cct_user_chain *user)
{
	const u32 inner = sample->nr_kernel + !!user->nr_frames;
	const u64 rest[] = {
		user->known ? user->known->digest :
			      cct_digest(0, frames + inner, sample->nr_kernel + user->nr_frames - inner),
		sample->cookie ^ (u64)READ_ONCE(sampler->core->epoch) << 32,
		(u64)atomic_read(&sampler->walker->maps->files->buried) << 32 |
			sample->kernel_ending << 8 | user->ending,
	};

	return cct_digest(cct_digest(0, frames, inner), rest, ARRAY_SIZE(rest)) ?: 1;
}

static enum cctrace_counter walk_and_write(struct cct_sampler *sampler,
					   const struct cct_trigger *trigger)
{
	struct scratch *scratch = __this_cpu_read(*sampler->scratch);
	bool in_kernel = !trigger->regs || !user_mode(trigger->regs);
	struct cct_user_chain user = { .ending = CCTRACE_ENDING_NONE };
	const struct cct_ring *ring = this_cpu_ptr(sampler->rings);
	struct cct_kernel_walk kernel __uninitialized;
	struct cctrace_sample sample;

	if (unlikely(!scratch || !ring->shared))
		return CCTRACE_COUNT_LOST_UNTRACKED;
	/* Walking would only slow down the reader that we are waiting for. */
	if (unlikely(!cct_ring_has_room(ring, sizeof(sample))))
		return CCTRACE_COUNT_LOST_RING_FULL;

	sample.kernel_ending = CCTRACE_ENDING_NONE;
	kernel.frames = scratch->frames + 1;
	kernel.nr_frames = 0;
	if (in_kernel) {
		sample.kernel_ending = kernel_half(sampler->core, scratch, trigger, &kernel);
		if (kernel.foreign && !cct_name_frames(&scratch->names, sampler->rings,
						       kernel.frames, kernel.nr_frames))
			return CCTRACE_COUNT_LOST_RING_FULL;
	}

	sample.cookie = 0;
	user.frames = kernel.frames + kernel.nr_frames;
	if (has_user_context(trigger->task) && !(trigger->flags & CCTRACE_RECORD_F_INTERRUPT))
		sample.cookie = user_half(sampler, trigger, in_kernel ? &kernel : NULL, &user);

	sample.record.type = trigger->type;
	sample.record.flags = trigger->flags | (user.known ? callers_flags(sampler, user.known) : 0);
	sample.time = trigger->time;
	sample.value = trigger->value;
	cct_name_thread(sampler->core, trigger->task, &sample.thread);
	sample.event = trigger->event;
	sample.user_ending = user.ending;
	sample.nr_kernel = kernel.nr_frames;
	sample.nr_user = user.nr_frames;
	sample.raw_size = trigger->raw_size;
	if (unlikely(trigger->chain)) {
		sample.value = id_of_chain(sampler, &sample, kernel.frames, &user);
		*trigger->chain = sample.value;
		if (scratch->sent[sample.value % SENT_CHAINS] == sample.value)
			return CCTRACE_COUNT_RECORDED;
	}
	if (!cct_ring_write(sampler->rings, &sample.record, sizeof(sample),
			    kernel.frames, (kernel.nr_frames + user.nr_frames) * sizeof(u64),
			    trigger->raw, trigger->raw_size))
		return CCTRACE_COUNT_LOST_RING_FULL;
	if (unlikely(trigger->chain))
		scratch->sent[sample.value % SENT_CHAINS] = sample.value;
	if (sample.record.flags & CCTRACE_RECORD_F_KEEP_CALLERS)
		user.known->sent = true;
	return CCTRACE_COUNT_RECORDED;
}

enum cctrace_counter cct_write_sample(struct cct_sampler *sampler,
				      const struct cct_trigger *trigger)
{
	struct cct_core *core = sampler->core;
	enum cctrace_counter outcome;

	/* The client takes these in its own time. */
	if (unlikely(!trigger->regs || trigger->type == CCTRACE_RECORD_SNAPSHOT))
		return walk_and_write(sampler, trigger);

	if (unlikely(!cct_budget_allows(this_cpu_ptr(core->budgets), trigger->periodic,
					trigger->time)))
		return CCTRACE_COUNT_OVER_BUDGET;
	outcome = walk_and_write(sampler, trigger);
	cct_spend(core, trigger->periodic, trigger->time, max_t(s64, cct_now() - trigger->time, 0));
	return outcome;
}

int cct_sampler_alloc(struct cct_sampler *sampler)
{
	/* A check puts a second kernel chain where the user chain goes, or a second user chain behind it. */
	size_t nr_frames = 1 + max_kernel_frames(sampler->core) + CCT_MAX_KERNEL_FRAMES;

	BUILD_BUG_ON(2 * CCT_HANDLER_FRAMES > CCT_MAX_KERNEL_FRAMES);
	BUILD_BUG_ON(CCT_KNOWN_CHAIN_BITS + CCTRACE_RECORD_SLOT_SHIFT > 16);
	sampler->scratch = cct_cpu_buffers_alloc(sizeof(struct scratch) + nr_frames * sizeof(u64));
	return sampler->scratch ? 0 : -ENOMEM;
}

void cct_sampler_free(struct cct_sampler *sampler)
{
	cct_cpu_buffers_free(sampler->scratch);
}
