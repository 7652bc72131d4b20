/* SPDX-License-Identifier: GPL-2.0-only */
/* A session: everything that belongs to one open of the device. */
#ifndef CCTRACE_SESSION_H
#define CCTRACE_SESSION_H

#include "code/release.h"
#include "events/hooks.h"
#include "events/perf_events.h"
#include "spans/spans.h"

/**
 * struct cct_session - one client's recording
 * @core: its configuration, statistics and client
 * @rings: one for each CPU
 * @targets: which tasks are traced
 * @walker: walks their user stacks
 * @sampler: takes their samples
 * @maps: where their code is
 * @files: the files that the code comes from
 * @tables: the unwind tables of those files
 * @requests: deferred walks
 * @offcpu: where each thread's time goes
 * @events: the perf events that take samples
 * @spans: pairs the begins and ends among them
 * @hooks: probes on the scheduler and on address spaces
 * @lock: serializes commands
 * @quiesced: no handler is running, or will
 * @sweeper: lets go of files
 * @sweep: runs it, while the session lasts
 * @sweeps: how often it has
 * @detach: after the close, takes away the events and the hooks
 * @let_go: meanwhile, lets go of requests and files
 * @has_let_go: it has
 * @users: those two and the close; the last frees the session
 *
 * Each part points at those that it uses, and none knows this structure.
 *
 * Commands and mappings hold the device's file open, and so the session.
 */
struct cct_session {
	struct cct_core core;
	struct cct_ring __percpu *rings;
	struct cct_targets targets;
	struct cct_walker walker;
	struct cct_sampler sampler;
	struct cct_maps maps;
	struct cct_files files;
	struct cct_tables tables;
	struct cct_requests requests;
	struct cct_offcpu offcpu;
	struct cct_perf_events events;
	struct cct_spans spans;
	struct cct_hooks hooks;

	struct mutex lock;
	bool quiesced;
	struct cct_sweeper sweeper;
	struct delayed_work sweep;
	unsigned int sweeps;
	struct work_struct detach;
	struct work_struct let_go;
	struct completion has_let_go;
	refcount_t users;
};

int cct_sessions_init(void);
void cct_sessions_exit(void);

struct cct_session *cct_session_open(void);
void cct_session_close(struct cct_session *session);

/* The caller of these holds the session's lock and has checked its phase. */
int cct_session_configure(struct cct_session *session, const struct cct_config *config);
int cct_session_start(struct cct_session *session);
int cct_session_checkpoint(struct cct_session *session, u64 time);
void cct_session_forget(struct cct_session *session);
int cct_session_stop(struct cct_session *session);

#endif /* CCTRACE_SESSION_H */
