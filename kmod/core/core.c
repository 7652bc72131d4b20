// SPDX-License-Identifier: GPL-2.0-only
#include <linux/poll.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "core/core.h"

DEFINE_PER_CPU(bool, cct_guard_held);

struct workqueue_struct *cct_workqueue __ro_after_init;

static LIST_HEAD(cores);
static DEFINE_MUTEX(cores_lock);

/* Neither is a hard irq_work: on PREEMPT_RT the lock of a wait queue sleeps. */
static void wake_reader(struct irq_work *work)
{
	struct cct_core *core = container_of(work, struct cct_core, wake_reader);

	wake_up_poll(&core->pollers, EPOLLIN | EPOLLRDNORM);
}

static void wake_server(struct irq_work *work)
{
	struct cct_core *core = container_of(work, struct cct_core, wake_server);

	wake_up_poll(&core->pollers, EPOLLPRI);
}

int cct_core_open(struct cct_core *core)
{
	static u32 last_id;

	core->stats = alloc_percpu(struct cct_stats);
	core->budgets = alloc_percpu(struct cct_budget);
	if (!core->stats || !core->budgets) {
		free_percpu(core->stats);
		free_percpu(core->budgets);
		return -ENOMEM;
	}
	core->held[CCTRACE_HELD_FILES].limit = SZ_64M;
	core->held[CCTRACE_HELD_MAPS].limit = SZ_64M;
	core->held[CCTRACE_HELD_STACKS].limit = SZ_32M;
	core->pid_ns = get_pid_ns(task_active_pid_ns(current));
	core->owner = get_pid(task_tgid(current));
	init_waitqueue_head(&core->pollers);
	init_irq_work(&core->wake_reader, wake_reader);
	init_irq_work(&core->wake_server, wake_server);

	mutex_lock(&cores_lock);
	core->id = ++last_id;
	list_add_tail_rcu(&core->node, &cores);
	mutex_unlock(&cores_lock);
	return 0;
}

void cct_core_close(struct cct_core *core)
{
	mutex_lock(&cores_lock);
	list_del_rcu(&core->node);
	mutex_unlock(&cores_lock);
	cct_set_phase(core, CCT_STOPPED);
}

void cct_core_free(struct cct_core *core)
{
	irq_work_sync(&core->wake_reader);
	irq_work_sync(&core->wake_server);
	put_pid(core->owner);
	put_pid_ns(core->pid_ns);
	free_percpu(core->budgets);
	free_percpu(core->stats);
}

int cct_for_each_core(u32 from, int (*visit)(struct cct_core *, void *), void *arg)
{
	struct cct_core *core;
	int ret = 0;

	mutex_lock(&cores_lock);
	list_for_each_entry(core, &cores, node) {
		ret = core->id >= from ? visit(core, arg) : 0;
		if (ret)
			break;
	}
	mutex_unlock(&cores_lock);
	return ret;
}

bool cct_is_client(struct task_struct *task)
{
	struct cct_core *core;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(core, &cores, node)
		found |= core->owner == task_tgid(task);
	rcu_read_unlock();
	return found;
}

void cct_sum_stats(const struct cct_core *core, struct cct_stats *sum)
{
	unsigned int cpu, i;

	memset(sum, 0, sizeof(*sum));
	for_each_possible_cpu(cpu)
		for (i = 0; i < CCTRACE_NR_COUNTERS; i++)
			sum->count[i] += READ_ONCE(per_cpu_ptr(core->stats, cpu)->count[i]);
}

void * __percpu *cct_cpu_buffers_alloc(size_t size)
{
	void * __percpu *buffers = alloc_percpu(void *);
	unsigned int cpu;

	if (!buffers)
		return NULL;
	for_each_present_cpu(cpu) {
		per_cpu(*buffers, cpu) = vzalloc_node(size, cpu_to_node(cpu));
		if (!per_cpu(*buffers, cpu)) {
			cct_cpu_buffers_free(buffers);
			return NULL;
		}
	}
	return buffers;
}

void cct_cpu_buffers_free(void * __percpu *buffers)
{
	unsigned int cpu;

	if (!buffers)
		return;
	for_each_possible_cpu(cpu)
		vfree(per_cpu(*buffers, cpu));
	free_percpu(buffers);
}
