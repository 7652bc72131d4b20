/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The registers of x86-64 in unwind tables. cctrace.h includes this. */
#ifndef _UAPI_CCTRACE_X86_H
#define _UAPI_CCTRACE_X86_H

/* The psABI's DWARF numbers. A rule names those before CCTRACE_X86_IP. */
enum cctrace_x86_register {
	CCTRACE_X86_AX, CCTRACE_X86_DX, CCTRACE_X86_CX, CCTRACE_X86_BX,
	CCTRACE_X86_SI, CCTRACE_X86_DI, CCTRACE_X86_BP, CCTRACE_X86_SP,
	CCTRACE_X86_R8, CCTRACE_X86_R9, CCTRACE_X86_R10, CCTRACE_X86_R11,
	CCTRACE_X86_R12, CCTRACE_X86_R13, CCTRACE_X86_R14, CCTRACE_X86_R15,
	CCTRACE_X86_IP,
	CCTRACE_X86_NR_REGISTERS
};

#define CCTRACE_SLOT_BP		CCTRACE_SLOT_FP
#define CCTRACE_SLOT_BX		((enum cctrace_slot)3)
#define CCTRACE_SLOT_R12	((enum cctrace_slot)4)
#define CCTRACE_SLOT_R13	((enum cctrace_slot)5)
#define CCTRACE_SLOT_R14	((enum cctrace_slot)6)
#define CCTRACE_SLOT_R15	((enum cctrace_slot)7)

/* The register of each slot, for an initializer. */
#define CCTRACE_X86_SLOT_REGISTERS					\
	CCTRACE_X86_IP, CCTRACE_X86_SP, CCTRACE_X86_BP, CCTRACE_X86_BX,	\
	CCTRACE_X86_R12, CCTRACE_X86_R13, CCTRACE_X86_R14, CCTRACE_X86_R15

/* From the frame address of a plain rule to its return address. */
#define CCTRACE_X86_PLAIN_IP_OFFSET	(-8)

#endif /* _UAPI_CCTRACE_X86_H */
