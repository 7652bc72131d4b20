/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels: memory management. */
#ifndef CCTRACE_COMPAT_MM_H
#define CCTRACE_COMPAT_MM_H

#include <linux/mm.h>

#ifndef CCT_HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags)	((vma)->vm_flags |= (flags))
#endif

/* Kernels without the flag always take NUMA hinting faults. */
#ifndef CCT_HAVE_HONOR_NUMA_FAULT
#define FOLL_HONOR_NUMA_FAULT	0
#endif

static inline long cct_get_remote_page(struct mm_struct *mm, unsigned long addr,
				       unsigned int flags, struct page **page)
{
#ifdef CCT_HAVE_GUP_VMAS
	return get_user_pages_remote(mm, addr, 1, flags, page, NULL, NULL);
#else
	return get_user_pages_remote(mm, addr, 1, flags, page, NULL);
#endif
}

/* One of the tasks that use @mm, or NULL if the kernel does not say. Under RCU. */
static inline struct task_struct *cct_mm_owner(struct mm_struct *mm)
{
#ifdef CONFIG_MEMCG
	return rcu_dereference(mm->owner);
#else
	return NULL;
#endif
}

#endif /* CCTRACE_COMPAT_MM_H */
