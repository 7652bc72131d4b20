/* SPDX-License-Identifier: GPL-2.0-only */
/* The few instructions that the walkers know. Freestanding, like the user walker. */
#ifndef CCTRACE_ARCH_ARM64_INSN_H
#define CCTRACE_ARCH_ARM64_INSN_H

#include "compat/freestanding.h"

#define CCT_INSN_SIZE	4
#define CCT_INSN_SVC	0xd4000001

/* nop, bti, and what signs or authenticates the link register. */
static inline bool cct_insn_is_hint(__u32 insn)
{
	return (insn & 0xfffff01f) == 0xd503201f;
}

/* bl, and blr with or without authentication. */
static inline bool cct_insn_calls(__u32 insn)
{
	return (insn & 0xfc000000) == 0x94000000 || (insn & 0xfefff000) == 0xd63f0000;
}

/* Through the link register: ret, retaa and retab. */
static inline bool cct_insn_returns(__u32 insn)
{
	return insn == 0xd65f03c0 || (insn & 0xfffffbff) == 0xd65f0bff;
}

/* br x16 or br x17: a tail call, or the end of a veneer. A switch uses other registers. */
static inline bool cct_insn_jumps_on(__u32 insn)
{
	return (insn & 0xffffffdf) == 0xd61f0200;
}

/* stp x29, x30, [sp, ...] */
static inline bool cct_insn_stores_record(__u32 insn)
{
	return (insn & 0xff407fff) == 0xa9007bfd;
}

#endif /* CCTRACE_ARCH_ARM64_INSN_H */
