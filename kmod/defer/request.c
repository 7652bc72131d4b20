// SPDX-License-Identifier: GPL-2.0-only
#include "compat/task_work.h"
#include "defer/request.h"
#include "stack/interpreter.h"

#define MAX_COPIES	32

void cct_request_walk_copy(struct cct_request *request, struct cct_user_chain *chain, u64 wait_ns)
{
	struct cct_walker *walker = request->requests->walker;
	struct cct_sleepable_walk walk = {
		.walker = walker,
		.regs = &request->regs,
		.copy = request->copy,
		.deep = request->deep,
		.wait_ns = wait_ns,
	};
	struct cct_map *map;

	cct_walk_sleepable(&walk, chain);
	request->missing = chain->ending == CCTRACE_ENDING_TABLE_LATE ? walk.missing : 0;
	if (chain->ending != CCTRACE_ENDING_UNREADABLE_PAGE)
		return;

	chain->ending = request->past_copy;
	rcu_read_lock();
	map = request->whole_copy ? cct_map_by_id(walker->maps, request->mm_id) : NULL;
	if (map)
		WRITE_ONCE(map->switches_stacks, true);
	rcu_read_unlock();
}

void cct_request_publish(struct cct_request *request, const struct cct_user_chain *chain)
{
	struct cct_requests *requests = request->requests;
	bool use_kept = chain->ending != CCTRACE_ENDING_COMPLETE &&
			chain->nr_frames < request->nr_kept;
	struct cctrace_result result = {
		.record.type = CCTRACE_RECORD_RESULT,
		.cookie = request->cookie,
		.nr_frames = use_kept ? request->nr_kept : chain->nr_frames,
		.ending = chain->ending,
	};
	unsigned long flags;

	if (WARN_ON_ONCE(!cct_guard_enter(&flags)))
		return;
	if (!cct_ring_write(requests->rings, &result.record, sizeof(result),
			    use_kept ? request->kept : chain->frames,
			    result.nr_frames * sizeof(u64), NULL, 0))
		cct_count(requests->core, DROPPED_RECORDS);
	cct_guard_leave(flags);
}

void cct_request_drop_copy(struct cct_request *request)
{
	struct cct_stack_copy *copy = request->copy;

	WRITE_ONCE(request->copy, NULL);
	if (copy && copy->bytes) {
		cct_free_copy(request->requests->walker, copy);
	} else if (copy) {
		cct_view_drop(&copy->view);
		cct_pool_put(&request->requests->copies, copy);
	}
}

/* The session can be freed as soon as its last request is back in the pool. */
void cct_request_release(struct cct_request *request)
{
	if (!request->cookie)
		cct_view_drop(&request->heritage.view);
	cct_request_drop_copy(request);
	cct_pool_put(&request->requests->pool, request);
}

struct cct_request *cct_request_new(struct cct_requests *requests, task_work_func_t run)
{
	struct cct_request *request = cct_pool_get(&requests->pool);

	if (request) {
		init_task_work(&request->work, run);
		request->requests = requests;
		request->past_copy = CCTRACE_ENDING_EXITED;
		request->whole_copy = false;
		RCU_INIT_POINTER(request->heritage.view.ranges, NULL);
	}
	return request;
}

void cct_request_submit(struct cct_request *request, struct task_struct *task, u64 cookie)
{
	/* Whoever sees this cookie in flush_one() sees the fields that go with it. */
	smp_store_release(&request->cookie, cookie);
	/* Likewise. */
	smp_store_release(&request->task, task);
	cct_task_work_add(task, &request->work);
}

static void do_nothing(struct irq_work *work)
{
}

int cct_requests_alloc(struct cct_requests *requests)
{
	u32 nr = requests->core->config.requests;
	unsigned int cpu;

	requests->interrupts = alloc_percpu(struct irq_work);
	if (!requests->interrupts)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		*per_cpu_ptr(requests->interrupts, cpu) = IRQ_WORK_INIT_HARD(do_nothing);

	if (!cct_slots_init(&requests->tasks, CCT_MAX_THREADS))
		requests->histories = vcalloc(requests->tasks.nr, sizeof(*requests->histories));
	if (!requests->histories)
		return -ENOMEM;
	return cct_pool_init(&requests->pool, nr, sizeof(struct cct_request)) ?:
	       cct_pool_init(&requests->copies, min_t(u32, nr, MAX_COPIES),
			     sizeof(struct cct_stack_copy) + CCT_SHORT_COPY +
			     CCT_HANDLER_WORDS * sizeof(u64));
}

void cct_requests_free(struct cct_requests *requests)
{
	unsigned int cpu;

	if (!requests->interrupts)
		return;
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(requests->interrupts, cpu));
	free_percpu(requests->interrupts);
	cct_pool_free(&requests->copies);
	cct_pool_free(&requests->pool);
	cct_slots_free(&requests->tasks);
	vfree(requests->histories);
}
