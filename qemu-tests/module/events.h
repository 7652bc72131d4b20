/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM cctrace_test

#if !defined(CCTRACE_TEST_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define CCTRACE_TEST_EVENTS_H

#include <linux/tracepoint.h>

TRACE_EVENT(known_chain,
	TP_PROTO(int serial),
	TP_ARGS(serial),
	TP_STRUCT__entry(__field(int, serial)),
	TP_fast_assign(__entry->serial = serial;),
	TP_printk("serial=%d", __entry->serial)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
