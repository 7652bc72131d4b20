/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user walker takes from its surroundings: the kernel, or a host. */
#ifndef CCTRACE_USER_PORT_H
#define CCTRACE_USER_PORT_H

#ifdef __KERNEL__

#include <linux/types.h>
#include <linux/uaccess.h>

#define CCT_USER_END		TASK_SIZE_MAX

/*
 * Loads stand between these two, with no call among them. cct_clamp() does the
 * work of the range check and of the barrier in user_access_begin(), which
 * would also refuse a window on kernel memory.
 */
#define cct_loads_begin()	__uaccess_begin()
#define cct_loads_end()		user_access_end()
#define cct_load(value, addr, fault) \
	unsafe_get_user(value, (const __u64 __user *)(addr), fault)

#else /* !__KERNEL__ */

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define CCT_USER_END		((1ULL << 47) - 4096)

#ifndef __cplusplus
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

/* The smaller of the two, even on a mispredicted path. */
static __always_inline __u64 cct_clamp(__u64 value, __u64 limit)
{
	__asm__("cmp %1, %0; cmova %1, %0" : "+r"(value) : "r"(limit) : "cc");
	return value;
}

#endif /* CCTRACE_USER_PORT_H */
