/* SPDX-License-Identifier: GPL-2.0-only */
/* A session: everything that belongs to one open of the device. */
#ifndef CCTRACE_SESSION_H
#define CCTRACE_SESSION_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <uapi/cctrace.h>

#include "code/files.h"
#include "code/map.h"
#include "code/tables.h"
#include "events/counters.h"
#include "events/hooks.h"
#include "events/offcpu.h"
#include "events/targets.h"
#include "sample/cpu.h"
#include "sample/defer.h"

#define CCT_ALL_FLAGS							\
	(CCTRACE_F_FRAME_POINTERS | CCTRACE_F_NO_WAIT | CCTRACE_F_CHECK | \
	 CCTRACE_F_OFF_CPU | CCTRACE_F_WAKERS | CCTRACE_F_SOME_CPUS)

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
	u64 table_bytes;
	u64 min_wait_ns;
};

/**
 * struct cct_session - one client's recording
 * @phase: written with release order; the parts exist from CCT_CONFIGURED on
 * @config: constant from CCT_CONFIGURED on
 * @cpus: counters from the start, and later rings and scratch memory
 * @pid_ns: the opener's namespace, in which records name threads
 * @targets: which tasks are traced
 * @maps: where their code is
 * @files: the files that the code comes from
 * @tables: the unwind tables of those files
 * @requests: deferred walks
 * @offcpu: where each thread's time goes
 * @counters: the perf events that take samples
 * @hooks: probes on the scheduler and on address spaces
 * @pollers: the client's threads in poll()
 * @wake_reader: wakes those that wait for records, from any context
 * @wake_server: wakes those that wait for a table to be wanted
 * @lock: serializes commands
 * @id: for listings
 * @owner: the process that opened the device
 * @start_ns: when recording began, or 0
 * @stop_ns: when it ended, or 0
 * @node: in the list of open sessions
 * @teardown: frees the session after it is closed
 *
 * Commands and mappings hold the device's file open, and the teardown waits for
 * hooks and requests, so a session needs no reference count.
 */
struct cct_session {
	enum cct_phase phase;
	struct cct_config config;
	struct cct_cpu __percpu *cpus;
	struct pid_namespace *pid_ns;

	struct cct_targets targets;
	struct cct_maps maps;
	struct cct_files files;
	struct cct_tables tables;
	struct cct_requests requests;
	struct cct_offcpu offcpu;
	struct cct_counters counters;
	struct cct_hooks hooks;

	wait_queue_head_t pollers;
	struct irq_work wake_reader;
	struct irq_work wake_server;

	struct mutex lock;
	u32 id;
	struct pid *owner;
	u64 start_ns;
	u64 stop_ns;
	struct list_head node;
	struct work_struct teardown;
};

static inline enum cct_phase cct_phase(const struct cct_session *session)
{
	/* Pairs with set_phase(). */
	return smp_load_acquire(&session->phase);
}

static inline bool cct_recording(const struct cct_session *session)
{
	return cct_phase(session) == CCT_STARTED;
}

static inline bool cct_has_flag(const struct cct_session *session, u32 flag)
{
	return session->config.flags & flag;
}

#define cct_count_add(session, counter, amount) \
	this_cpu_add((session)->cpus->count[CCTRACE_COUNT_##counter], amount)
#define cct_count(session, counter)	cct_count_add(session, counter, 1)

int cct_sessions_init(void);
void cct_sessions_exit(void);

struct cct_session *cct_session_open(void);
void cct_session_close(struct cct_session *session);

/* The caller of these holds the session's lock and has checked its phase. */
int cct_session_configure(struct cct_session *session, const struct cct_config *config);
int cct_session_start(struct cct_session *session);
int cct_session_stop(struct cct_session *session);

/* Visits the open sessions from the id @from on, until @visit returns non-zero. */
int cct_sessions_for_each(u32 from, int (*visit)(struct cct_session *, void *), void *arg);

/* Whether @task belongs to a process that has a session open. Any context. */
bool cct_is_client(struct task_struct *task);

#endif /* CCTRACE_SESSION_H */
