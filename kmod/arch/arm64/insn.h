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

/* ldp x29, x30, [sp, ...] */
static inline bool cct_insn_loads_record(__u32 insn)
{
	return (insn & 0xfe407fff) == 0xa8407bfd;
}

/* add x29, sp, #N, of which mov is one. */
static inline bool cct_insn_points_at_record(__u32 insn)
{
	return (insn & 0xff8003ff) == 0x910003fd;
}

/* What jumps to a register or returns, brk, and zero, which is no instruction. */
static inline bool cct_insn_is_dead_end(__u32 insn)
{
	return !insn || (insn & 0xfe000000) == 0xd6000000 || (insn & 0xffe0001f) == 0xd4200000;
}

/* b */
static inline bool cct_insn_jumps(__u32 insn)
{
	return (insn & 0xfc000000) == 0x14000000;
}

static inline long cct_insn_jump_offset(__u32 insn)
{
	return (__s32)(insn << 6) >> 4;
}

/* It errs towards yes: some of these bits can be part of a number. */
static inline bool cct_insn_may_name_link(__u32 insn)
{
	const bool is_pair = (insn & 0x3a000000) == 0x28000000;
	const bool is_on_registers = (insn & 0x0e000000) == 0x0a000000;
	const bool is_branch = (insn & 0x1c000000) == 0x14000000;

	return (insn & 31) == 30 || (!is_branch && (insn >> 5 & 31) == 30) ||
	       (is_pair && (insn >> 10 & 31) == 30) || (is_on_registers && (insn >> 16 & 31) == 30);
}

#endif /* CCTRACE_ARCH_ARM64_INSN_H */
