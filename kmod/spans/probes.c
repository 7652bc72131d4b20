// SPDX-License-Identifier: GPL-2.0-only
#include <linux/file.h>
#include <linux/sched/signal.h>

#include "compat/mm.h"
#include "spans/probes.h"

/* In doubt, yes: a process that had some of the probes would seem to leak. */
static bool may_be_traced(struct uprobe_consumer *consumer, CCT_UPROBE_FILTER_CTX struct mm_struct *mm)
{
	const struct cct_targets *targets = container_of(consumer, struct cct_probe, user.consumer)->only_in;
	struct task_struct *owner, *thread;
	bool traced = true;

	rcu_read_lock();
	owner = cct_mm_owner(mm);
	if (owner && READ_ONCE(owner->__state) != TASK_NEW && pid_alive(owner)) {
		traced = test_bit(owner->tgid, targets->after_exec);
		for_each_thread(owner, thread)
			traced |= cct_is_traced(targets, thread);
	}
	rcu_read_unlock();
	return traced;
}

static int register_in_file(struct cct_probe *probe, int fd, u64 offset)
{
	struct file *file = fget(fd);

	if (!file)
		return -EBADF;
	probe->path = file->f_path;
	path_get(&probe->path);
	fput(file);

	if (!d_is_reg(probe->path.dentry) || offset > LLONG_MAX)
		return -EINVAL;
	probe->user.consumer.filter = probe->only_in ? may_be_traced : NULL;
	probe->user.inode = d_real_inode(probe->path.dentry);
	probe->user.offset = offset;
	return cct_uprobe_register(&probe->user);
}

static void free_probe(struct cct_probe *probe)
{
	if (probe->path.dentry)
		path_put(&probe->path);
	kfree(probe);
}

static int check_room(const struct cct_probes *probes)
{
	return probes->nr < CCTRACE_LIMIT_PROBES ? 0 : -E2BIG;
}

static int keep_or_free(struct cct_probes *probes, struct cct_probe *probe, int err)
{
	if (err) {
		free_probe(probe);
		return err;
	}
	list_add(&probe->node, &probes->list);
	probes->nr++;
	return 0;
}

int cct_probe_file(struct cct_probes *probes, struct cct_probe *probe, int fd, u64 offset)
{
	return keep_or_free(probes, probe, check_room(probes) ?: register_in_file(probe, fd, offset));
}

int cct_probe_kernel(struct cct_probes *probes, struct cct_probe *probe)
{
	return keep_or_free(probes, probe, check_room(probes) ?: register_kretprobe(&probe->kernel));
}

u64 cct_probes_missed(const struct cct_probes *probes)
{
	const struct cct_probe *probe;
	u64 missed = 0;

	list_for_each_entry(probe, &probes->list, node)
		if (!probe->path.dentry)
			missed += READ_ONCE(probe->kernel.nmissed);
	return missed;
}

void cct_probes_remove(struct cct_probes *probes)
{
	struct cct_probe *probe, *next;

	if (list_empty(&probes->list))
		return;
	/* These go first, since the others can be held up. */
	list_for_each_entry(probe, &probes->list, node)
		if (!probe->path.dentry)
			unregister_kretprobe(&probe->kernel);
	list_for_each_entry(probe, &probes->list, node)
		if (probe->path.dentry)
			cct_uprobe_unregister(&probe->user);
	cct_uprobes_synchronize();
	list_for_each_entry_safe(probe, next, &probes->list, node) {
		list_del(&probe->node);
		free_probe(probe);
	}
}
