/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Probes that are our own and not perf's. They cost less, and those of user code
 * are set only in the processes that are traced.
 */
#ifndef CCTRACE_SPANS_PROBES_H
#define CCTRACE_SPANS_PROBES_H

#include <linux/kprobes.h>
#include <linux/path.h>

#include "compat/uprobes.h"
#include "events/targets.h"

/**
 * struct cct_probe - the first member of something from kmalloc()
 * @node: in the session's list
 * @only_in: of a uprobe, whose processes get it; NULL for all
 * @path: of a uprobe, its file; empty for a kretprobe
 * @user: the one
 * @kernel: or the other
 */
struct cct_probe {
	struct list_head node;
	const struct cct_targets *only_in;
	struct path path;
	union {
		struct cct_uprobe user;
		struct kretprobe kernel;
	};
};

struct cct_probes {
	struct list_head list;
	unsigned int nr;
};

/*
 * Calls are serialized. Each can wait for a file system, or for the memory map of
 * any process. The caller has set the handlers, and gives @probe up, even on failure.
 */
int cct_probe_file(struct cct_probes *probes, struct cct_probe *probe, int fd, u64 offset);
int cct_probe_kernel(struct cct_probes *probes, struct cct_probe *probe);
void cct_probes_remove(struct cct_probes *probes);

/* How many calls have found their kretprobe with no room. */
u64 cct_probes_missed(const struct cct_probes *probes);

#endif /* CCTRACE_SPANS_PROBES_H */
