/* SPDX-License-Identifier: GPL-2.0-only */
/* A cap on one kind of memory that traced processes can make the module allocate. */
#ifndef CCTRACE_CORE_QUOTA_H
#define CCTRACE_CORE_QUOTA_H

#include <linux/atomic.h>
#include <linux/mm.h>
#include <linux/slab.h>

struct cct_quota {
	atomic_long_t used;
	long limit;
} ____cacheline_aligned;

static inline void cct_quota_return(struct cct_quota *quota, size_t bytes)
{
	atomic_long_sub(bytes, &quota->used);
}

static inline bool cct_quota_take(struct cct_quota *quota, size_t bytes)
{
	if (atomic_long_add_return(bytes, &quota->used) <= quota->limit)
		return true;
	cct_quota_return(quota, bytes);
	return false;
}

/*
 * Zeroed memory that also counts against current's cgroup, but never wakes its
 * OOM killer. Fails with -EBUSY at the cap, or with -ENOMEM.
 */
static inline void *cct_quota_alloc(struct cct_quota *quota, size_t bytes)
{
	void *memory;

	if (!cct_quota_take(quota, bytes))
		return ERR_PTR(-EBUSY);
	memory = kvzalloc(bytes, GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (!memory)
		cct_quota_return(quota, bytes);
	return memory ?: ERR_PTR(-ENOMEM);
}

#endif /* CCTRACE_CORE_QUOTA_H */
