// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pid_namespace.h>

#include "compat/sched.h"
#include "sample/sample.h"
#include "sample/user_chain.h"
#include "unwind/kernel_walk.h"

/* Compares @walk with what the kernel's unwinder finds alone. */
static noinline void check_walk(struct cct_session *session, const struct cct_kernel_walk *walk,
				enum cctrace_ending ending)
{
	struct cct_kernel_walk reference = *walk;

	reference.reference = true;
	reference.frames = walk->frames + walk->max_frames;

	cct_count(session, CHECKED);
	if (cct_walk_kernel(&reference) != ending || reference.nr_frames != walk->nr_frames ||
	    memcmp(reference.frames, walk->frames, walk->nr_frames * sizeof(u64)))
		cct_count(session, CHECK_MISMATCHES);
}

static enum cctrace_ending kernel_half(struct cct_cpu *cpu, const struct cct_trigger *trigger,
				       struct cct_kernel_walk *walk)
{
	struct cct_session *session = cpu->session;
	enum cctrace_ending ending;

	walk->task = trigger->task;
	walk->regs = trigger->regs;
	walk->kprobe = trigger->kprobe;
	walk->returned = trigger->returned;
	walk->fprobe = trigger->fprobe;
	walk->reference = false;
	walk->cache = &cpu->scratch->steps;
	walk->max_frames = min_t(u32, session->config.max_stack, CCT_MAX_KERNEL_FRAMES);

	ending = cct_walk_kernel(walk);
	if (unlikely(cct_has_flag(session, CCTRACE_F_CHECK)))
		check_walk(session, walk, ending);

	while (trigger->tracepoint && walk->nr_frames > 1 &&
	       cct_frame_is_glue(cpu, walk->frames[0], trigger->tracepoint)) {
		walk->frames++;
		walk->nr_frames--;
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

/* Exec and exit wake the parent of a vfork() before they let go of its stack. */
static bool has_returned_stack(const struct task_struct *task)
{
	return !task->vfork_done &&
	       READ_ONCE(rcu_dereference_sched(task->real_parent)->mm) == task->mm;
}

static bool later_is_better(struct cct_session *session, const struct cct_trigger *trigger,
			    const struct cct_user_chain *chain)
{
	switch (chain->ending) {
	case CCTRACE_ENDING_STALE_MAP:
	case CCTRACE_ENDING_UNREADABLE_PAGE:
		return true;
	case CCTRACE_ENDING_TABLE_LATE:
		/* The piece can arrive while the task waits anyway. */
		return cct_tables_are_served(&session->tables) &&
		       (trigger->type == CCTRACE_RECORD_WAIT_CHAIN ||
			trigger->type == CCTRACE_RECORD_SNAPSHOT ||
			cct_may_pause(session, trigger->task));
	default:
		return chain->unmapped;
	}
}

/*
 * An NMI can arrive before entry code has saved the registers, and any interrupt
 * while sigreturn, or the delivery of a signal, has rewritten half of them.
 */
static bool regs_are_torn(const struct cct_kernel_walk *kernel, const struct pt_regs *regs)
{
	return (kernel->regs && in_nmi() && !kernel->reached_user) ||
	       (kernel->interrupted &&
		(cct_in_sigreturn(regs) || cct_interrupted_signal_setup(kernel)));
}

/* @kernel is NULL for a sample in user mode. Returns the cookie, if there is one. */
static u64 user_half(struct cct_cpu *cpu, const struct cct_trigger *trigger,
		     const struct cct_kernel_walk *kernel, struct cct_user_chain *chain)
{
	struct cct_session *session = cpu->session;
	struct task_struct *task = trigger->task;
	struct pt_regs *regs = kernel ? task_pt_regs(task) : trigger->regs;
	struct mm_struct *mm = task->mm;
	struct cct_deferral deferral;
	struct cct_map *map;
	bool leaving;

	/* Only the new address space of an exec has no map while the exec lasts. */
	map = mm ? cct_map_of(&session->maps, mm) : NULL;
	if (unlikely(!map && (!mm || task->in_execve))) {
		chain->ending = CCTRACE_ENDING_EXITED;
		return 0;
	}

	if (unlikely(kernel && regs_are_torn(kernel, regs))) {
		deferral = (struct cct_deferral) { .task = task, .fate = CCT_REGS_UNSAVED };
		chain->ending = CCTRACE_ENDING_STACK_MOVED;
		return cct_defer_walk(session, &deferral, chain);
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

	/* On the way out, a map that has only lost ranges is as good as it gets. */
	if (task == current && (cct_map_is_fresh(map, mm) || (leaving && map && !map->dirty)))
		cct_walk_on_spot(cpu, map, &deferral.regs, chain);
	else
		chain->ending = CCTRACE_ENDING_STALE_MAP;

	if (likely(chain->ending == CCTRACE_ENDING_COMPLETE) ||
	    !later_is_better(session, trigger, chain))
		return 0;

	deferral.task = task;
	deferral.fate = trigger->uprobe || cct_in_sigreturn(regs) ? CCT_REGS_CHANGE : CCT_REGS_STAY;
	deferral.last_map = leaving && chain->ending == CCTRACE_ENDING_TABLE_LATE ? map : NULL;
	return cct_defer_walk(session, &deferral, chain);
}

void cct_name_thread(const struct cct_session *session, struct task_struct *task,
		     struct cctrace_thread *thread)
{
	if (likely(!session->pid_ns->level)) {
		thread->pid = task->tgid;
		thread->tid = task->pid;
	} else {
		thread->pid = task_tgid_nr_ns(task, session->pid_ns);
		thread->tid = task_pid_nr_ns(task, session->pid_ns);
	}
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
}

enum cctrace_counter cct_write_sample(struct cct_session *session,
				      const struct cct_trigger *trigger)
{
	struct cct_cpu *cpu = this_cpu_ptr(session->cpus);
	bool in_kernel = !trigger->regs || !user_mode(trigger->regs);
	enum cctrace_ending kernel_ending = CCTRACE_ENDING_NONE;
	struct cct_user_chain user = { .ending = CCTRACE_ENDING_NONE };
	struct cctrace_sample *sample;
	struct cct_kernel_walk kernel;
	u32 frame_bytes, size;
	u64 cookie = 0;

	cct_assert_guarded();
	if (unlikely(!cpu->scratch))
		return CCTRACE_COUNT_LOST_UNTRACKED;
	/* Walking would only slow down the reader that we are waiting for. */
	if (unlikely(!cct_ring_has_room(&cpu->ring, sizeof(*sample))))
		return CCTRACE_COUNT_LOST_RING_FULL;

	kernel.frames = cpu->scratch->frames;
	kernel.nr_frames = 0;
	if (in_kernel) {
		kernel_ending = kernel_half(cpu, trigger, &kernel);
		if (kernel.foreign && !cct_name_frames(cpu, kernel.frames, kernel.nr_frames))
			return CCTRACE_COUNT_LOST_RING_FULL;
	}

	user.frames = kernel.frames + kernel.nr_frames;
	if (has_user_context(trigger->task) && !(trigger->flags & CCTRACE_RECORD_F_INTERRUPT))
		cookie = user_half(cpu, trigger, in_kernel ? &kernel : NULL, &user);

	frame_bytes = (kernel.nr_frames + user.nr_frames) * sizeof(u64);
	size = sizeof(*sample) + frame_bytes + ALIGN(trigger->raw_size, sizeof(u64));
	sample = cct_ring_reserve(&cpu->ring, trigger->type, trigger->flags, size);
	if (!sample)
		return CCTRACE_COUNT_LOST_RING_FULL;

	/* The padding after the fields. */
	*(u64 *)((void *)sample + size - sizeof(u64)) = 0;
	sample->time = trigger->time;
	sample->value = trigger->value;
	sample->cookie = cookie;
	cct_name_thread(session, trigger->task, &sample->thread);
	sample->event = trigger->event;
	sample->kernel_ending = kernel_ending;
	sample->user_ending = user.ending;
	sample->nr_kernel = kernel.nr_frames;
	sample->nr_user = user.nr_frames;
	sample->raw_size = trigger->raw_size;
	memcpy(sample + 1, kernel.frames, frame_bytes);
	if (trigger->raw_size)
		memcpy((void *)(sample + 1) + frame_bytes, trigger->raw, trigger->raw_size);

	cct_ring_commit(&cpu->ring, size);
	return CCTRACE_COUNT_RECORDED;
}
