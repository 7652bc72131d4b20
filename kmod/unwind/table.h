/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a piece of an unwind table. */
#ifndef CCTRACE_UNWIND_TABLE_H
#define CCTRACE_UNWIND_TABLE_H

#include "port_user.h"

#define CCT_HAS_LINK	(CCT_LINK != CCT_IP)

#ifdef __cplusplus
extern "C" {
#endif

/* Whether @size untrusted bytes are a piece that the walker can safely use. */
bool cct_piece_valid(const struct cctrace_piece *piece, size_t size);

#ifdef __cplusplus
}
#endif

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

static inline unsigned int cct_slot_reg(unsigned int slot)
{
	static const __u8 regs[CCTRACE_NR_SLOTS] = { CCT_SLOT_REGS };

	return regs[slot];
}

#endif /* CCTRACE_UNWIND_TABLE_H */
