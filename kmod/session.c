// SPDX-License-Identifier: GPL-2.0-only
/* The life of a session: how its parts connect, and the order in which they start and stop. */
#include <linux/module.h>

#include "defer/flush.h"
#include "defer/park.h"
#include "events/snapshot.h"
#include "session.h"

#define SWEEP_INTERVAL	(HZ / 10)
/* With many files, sweeps are further apart. */
#define FILES_A_SECOND	20000
#define SWEEPS_FOR_MAPS	32

/* How long a close waits for the teardown, so that an rmmod can follow at once. */
#define CLOSE_TIMEOUT	HZ

static void connect_parts(struct cct_session *session)
{
	struct cct_core *core = &session->core;
	struct cct_targets *targets = &session->targets;
	struct cct_requests *requests = &session->requests;
	struct cct_sampler *sampler = &session->sampler;
	struct cct_walker *walker = &session->walker;

	*walker = (struct cct_walker) { core, session->rings, &session->maps, &session->tables };
	*requests = (struct cct_requests) { core, session->rings, walker };
	*sampler = (struct cct_sampler) { core, session->rings, walker, requests };
	session->offcpu = (struct cct_offcpu) { core, sampler, targets };
	session->hooks = (struct cct_hooks) {
		core, targets, &session->maps, requests, &session->offcpu
	};
	session->sweeper.rings = session->rings;
	session->events.core = core;
	session->events.sampler = sampler;
	session->events.targets = targets;
	session->spans.core = core;
	session->spans.sampler = sampler;
	session->spans.targets = targets;
}

static int alloc_parts(struct cct_session *session)
{
	session->rings = cct_rings_alloc(&session->core);
	connect_parts(session);
	cct_parking_init(&session->requests);
	if (!session->rings)
		return -ENOMEM;

	return cct_targets_alloc(&session->targets) ?:
	       cct_files_alloc(&session->files) ?:
	       cct_maps_alloc(&session->maps, &session->files) ?:
	       cct_tables_alloc(&session->tables) ?:
	       cct_walker_alloc(&session->walker) ?:
	       cct_requests_alloc(&session->requests) ?:
	       cct_sampler_alloc(&session->sampler) ?:
	       cct_offcpu_alloc(&session->offcpu) ?:
	       cct_perf_events_alloc(&session->events);
}

static void sweep(struct work_struct *work)
{
	struct cct_session *session = container_of(work, struct cct_session, sweep.work);
	unsigned long files;

	/* The client is finishing with all files, and they go when it closes the device. */
	if (cct_phase(&session->core) == CCT_STOPPED)
		return;
	if (!(++session->sweeps % SWEEPS_FOR_MAPS))
		cct_maps_sweep(&session->maps);
	files = cct_files_sweep(&session->sweeper, cct_requests_hold_copies(&session->requests));
	queue_delayed_work(cct_workqueue, &session->sweep,
			   SWEEP_INTERVAL + files * HZ / FILES_A_SECOND);
}

int cct_session_configure(struct cct_session *session, const struct cct_config *config)
{
	int err;

	session->core.config = *config;
	err = alloc_parts(session) ?: cct_hooks_attach(&session->hooks);
	cct_set_phase(&session->core, err ? CCT_BROKEN : CCT_CONFIGURED);
	if (!err)
		queue_delayed_work(cct_workqueue, &session->sweep, SWEEP_INTERVAL);
	return err;
}

int cct_session_start(struct cct_session *session)
{
	struct cct_core *core = &session->core;
	int err = cct_map_targets(&session->targets, &session->sampler);

	if (err)
		return err;

	/* Handlers do nothing before the phase changes, so all events start at one instant. */
	cct_perf_events_enable(&session->events);
	WRITE_ONCE(core->start_ns, cct_now());
	cct_set_phase(core, CCT_STARTED);
	cct_spans_start(&session->spans);
	return cct_has_flag(core, CCTRACE_F_OFF_CPU) ? cct_offcpu_start(&session->offcpu) : 0;
}

int cct_session_checkpoint(struct cct_session *session, u64 time)
{
	cct_spans_checkpoint(&session->spans);
	if (cct_has_flag(&session->core, CCTRACE_F_OFF_CPU))
		return cct_offcpu_checkpoint(&session->offcpu, min(time, cct_now()));
	return cct_requests_flush(&session->requests);
}

void cct_session_forget(struct cct_session *session)
{
	WRITE_ONCE(session->core.epoch, session->core.epoch + 1);
	cct_spans_forget(&session->spans);
}

/* After this, no handler writes a record or queues a request. */
static void quiesce(struct cct_session *session)
{
	cct_set_phase(&session->core, CCT_STOPPED);
	/* Handlers run with preemption off. */
	if (!session->quiesced)
		synchronize_rcu();
	session->quiesced = true;
}

int cct_session_stop(struct cct_session *session)
{
	int err = cct_spans_prepare_stop(&session->spans);

	err = cct_offcpu_prepare_stop(&session->offcpu) ?: err;
	WRITE_ONCE(session->core.stop_ns, cct_now());
	quiesce(session);
	cct_perf_events_release(&session->events);
	cct_offcpu_stop(&session->offcpu);
	cct_spans_stop(&session->spans);
	err = cct_requests_flush(&session->requests) ?: err;
	cct_perf_events_await_release(&session->events);
	return err;
}

static void put_session(struct cct_session *session)
{
	if (!refcount_dec_and_test(&session->users))
		return;
	cct_spans_free(&session->spans);
	cct_offcpu_free(&session->offcpu);
	cct_sampler_free(&session->sampler);
	cct_requests_free(&session->requests);
	cct_walker_free(&session->walker);
	cct_tables_free(&session->tables);
	cct_maps_free(&session->maps);
	cct_files_free(&session->sweeper);
	cct_targets_free(&session->targets);
	cct_rings_free(session->rings);
	cct_core_free(&session->core);
	kfree(session);
}

/* The part of the teardown that depends on no one, and ends the session's cost. */
static void detach(struct work_struct *work)
{
	struct cct_session *session = container_of(work, struct cct_session, detach);

	cct_perf_events_free(&session->events);
	cct_spans_detach(&session->spans);
	/* This waits for the hooks of the spans too. */
	cct_hooks_detach(&session->hooks);
	put_session(session);
}

/*
 * The part that a traced task or a file system can hold up for ever. It holds the
 * module meanwhile, so that rmmod says EBUSY where it would otherwise hang.
 */
static void let_go(struct work_struct *work)
{
	struct cct_session *session = container_of(work, struct cct_session, let_go);

	quiesce(session);
	cct_requests_cancel_all(&session->requests);
	cancel_delayed_work_sync(&session->sweep);
	cct_files_unpin(&session->files);
	cct_spans_let_go(&session->spans);
	cct_requests_drain(&session->requests);
	/* The last requests may have added some. */
	cct_files_unpin(&session->files);
	module_put(THIS_MODULE);
	complete(&session->has_let_go);

	cct_parking_exit(&session->requests);
	put_session(session);
}

struct cct_session *cct_session_open(void)
{
	struct cct_session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session || cct_core_open(&session->core)) {
		kfree(session);
		return NULL;
	}
	session->targets.client = current->tgid;
	mutex_init(&session->lock);
	session->sweeper.files = &session->files;
	INIT_DELAYED_WORK(&session->sweep, sweep);
	INIT_WORK(&session->detach, detach);
	INIT_WORK(&session->let_go, let_go);
	init_completion(&session->has_let_go);
	cct_files_setup(&session->files, &session->core);
	cct_tables_setup(&session->tables, &session->files);
	cct_perf_events_setup(&session->events);
	cct_spans_setup(&session->spans);
	return session;
}

/*
 * This runs from task-work, perhaps ahead of one of the session's own requests,
 * so it must not wait for them without a limit.
 */
void cct_session_close(struct cct_session *session)
{
	cct_core_close(&session->core);
	cct_tables_hurry(&session->tables);

	refcount_set(&session->users, 3);
	__module_get(THIS_MODULE);
	queue_work(cct_workqueue, &session->detach);
	queue_work(cct_workqueue, &session->let_go);
	wait_for_completion_timeout(&session->has_let_go, CLOSE_TIMEOUT);
	put_session(session);
}

int __init cct_sessions_init(void)
{
	cct_spans_init();
	cct_workqueue = alloc_workqueue("cctrace", WQ_UNBOUND, 0);
	return cct_workqueue ? 0 : -ENOMEM;
}

void cct_sessions_exit(void)
{
	destroy_workqueue(cct_workqueue);
}
