// SPDX-License-Identifier: GPL-2.0-only
/* The life of a session, and the order in which its parts start and stop. */
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include "events/snapshot.h"
#include "sample/settle.h"
#include "session.h"

static LIST_HEAD(sessions);
static DEFINE_MUTEX(sessions_lock);
static struct workqueue_struct *teardown_queue;

static void set_phase(struct cct_session *session, enum cct_phase phase)
{
	/* Whoever sees the phase also sees the parts that it promises. */
	smp_store_release(&session->phase, phase);
}

/* Neither is a hard irq_work: on PREEMPT_RT the lock of a wait queue sleeps. */
static void wake_reader(struct irq_work *work)
{
	struct cct_session *session = container_of(work, struct cct_session, wake_reader);

	wake_up_poll(&session->pollers, EPOLLIN | EPOLLRDNORM);
}

static void wake_server(struct irq_work *work)
{
	struct cct_session *session = container_of(work, struct cct_session, wake_server);

	wake_up_poll(&session->pollers, EPOLLPRI);
}

int cct_session_configure(struct cct_session *session, const struct cct_config *config)
{
	int err;

	session->config = *config;
	err = cct_cpus_alloc(session) ?:
	      cct_targets_alloc(&session->targets) ?:
	      cct_files_alloc(&session->files) ?:
	      cct_maps_alloc(&session->maps) ?:
	      cct_tables_alloc(&session->tables) ?:
	      cct_requests_alloc(session) ?:
	      cct_offcpu_alloc(session) ?:
	      cct_counters_alloc(session) ?:
	      cct_hooks_attach(session);

	set_phase(session, err ? CCT_BROKEN : CCT_CONFIGURED);
	return err;
}

int cct_session_start(struct cct_session *session)
{
	int err = cct_map_targets(session);

	if (err)
		return err;

	WRITE_ONCE(session->start_ns, cct_now());
	set_phase(session, CCT_STARTED);
	cct_counters_enable(session);
	return cct_has_flag(session, CCTRACE_F_OFF_CPU) ? cct_offcpu_start(session) : 0;
}

/* After this, no handler writes a record or queues a request. */
static void quiesce(struct cct_session *session)
{
	set_phase(session, CCT_STOPPED);
	/* Handlers run with preemption off. */
	synchronize_rcu();
}

int cct_session_stop(struct cct_session *session)
{
	int err;

	WRITE_ONCE(session->stop_ns, cct_now());
	quiesce(session);
	cct_offcpu_stop(session);
	err = cct_requests_settle(session);
	cct_counters_release(session);
	return err;
}

static void teardown(struct work_struct *work)
{
	struct cct_session *session = container_of(work, struct cct_session, teardown);

	quiesce(session);
	cct_requests_abandon(session);
	cct_counters_free(session);
	cct_hooks_detach(session);
	irq_work_sync(&session->wake_reader);
	irq_work_sync(&session->wake_server);

	cct_offcpu_free(&session->offcpu);
	cct_requests_free(&session->requests);
	cct_maps_free(&session->maps);
	cct_tables_free(session);
	cct_files_free(&session->files);
	cct_targets_free(&session->targets);
	cct_cpus_free(session);
	put_pid(session->owner);
	put_pid_ns(session->pid_ns);
	kfree(session);
}

struct cct_session *cct_session_open(void)
{
	static u32 last_id;
	struct cct_session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return NULL;
	session->cpus = alloc_percpu(struct cct_cpu);
	if (!session->cpus) {
		kfree(session);
		return NULL;
	}

	session->pid_ns = get_pid_ns(task_active_pid_ns(current));
	session->owner = get_pid(task_tgid(current));
	session->targets.client = current->tgid;
	mutex_init(&session->lock);
	init_waitqueue_head(&session->pollers);
	init_irq_work(&session->wake_reader, wake_reader);
	init_irq_work(&session->wake_server, wake_server);
	INIT_WORK(&session->teardown, teardown);
	cct_files_setup(&session->files);
	cct_tables_setup(&session->tables);
	cct_counters_setup(&session->counters);

	mutex_lock(&sessions_lock);
	session->id = ++last_id;
	list_add_tail_rcu(&session->node, &sessions);
	mutex_unlock(&sessions_lock);
	return session;
}

/*
 * This runs from task-work, perhaps ahead of one of the session's own requests,
 * so it must not wait for them.
 */
void cct_session_close(struct cct_session *session)
{
	mutex_lock(&sessions_lock);
	list_del_rcu(&session->node);
	mutex_unlock(&sessions_lock);

	set_phase(session, CCT_STOPPED);
	cct_tables_close(&session->tables);
	queue_work(teardown_queue, &session->teardown);
}

int cct_sessions_for_each(u32 from, int (*visit)(struct cct_session *, void *), void *arg)
{
	struct cct_session *session;
	int ret = 0;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, node) {
		ret = session->id >= from ? visit(session, arg) : 0;
		if (ret)
			break;
	}
	mutex_unlock(&sessions_lock);
	return ret;
}

bool cct_is_client(struct task_struct *task)
{
	struct cct_session *session;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(session, &sessions, node)
		found |= session->owner == task_tgid(task);
	rcu_read_unlock();
	return found;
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
