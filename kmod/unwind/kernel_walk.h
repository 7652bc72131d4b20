/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel stack walker. */
#ifndef CCTRACE_KERNEL_WALK_H
#define CCTRACE_KERNEL_WALK_H

#include <linux/ptrace.h>
#include <uapi/cctrace.h>

#include "unwind/kernel_stepper.h"

/* More than a kernel stack has room for. */
#define CCT_MAX_KERNEL_FRAMES	2048

/**
 * struct cct_kernel_walk - one walk
 * @task: current, or a task that is held off its CPU
 * @regs: for current, real registers or those that a tracepoint makes up
 * @kprobe: @regs come from a kprobe, so ip is one past the probed instruction
 * @returned: it is a return probe, and ip is a return address after all
 * @fprobe: @regs come from an fprobe, which may have made them up
 * @reference: leave every step to the kernel's unwinder
 * @cache: for this walk's use alone
 * @frames: receives the chain, as KERNEL frames even outside the image
 * @max_frames: the room in @frames, at least 1
 * @nr_frames: the length of the chain
 * @foreign: some frame is outside the kernel's image
 * @interrupted: the chain passes through an interrupt or exception of the kernel
 * @reached_user: it arrived at a full set of user registers
 */
struct cct_kernel_walk {
	struct task_struct *task;
	struct pt_regs *regs;
	bool kprobe;
	bool returned;
	bool fprobe;
	bool reference;
	struct cct_step_cache *cache;
	u64 *frames;
	u32 max_frames;
	u32 nr_frames;
	bool foreign;
	bool interrupted;
	bool reached_user;
};

void cct_kernel_walk_init(void);
enum cctrace_ending cct_walk_kernel(struct cct_kernel_walk *walk);
bool cct_interrupted_signal_setup(const struct cct_kernel_walk *walk);
struct pt_regs *cct_interrupted_regs(void);

static inline unsigned long cct_kernel_address(u64 frame)
{
	return frame | ~CCTRACE_FRAME_PAYLOAD;
}

#endif /* CCTRACE_KERNEL_WALK_H */
