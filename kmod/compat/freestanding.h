/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user walker, runtimes and filters take from the kernel, and stand-ins for the host. */
#ifndef CCTRACE_COMPAT_FREESTANDING_H
#define CCTRACE_COMPAT_FREESTANDING_H

#include <linux/types.h>

#ifdef __KERNEL__

#include <linux/string.h>
#include <linux/uaccess.h>

#define CCT_USER_END		TASK_SIZE_MAX

/* For large locals on the hot path, which the kernel would otherwise have zeroed. */
#if !defined(__uninitialized) && __has_attribute(__uninitialized__)
#define __uninitialized		__attribute__((__uninitialized__))
#elif !defined(__uninitialized)
#define __uninitialized
#endif

#else /* !__KERNEL__ */

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define CCT_USER_END		(1ULL << 48)

#ifndef __cplusplus
#define __uninitialized
#define noinline		__attribute__((__noinline__))
#define likely(condition)	__builtin_expect(!!(condition), 1)
#define unlikely(condition)	__builtin_expect(!!(condition), 0)
#endif

/* A host's windows never fault. */
#define cct_loads_begin()	((void)0)
#define cct_loads_end()		((void)0)
#define cct_load(value, addr, fault)					\
	do {								\
		__builtin_memcpy(&(value), (const void *)(addr), 8);	\
		if (0)							\
			goto fault;					\
	} while (0)

#endif /* __KERNEL__ */

#endif /* CCTRACE_COMPAT_FREESTANDING_H */
