/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a piece of an unwind table. */
#ifndef CCTRACE_USER_TABLE_H
#define CCTRACE_USER_TABLE_H

#include "user_walk.h"

static inline const struct cctrace_row *
cct_piece_rows(const struct cctrace_piece *piece)
{
	return (const struct cctrace_row *)(piece + 1);
}

static inline const struct cctrace_rule *
cct_piece_rules(const struct cctrace_piece *piece)
{
	return (const struct cctrace_rule *)(cct_piece_rows(piece) +
					     piece->nr_rows);
}

/* The rule of a valid piece for a file offset, or for a frame, inside it. */
static inline const struct cctrace_rule *
cct_piece_rule(const struct cctrace_piece *piece, __u64 offset)
{
	const struct cctrace_row *rows = cct_piece_rows(piece);
	__u32 at = offset % CCTRACE_PIECE_SIZE;
	__u32 low = piece->bucket[at >> CCTRACE_BUCKET_SHIFT];
	__u32 high = piece->bucket[(at >> CCTRACE_BUCKET_SHIFT) + 1];

	while (low < high) {
		__u32 middle = (low + high + 1) / 2;

		if (rows[middle].start <= at)
			low = middle;
		else
			high = middle - 1;
	}
	return &cct_piece_rules(piece)[rows[low].rule];
}

static inline enum cct_reg cct_slot_reg(unsigned int slot)
{
	static const __u8 regs[CCTRACE_NR_SLOTS] = {
		CCT_IP, CCT_SP, CCT_BP, CCT_BX,
		CCT_R12, CCT_R13, CCT_R14, CCT_R15,
	};

	return (enum cct_reg)regs[slot];
}

/* Whether a rule has the shape that CCTRACE_RULE_PLAIN promises. */
static inline bool cct_rule_has_plain_shape(const struct cctrace_rule *rule)
{
	const struct cctrace_saved *ip = &rule->saved[CCTRACE_SLOT_IP];
	const struct cctrace_saved *sp = &rule->saved[CCTRACE_SLOT_SP];
	const struct cctrace_saved *bp = &rule->saved[CCTRACE_SLOT_BP];

	if (rule->flags || rule->cfa_scale ||
	    rule->lost & (1U << CCT_SP | 1U << CCT_BP))
		return false;
	if (rule->cfa_reg != CCT_BP &&
	    (rule->cfa_reg != CCT_SP || rule->cfa_offset < 8))
		return false;
	if (ip->how != CCTRACE_SAVED_AT_CFA || ip->offset != -8 ||
	    sp->how != CCTRACE_SAVED_IS_CFA || sp->offset)
		return false;
	return bp->how == (bp->offset ? CCTRACE_SAVED_AT_CFA :
					CCTRACE_SAVED_SAME);
}

#endif /* CCTRACE_USER_TABLE_H */
