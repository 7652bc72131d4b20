/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a task stands just past a syscall instruction. Freestanding, like the user walker. */
#ifndef CCTRACE_ARCH_X86_ENTRY_H
#define CCTRACE_ARCH_X86_ENTRY_H

#include "compat/freestanding.h"

/* FRED describes the event in the upper half of the word that holds ss. */
#define CCT_FRED_EVENT		(0xfULL << 48 | 0xffULL << 32)
#define CCT_FRED_SYSCALL	(0x7ULL << 48 | 0x01ULL << 32)

#define CCT_SYSCALL_LENGTH	2
#define CCT_SYSCALL_CODE	0x050f

/**
 * struct cct_entry - what the kernel saved when a task entered it
 * @fred: it did so through FRED
 * @ip: as in struct pt_regs
 * @ax: likewise
 * @cx: likewise
 * @orig_ax: likewise
 * @ssx: likewise
 * @read_code: gives the two bytes at an address, or 0 if it cannot; may be NULL
 */
struct cct_entry {
	bool fred;
	__u64 ip, ax, cx, orig_ax, ssx;
	__u16 (*read_code)(__u64 address);
};

/* Exec, a signal's delivery and a restart all move ip while orig_ax still names the call. */
static __always_inline bool cct_is_after_syscall(const struct cct_entry *entry)
{
	if ((__s64)entry->orig_ax < 0)
		return false;
	/* Without FRED, the instruction leaves ip in cx. */
	if (!entry->fred)
		return entry->cx == entry->ip;
	if ((entry->ssx & CCT_FRED_EVENT) != CCT_FRED_SYSCALL)
		return false;
	/* ax is -ENOSYS during the call, and none of the three leaves it negative. */
	if ((__s64)entry->ax < 0)
		return true;
	return entry->read_code &&
	       entry->read_code(entry->ip - CCT_SYSCALL_LENGTH) == CCT_SYSCALL_CODE;
}

#endif /* CCTRACE_ARCH_X86_ENTRY_H */
