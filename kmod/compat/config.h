/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module needs of a kernel. Kbuild includes this in every file. */
#ifndef CCTRACE_COMPAT_CONFIG_H
#define CCTRACE_COMPAT_CONFIG_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "cctrace needs Linux 6.1 or later"
#endif

#ifndef CONFIG_SMP
#error "cctrace needs CONFIG_SMP"
#endif

#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_EVENT_TRACING)
#error "cctrace needs CONFIG_PERF_EVENTS and CONFIG_EVENT_TRACING"
#endif

#if !defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS) && !defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)
#error "cctrace needs CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE, to follow mmap()"
#endif

#if !defined(CONFIG_KPROBES) || !defined(CONFIG_KALLSYMS)
#error "cctrace needs CONFIG_KPROBES and CONFIG_KALLSYMS, to find unexported symbols"
#endif

#ifndef CONFIG_NET
#error "cctrace needs CONFIG_NET, for generic netlink"
#endif

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#endif /* CCTRACE_COMPAT_CONFIG_H */
