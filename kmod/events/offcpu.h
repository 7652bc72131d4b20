/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Off-CPU recording: a thread's chain when it leaves its CPU, the length of the
 * wait when it gets one back, and an account of where all its time went.
 */
#ifndef CCTRACE_EVENTS_OFFCPU_H
#define CCTRACE_EVENTS_OFFCPU_H

#include "events/softirqs.h"
#include "events/targets.h"
#include "sample/sample.h"

/*
 * There is one of @accounts for each slot of @tasks. With @walks_late, a chain is
 * taken when its wait ends, and only if that was long enough. @softirqs is for wakers.
 */
struct cct_offcpu {
	struct cct_core *core;
	struct cct_sampler *sampler;
	struct cct_targets *targets;
	struct cct_slots tasks;
	struct cct_account *accounts;
	struct cct_softirqs __percpu *softirqs;
	bool walks_late;
};

int cct_offcpu_alloc(struct cct_offcpu *offcpu);
void cct_offcpu_free(struct cct_offcpu *offcpu);

/* Opens the accounts of the threads that exist, with the chains of those that wait. */
int cct_offcpu_start(struct cct_offcpu *offcpu);
/* Writes the waits and the totals up to @time, which has passed. Fails if the caller is killed. */
int cct_offcpu_checkpoint(struct cct_offcpu *offcpu, u64 time);
/* Takes the chains that the waits in progress still lack. */
int cct_offcpu_prepare_stop(struct cct_offcpu *offcpu);
/* Closes all accounts of a quiesced session. */
void cct_offcpu_stop(struct cct_offcpu *offcpu);

void cct_offcpu_note_exec(struct cct_offcpu *offcpu);
void cct_offcpu_on_switch(void *offcpu, bool preempt, struct task_struct *prev,
			  struct task_struct *next, unsigned int prev_state);
void cct_offcpu_on_waking(void *offcpu, struct task_struct *task);
void cct_offcpu_on_softirq_raise(void *offcpu, unsigned int nr);
void cct_offcpu_on_softirq_entry(void *offcpu, unsigned int nr);

#endif /* CCTRACE_EVENTS_OFFCPU_H */
