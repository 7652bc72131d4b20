/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a session that all its other parts need. */
#ifndef CCTRACE_CORE_CORE_H
#define CCTRACE_CORE_CORE_H

#include <linux/irq_work.h>
#include <linux/pid_namespace.h>
#include <linux/timekeeping.h>
#include <linux/wait.h>
#include <uapi/cctrace.h>

#include "core/budget.h"
#include "core/guard.h"
#include "core/quota.h"

#define CCT_ALL_FLAGS							\
	(CCTRACE_F_FRAME_POINTERS | CCTRACE_F_NO_WAIT | CCTRACE_F_CHECK | \
	 CCTRACE_F_OFF_CPU | CCTRACE_F_WAKERS | CCTRACE_F_SOME_CPUS |	\
	 CCTRACE_F_FILE_EVENTS | CCTRACE_F_FILTERS | CCTRACE_F_REPEATS | \
	 CCTRACE_F_SPANS | CCTRACE_F_RUNTIMES | CCTRACE_F_CHECKPOINTS)

#define CCT_MAX_THREADS	32768

/* A session only moves forward through these. */
enum cct_phase {
	CCT_OPENED,
	CCT_BROKEN,		/* configuring it failed; it can only be closed */
	CCT_CONFIGURED,
	CCT_STARTED,
	CCT_STOPPED,
};

struct cct_config {
	u32 flags;
	u32 max_stack;
	u32 ring_bytes;
	u32 max_pause_ms;
	u32 requests;
	u32 budget_rates[CCT_NR_BUDGETS];
	u64 table_bytes;
	u64 min_wait_ns;
};

struct cct_stats {
	u64 count[CCTRACE_NR_COUNTERS];
};

/**
 * struct cct_core - a session's configuration, statistics and client
 * @phase: written with release order; the other parts exist from CCT_CONFIGURED on
 * @config: constant from CCT_CONFIGURED on
 * @hurried: the client is leaving, or has left: nothing may wait for it or for a task
 * @stats: by enum cctrace_counter
 * @budgets: what each CPU has spent
 * @pid_ns: the opener's namespace, in which records name threads
 * @start_ns: when recording began, or 0
 * @stop_ns: when it ended, or 0
 * @epoch: changes when the client is about to forget what it has been told
 * @pollers: the client's threads in poll()
 * @wake_reader: wakes those that wait for records, from any context
 * @filling: the CPUs whose rings may hold enough for that
 * @wake_server: wakes those that wait for a table to be wanted
 * @id: for listings
 * @owner: the process that opened the device
 * @node: in the list of open sessions
 * @held: by enum cctrace_held
 */
struct cct_core {
	enum cct_phase phase;
	struct cct_config config;
	bool hurried;
	struct cct_stats __percpu *stats;
	struct cct_budget __percpu *budgets;
	struct pid_namespace *pid_ns;
	u64 start_ns;
	u64 stop_ns;
	u32 epoch;

	wait_queue_head_t pollers ____cacheline_aligned;
	struct irq_work wake_reader;
	struct cpumask filling;
	struct irq_work wake_server;

	u32 id;
	struct pid *owner;
	struct list_head node;

	struct cct_quota held[CCTRACE_NR_HELD];
};

/* Unbound, so that one work that blocks holds up no other. */
extern struct workqueue_struct *cct_workqueue;

/* Current becomes the owner. Free a core a grace period after it was closed. */
int cct_core_open(struct cct_core *core);
void cct_core_close(struct cct_core *core);
void cct_core_free(struct cct_core *core);

/* Visits the open sessions from the id @from on, until @visit returns non-zero. */
int cct_for_each_core(u32 from, int (*visit)(struct cct_core *, void *), void *arg);

/* Whether @task belongs to a process that has a session open. Any context. */
bool cct_is_client(struct task_struct *task);

static inline void cct_set_phase(struct cct_core *core, enum cct_phase phase)
{
	/* Whoever sees the phase also sees the parts that it promises. */
	smp_store_release(&core->phase, phase);
}

static inline enum cct_phase cct_phase(const struct cct_core *core)
{
	/* Pairs with cct_set_phase(). */
	return smp_load_acquire(&core->phase);
}

static inline bool cct_recording(const struct cct_core *core)
{
	return cct_phase(core) == CCT_STARTED;
}

static inline bool cct_has_flag(const struct cct_core *core, u32 flag)
{
	return core->config.flags & flag;
}

static inline bool cct_is_hurried(const struct cct_core *core)
{
	return READ_ONCE(core->hurried);
}

#define cct_count_add(core, counter, amount) \
	this_cpu_add((core)->stats->count[CCTRACE_COUNT_##counter], amount)
#define cct_count(core, counter)	cct_count_add(core, counter, 1)

/* Counts one event of a traced task. @outcome is RECORDED, or the way it was lost. */
static inline void cct_count_event(struct cct_core *core, enum cctrace_counter outcome)
{
	cct_count(core, FIRED);
	this_cpu_inc(core->stats->count[outcome]);
	if (unlikely(outcome == CCTRACE_COUNT_OVER_BUDGET))
		cct_count(core, LOST_UNTRACKED);
}

/* Under the guard. */
static inline void cct_spend(struct cct_core *core, bool periodic, u64 began, u64 spent)
{
	cct_budget_spend(this_cpu_ptr(core->budgets), core->config.budget_rates, periodic, began,
			 spent);
}

void cct_sum_stats(const struct cct_core *core, struct cct_stats *sum);

static inline void cct_name_thread(const struct cct_core *core, struct task_struct *task,
				   struct cctrace_thread *thread)
{
	if (likely(!core->pid_ns->level)) {
		thread->pid = task->tgid;
		thread->tid = task->pid;
	} else {
		thread->pid = task_tgid_nr_ns(task, core->pid_ns);
		thread->tid = task_pid_nr_ns(task, core->pid_ns);
	}
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
}

static inline u64 cct_now(void)
{
	return ktime_get_mono_fast_ns();
}

/* A zeroed buffer for each CPU, on its node. CPUs that are absent get NULL. */
void * __percpu *cct_cpu_buffers_alloc(size_t size);
void cct_cpu_buffers_free(void * __percpu *buffers);

#endif /* CCTRACE_CORE_CORE_H */
