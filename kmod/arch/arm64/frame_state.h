/* SPDX-License-Identifier: GPL-2.0-only */
/* Who called kernel code that was stopped at any instruction, and not at a call. */
#ifndef CCTRACE_ARCH_ARM64_FRAME_STATE_H
#define CCTRACE_ARCH_ARM64_FRAME_STATE_H

#include "arch/port.h"

enum cct_frame_state {
	CCT_FRAME_UNKNOWN,
	CCT_FRAME_RECORD,	/* x29 points at the function's own frame record */
	CCT_FRAME_LINK,		/* it is the caller's, and the link register returns there */
};

void cct_frame_state_init(void);

/* Any context, with interrupts off. @cache may be NULL. */
enum cct_frame_state cct_frame_state_at(struct cct_step_cache *cache, unsigned long pc);

#endif /* CCTRACE_ARCH_ARM64_FRAME_STATE_H */
