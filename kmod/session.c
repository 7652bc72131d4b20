// SPDX-License-Identifier: GPL-2.0-only
/* The life of a session: how its parts connect, and the order in which they start and stop. */
#include "defer/flush.h"
#include "events/snapshot.h"
#include "session.h"

static struct workqueue_struct *teardown_queue;

static void connect_parts(struct cct_session *session)
{
	struct cct_core *core = &session->core;
	struct cct_targets *targets = &session->targets;
	struct cct_requests *requests = &session->requests;
	struct cct_sampler *sampler = &session->sampler;
	struct cct_walker *walker = &session->walker;

	*walker = (struct cct_walker) { core, &session->maps, &session->tables };
	*requests = (struct cct_requests) { core, session->rings, walker };
	*sampler = (struct cct_sampler) { core, session->rings, walker, requests };
	session->offcpu = (struct cct_offcpu) { core, sampler, targets };
	session->hooks = (struct cct_hooks) {
		core, targets, &session->maps, requests, &session->offcpu
	};
	session->events.core = core;
	session->events.sampler = sampler;
	session->events.targets = targets;
}

static int alloc_parts(struct cct_session *session)
{
	session->rings = cct_rings_alloc(&session->core);
	connect_parts(session);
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

int cct_session_configure(struct cct_session *session, const struct cct_config *config)
{
	int err;

	session->core.config = *config;
	err = alloc_parts(session) ?: cct_hooks_attach(&session->hooks);
	cct_set_phase(&session->core, err ? CCT_BROKEN : CCT_CONFIGURED);
	return err;
}

int cct_session_start(struct cct_session *session)
{
	struct cct_core *core = &session->core;
	int err = cct_map_targets(&session->targets, &session->sampler);

	if (err)
		return err;

	WRITE_ONCE(core->start_ns, cct_now());
	cct_set_phase(core, CCT_STARTED);
	cct_perf_events_enable(&session->events);
	return cct_has_flag(core, CCTRACE_F_OFF_CPU) ? cct_offcpu_start(&session->offcpu) : 0;
}

/* After this, no handler writes a record or queues a request. */
static void quiesce(struct cct_session *session)
{
	cct_set_phase(&session->core, CCT_STOPPED);
	/* Handlers run with preemption off. */
	synchronize_rcu();
}

int cct_session_stop(struct cct_session *session)
{
	int err;

	WRITE_ONCE(session->core.stop_ns, cct_now());
	quiesce(session);
	cct_offcpu_stop(&session->offcpu);
	err = cct_requests_flush(&session->requests);
	cct_perf_events_release(&session->events);
	return err;
}

static void teardown(struct work_struct *work)
{
	struct cct_session *session = container_of(work, struct cct_session, teardown);

	quiesce(session);
	cct_requests_cancel_all(&session->requests);
	cct_perf_events_free(&session->events);
	cct_hooks_detach(&session->hooks);

	cct_offcpu_free(&session->offcpu);
	cct_sampler_free(&session->sampler);
	cct_requests_free(&session->requests);
	cct_walker_free(&session->walker);
	cct_tables_free(&session->tables);
	cct_maps_free(&session->maps);
	cct_files_free(&session->files);
	cct_targets_free(&session->targets);
	cct_rings_free(session->rings);
	cct_core_free(&session->core);
	kfree(session);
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
	INIT_WORK(&session->teardown, teardown);
	cct_files_setup(&session->files);
	cct_tables_setup(&session->tables, &session->core, &session->files);
	cct_perf_events_setup(&session->events);
	return session;
}

/*
 * This runs from task-work, perhaps ahead of one of the session's own requests,
 * so it must not wait for them.
 */
void cct_session_close(struct cct_session *session)
{
	cct_core_close(&session->core);
	cct_tables_close(&session->tables);
	queue_work(teardown_queue, &session->teardown);
}

int __init cct_sessions_init(void)
{
	teardown_queue = alloc_workqueue("cctrace", WQ_UNBOUND, 0);
	return teardown_queue ? 0 : -ENOMEM;
}

void cct_sessions_exit(void)
{
	destroy_workqueue(teardown_queue);
}
