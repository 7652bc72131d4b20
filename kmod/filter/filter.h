/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides which events to keep. The client runs the same code on recordings. */
#ifndef CCTRACE_FILTER_FILTER_H
#define CCTRACE_FILTER_FILTER_H

#include <uapi/cctrace.h>

#include "compat/freestanding.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Without tests, it accepts everything. */
struct cct_filter {
	const struct cctrace_test *tests;
	const char *text;
	__u32 nr_tests;
	__u32 text_size;
};

/* One occurrence of an event. */
struct cct_facts {
	const struct cctrace_thread *thread;
	const void *raw;
	__u32 raw_size;
	__u32 cpu;
	__u64 period;
};

bool cct_filter_valid(const struct cct_filter *filter);

/* For a valid filter. It runs each test at most once. Any context. */
bool cct_filter_accepts(const struct cct_filter *filter, const struct cct_facts *facts);

/* Knows *, ?, [a-z], [!a-z] and the backslash. @text ends at @size or at a zero. */
bool cct_glob_matches(const char *glob, const char *text, __u32 size);

#ifdef __cplusplus
}
#endif

#endif /* CCTRACE_FILTER_FILTER_H */
