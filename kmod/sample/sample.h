/* SPDX-License-Identifier: GPL-2.0-only */
/* From an event to a record: both walks, and the decision to defer. */
#ifndef CCTRACE_SAMPLE_SAMPLE_H
#define CCTRACE_SAMPLE_SAMPLE_H

#include "session.h"

/**
 * struct cct_trigger - the occasion for a sample
 * @task: current, or a task that is held off its CPU
 * @regs: for current, the event's registers; NULL for a held task
 * @tracepoint: the name of the tracepoint that made up @regs, or NULL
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
 */
struct cct_trigger {
	struct task_struct *task;
	struct pt_regs *regs;
	const char *tracepoint;
	const void *raw;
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
};

/* Under the guard. Returns RECORDED, or the counter for the way it was lost. */
enum cctrace_counter cct_write_sample(struct cct_session *session,
				      const struct cct_trigger *trigger);

/* Counts one event of a traced task, and what became of it. */
static inline void cct_count_event(struct cct_session *session, enum cctrace_counter fate)
{
	cct_count(session, FIRED);
	this_cpu_inc(session->cpus->count[fate]);
}

void cct_name_thread(const struct cct_session *session, struct task_struct *task,
		     struct cctrace_thread *thread);

#endif /* CCTRACE_SAMPLE_SAMPLE_H */
