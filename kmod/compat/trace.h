/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels: trace events. */
#ifndef CCTRACE_COMPAT_TRACE_H
#define CCTRACE_COMPAT_TRACE_H

#include <linux/trace_events.h>
#include <trace/syscall.h>

#ifndef CCT_HAVE_FPROBE_EVENTS
#define TRACE_EVENT_FL_FPROBE	0
#endif

/* In newer kernels, the events of some calls also hold what their arguments point to. */
static inline bool cct_syscall_copies_memory(const struct syscall_metadata *call)
{
#ifdef CCT_HAVE_SYSCALL_USER_MASK
	return call->user_mask;
#else
	return false;
#endif
}

#endif /* CCTRACE_COMPAT_TRACE_H */
