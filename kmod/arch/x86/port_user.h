/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user walker knows of x86-64. arch/port.h says what each name is for. */
#ifndef CCTRACE_ARCH_X86_PORT_USER_H
#define CCTRACE_ARCH_X86_PORT_USER_H

#include <uapi/cctrace.h>

#include "compat/freestanding.h"

#define CCT_MACHINE		CCTRACE_MACHINE_X86_64
#define CCT_NR_REGS		CCTRACE_X86_NR_REGISTERS
#define CCT_IP			CCTRACE_X86_IP
#define CCT_SP			CCTRACE_X86_SP
#define CCT_FP			CCTRACE_X86_BP
#define CCT_LINK		CCT_IP
#define CCT_RESULT		CCTRACE_X86_AX
#define CCT_SLOT_REGS		CCTRACE_X86_SLOT_REGISTERS
#define CCT_PLAIN_IP_OFFSET	CCTRACE_X86_PLAIN_IP_OFFSET
#define CCT_THREAD_ID_REACH	1

#define CCT_ENTRY_RULE								\
	.kind = CCTRACE_RULE_GENERAL, .cfa_reg = CCT_SP, .cfa_offset = 8,	\
	.saved = { { CCTRACE_SAVED_AT_CFA, 0, -8 }, { CCTRACE_SAVED_IS_CFA, 0, 0 } }

#define CCT_STUB_WORDS		4

/* Whether @code is about to make a frame, to return, or to load a register and jump on. */
static inline bool cct_needs_no_frame(const __u8 *code)
{
	const __u8 *last = code + 24;

	while (code <= last) {
		if (!__builtin_memcmp(code, "\xf3\x0f\x1e\xfa", 4))		/* endbr64 */
			code += 4;
		else if (!__builtin_memcmp(code, "\x4c\x8d\x15", 3))		/* lea N(%rip), %r10 */
			code += 7;
		else if (code[0] == 0x49 && (code[1] | 1) == 0xbb)		/* movabs to r10 or r11 */
			code += 10;
		else
			return code[0] == 0xc3 ||				/* ret */
			       !__builtin_memcmp(code, "\x55\x48\x89\xe5", 4) ||	/* a prologue */
			       !__builtin_memcmp(code, "\xff\x25", 2) ||		/* jmp *N(%rip) */
			       !__builtin_memcmp(code, "\x41\xff\xe3", 3);	/* jmp *%r11 */
	}
	return false;
}

/* Whether an instruction that ends with these 8 bytes of code can be a call. */
static inline bool cct_may_end_call(__u64 code)
{
	unsigned int length;

	/* An indirect one is ff and an operand with 2 in its middle field. */
	for (length = 2; length <= 7; length++)
		if ((code >> (8 - length) * 8 & 0x38ff) == 0x10ff)
			return true;
	return (code >> 24 & 0xff) == 0xe8;
}

/* There is no link register. */
#define cct_overwrites_link(code)		false
#define cct_next_without_link(code, ip)		0

struct cct_user_regs {
	__u64 reg[CCT_NR_REGS];
	/* ip is just past the instruction that made the system call. */
	bool after_syscall;
};

static inline unsigned int cct_signal_frame_offset(unsigned int reg)
{
	/* sp points at a struct ucontext. This is each register's word in its uc_mcontext. */
	static const __u8 word[CCT_NR_REGS] = {
		13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16
	};
	const unsigned int mcontext_offset = 40;

	return mcontext_offset + word[reg] * sizeof(__u64);
}

static __always_inline __u64 cct_strip_signature(__u64 address)
{
	return address;
}

#ifdef __KERNEL__
/*
 * cct_clamp() does the work of the range check and of the barrier in
 * user_access_begin(), which would also refuse a window on kernel memory.
 */
#define cct_loads_begin()	__uaccess_begin()
#define cct_loads_end()		user_access_end()
#define cct_load(value, addr, fault) \
	unsafe_get_user(value, (const __u64 __user *)(addr), fault)
#endif

static __always_inline __u64 cct_clamp(__u64 value, __u64 limit)
{
	__asm__("cmp %1, %0; cmova %1, %0" : "+r"(value) : "r"(limit) : "cc");
	return value;
}

#endif /* CCTRACE_ARCH_X86_PORT_USER_H */
