/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * With frame pointers, bp belongs to an interrupted function only between its
 * prologue and its epilogue. Elsewhere it is still, or again, the caller's, and
 * a walk that follows it skips that caller. The function's code tells which.
 */
#ifndef CCTRACE_ARCH_X86_FRAME_STATE_H
#define CCTRACE_ARCH_X86_FRAME_STATE_H

#include <linux/types.h>

enum cct_frame_kind {
	CCT_FRAME_UNKNOWN,
	CCT_FRAME_SET_UP,	/* bp is the function's own */
	CCT_FRAME_POPPED,	/* likewise, provided that bp is sp + offset */
	CCT_FRAME_ABSENT,	/* bp is the caller's; the return address is at sp + offset */
};

struct cct_frame_state {
	enum cct_frame_kind kind;
	int offset;
};

void cct_frame_state_init(void);

/* Whether the code keeps the rule that a function sets up a frame before it calls. */
bool cct_is_ordinary_code(unsigned long address);

/* The state just before the instruction at @ip. With @probed, a kprobe covers that. */
struct cct_frame_state cct_frame_state_at(unsigned long ip, bool probed);

/* Whether a call ends at @address. @target receives where it goes, or 0 if it is indirect. */
bool cct_follows_call(unsigned long address, unsigned long *target);

#endif /* CCTRACE_ARCH_X86_FRAME_STATE_H */
