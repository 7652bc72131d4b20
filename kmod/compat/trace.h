/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels: trace events. */
#ifndef CCTRACE_COMPAT_TRACE_H
#define CCTRACE_COMPAT_TRACE_H

#include <linux/trace_events.h>

#ifndef CCT_HAVE_FPROBE_EVENTS
#define TRACE_EVENT_FL_FPROBE	0
#endif

#endif /* CCTRACE_COMPAT_TRACE_H */
