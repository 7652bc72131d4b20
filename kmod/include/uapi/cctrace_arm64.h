/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The registers of arm64 in unwind tables. cctrace.h includes this. */
#ifndef _UAPI_CCTRACE_ARM64_H
#define _UAPI_CCTRACE_ARM64_H

/* The DWARF numbers: N is xN. A rule names those before CCTRACE_ARM64_PC. */
enum cctrace_arm64_register {
	CCTRACE_ARM64_X0,
	CCTRACE_ARM64_FP = 29,
	CCTRACE_ARM64_LR,
	CCTRACE_ARM64_SP,
	CCTRACE_ARM64_PC,
	CCTRACE_ARM64_NR_REGISTERS
};

/* A call destroys it, so it is LOST in all rules but those of an interruption. */
#define CCTRACE_SLOT_LR		((enum cctrace_slot)3)

/* The register of each slot, for an initializer. */
#define CCTRACE_ARM64_SLOT_REGISTERS \
	CCTRACE_ARM64_PC, CCTRACE_ARM64_SP, CCTRACE_ARM64_FP, CCTRACE_ARM64_LR, 19, 20, 21, 22

/* A plain rule has its return address at this offset from the frame address, or lower. */
#define CCTRACE_ARM64_PLAIN_IP_OFFSET	(-8)

#endif /* _UAPI_CCTRACE_ARM64_H */
