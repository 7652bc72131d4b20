/* SPDX-License-Identifier: GPL-2.0-only */
/* From an event to a record: both walks, and the decision to defer. */
#ifndef CCTRACE_SAMPLE_SAMPLE_H
#define CCTRACE_SAMPLE_SAMPLE_H

#include "defer/defer.h"

/**
 * struct cct_sampler - what it takes to sample a task
 * @core: the session
 * @rings: get the samples
 * @walker: for user stacks
 * @requests: for those that it cannot walk at once
 * @scratch: memory for the holder of each CPU's guard
 */
struct cct_sampler {
	struct cct_core *core;
	struct cct_ring __percpu *rings;
	struct cct_walker *walker;
	struct cct_requests *requests;
	void * __percpu *scratch;
};

int cct_sampler_alloc(struct cct_sampler *sampler);
void cct_sampler_free(struct cct_sampler *sampler);

/**
 * struct cct_trigger - what causes a sample
 * @task: current, or a task that is held off its CPU
 * @regs: for current, the event's registers; NULL for a held task
 * @tracepoint: the name of the tracepoint that made up @regs, or NULL
 * @callee: with @returned, the function to put back on the chain, or 0
 * @chain: for a CHAIN record, receives its id. The record is not written twice.
 * @raw: the event's fields
 * @raw_size: their size
 * @time: as in struct cctrace_sample
 * @value: likewise
 * @event: likewise
 * @type: of the record
 * @flags: of the record; with CCTRACE_RECORD_F_INTERRUPT there is no user half
 * @kprobe: the event is a kprobe
 * @returned: and a return probe
 * @fprobe: the event is an fprobe
 * @uprobe: the event is a uprobe
 * @periodic: the event is a timer or a counter
 * @bystander: @task is not traced, and has only woken one that is
 */
struct cct_trigger {
	struct task_struct *task;
	struct pt_regs *regs;
	const char *tracepoint;
	unsigned long callee;
	u64 *chain;
	void *raw;
	u32 raw_size;
	u64 time;
	u64 value;
	u16 event;
	u16 type;
	u16 flags;
	bool kprobe;
	bool returned;
	bool fprobe;
	bool uprobe;
	bool periodic;
	bool bystander;
};

/* Whether a sample of current loses nothing if it is taken after a wait, from outside. */
bool cct_can_walk_later(void);

/* Under the guard. Returns RECORDED, or the counter for the way it was lost. */
enum cctrace_counter cct_write_sample(struct cct_sampler *sampler,
				      const struct cct_trigger *trigger);

#endif /* CCTRACE_SAMPLE_SAMPLE_H */
