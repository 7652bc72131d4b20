/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user walker knows of arm64. arch/port.h says what each name is for. */
#ifndef CCTRACE_ARCH_ARM64_PORT_USER_H
#define CCTRACE_ARCH_ARM64_PORT_USER_H

#include <uapi/cctrace.h>

#include "insn.h"

#define CCT_MACHINE		CCTRACE_MACHINE_ARM64
#define CCT_NR_REGS		CCTRACE_ARM64_NR_REGISTERS
#define CCT_IP			CCTRACE_ARM64_PC
#define CCT_SP			CCTRACE_ARM64_SP
#define CCT_FP			CCTRACE_ARM64_FP
#define CCT_LINK		CCTRACE_ARM64_LR
#define CCT_RESULT		CCTRACE_ARM64_X0
#define CCT_SLOT_REGS		CCTRACE_ARM64_SLOT_REGISTERS
#define CCT_PLAIN_IP_OFFSET	CCTRACE_ARM64_PLAIN_IP_OFFSET
#define CCT_THREAD_ID_REACH	4096

#define CCT_ENTRY_RULE								\
	.kind = CCTRACE_RULE_GENERAL, .cfa_reg = CCT_SP,			\
	.saved = { { CCTRACE_SAVED_IS_REG, CCT_LINK, 0 }, { CCTRACE_SAVED_IS_CFA, 0, 0 },	\
		   { CCTRACE_SAVED_SAME, 0, 0 }, { CCTRACE_SAVED_LOST, 0, 0 } }

#define CCT_STUB_WORDS		4

/* Whether @code is about to make a frame, to return, or to load x16 or x17 and jump on. */
static inline bool cct_needs_no_frame(const __u8 *code)
{
	unsigned int at;
	__u32 insn;

	for (at = 0; at < CCT_STUB_WORDS * sizeof(__u64); at += CCT_INSN_SIZE) {
		__builtin_memcpy(&insn, code + at, sizeof(insn));
		if (cct_insn_is_hint(insn) || (insn & 0xff00001e) == 0x58000010 ||	/* ldr =N */
		    (insn & 0x1f00001e) == 0x10000010)					/* adr */
			continue;
		return cct_insn_returns(insn) || cct_insn_stores_record(insn) || cct_insn_jumps_on(insn);
	}
	return false;
}

/* Whether an instruction that ends with these 8 bytes of code can be a call. */
static inline bool cct_may_end_call(__u64 code)
{
	return cct_insn_calls(code >> 32);
}

/* Of these two, @code starts with an instruction. */
static inline bool cct_overwrites_link(__u64 code)
{
	return cct_insn_calls(code) || cct_insn_loads_record(code);
}

/* Where it goes on if no condition holds; 0 if it may need the link register, or leads nowhere. */
static inline __u64 cct_next_without_link(__u64 code, __u64 ip)
{
	if (cct_insn_jumps(code))
		return ip + cct_insn_jump_offset(code);
	if (cct_insn_is_dead_end(code) || cct_insn_may_name_link(code) ||
	    cct_insn_points_at_record(code))
		return 0;
	return ip + CCT_INSN_SIZE;
}

struct cct_user_regs {
	__u64 reg[CCT_NR_REGS];
	/* pc is just past the instruction that made the system call. */
	bool after_syscall;
};

static inline unsigned int cct_signal_frame_offset(unsigned int reg)
{
	/* sp points at a siginfo_t and a struct ucontext, which has x0 to x30, sp and pc in a row. */
	const unsigned int siginfo_size = 128, x0_in_ucontext = 184;

	return siginfo_size + x0_in_ucontext + reg * sizeof(__u64);
}

#ifdef __KERNEL__

/* Without authentication in the processor or the program, this changes nothing. */
static __always_inline __u64 cct_strip_signature(__u64 address)
{
	register __u64 lr __asm__("x30") = address;

	__asm__("hint #7" : "+r"(lr));	/* xpaclri */
	return lr;
}

/* User memory takes an instruction of its own, which cannot read a window on the kernel's. */
#define cct_loads_begin()	((void)!user_access_begin((void __user *)NULL, 0))
#define cct_loads_end()		user_access_end()
#define cct_load(value, addr, fault)							\
	do {										\
		const unsigned long __at = (addr);					\
											\
		if ((long)__at < 0)							\
			(value) = *(const __u64 *)__at;				\
		else									\
			unsafe_get_user(value, (const __u64 __user *)__at, fault);	\
	} while (0)

static __always_inline __u64 cct_clamp(__u64 value, __u64 limit)
{
	__asm__("cmp %0, %1; csel %0, %0, %1, ls; hint #20"	/* csdb */
		: "+r"(value) : "r"(limit) : "cc");
	return value;
}

#else /* !__KERNEL__ */

static inline __u64 cct_strip_signature(__u64 address)
{
	return address & ((1ULL << 48) - 1);
}

static inline __u64 cct_clamp(__u64 value, __u64 limit)
{
	return value < limit ? value : limit;
}

#endif /* __KERNEL__ */

#endif /* CCTRACE_ARCH_ARM64_PORT_USER_H */
