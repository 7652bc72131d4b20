/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels: uprobes. */
#ifndef CCTRACE_COMPAT_UPROBES_H
#define CCTRACE_COMPAT_UPROBES_H

#include <linux/uprobes.h>

/* The parameters of a consumer's functions that only some kernels have. */
#ifdef CCT_HAVE_UPROBE_DATA
#define CCT_UPROBE_DATA		, __u64 *data
#else
#define CCT_UPROBE_DATA
#endif

#ifdef CCT_HAVE_UPROBE_FILTER_CTX
#define CCT_UPROBE_FILTER_CTX	enum uprobe_filter_ctx context,
#else
#define CCT_UPROBE_FILTER_CTX
#endif

struct cct_uprobe {
	struct uprobe_consumer consumer;
	struct inode *inode;
	loff_t offset;
	struct uprobe *handle;
};

#ifdef CCT_HAVE_UPROBE_HANDLE

static inline int cct_uprobe_register(struct cct_uprobe *probe)
{
	probe->handle = uprobe_register(probe->inode, probe->offset, 0, &probe->consumer);
	return PTR_ERR_OR_ZERO(probe->handle);
}

static inline void cct_uprobe_unregister(struct cct_uprobe *probe)
{
	uprobe_unregister_nosync(probe->handle, &probe->consumer);
}

/* Waits for the handlers of all that have been unregistered. */
static inline void cct_uprobes_synchronize(void)
{
	uprobe_unregister_sync();
}

#else /* !CCT_HAVE_UPROBE_HANDLE */

static inline int cct_uprobe_register(struct cct_uprobe *probe)
{
	return uprobe_register(probe->inode, probe->offset, &probe->consumer);
}

static inline void cct_uprobe_unregister(struct cct_uprobe *probe)
{
	uprobe_unregister(probe->inode, probe->offset, &probe->consumer);
}

static inline void cct_uprobes_synchronize(void)
{
}

#endif /* CCT_HAVE_UPROBE_HANDLE */

#endif /* CCTRACE_COMPAT_UPROBES_H */
