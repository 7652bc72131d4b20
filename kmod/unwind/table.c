// SPDX-License-Identifier: GPL-2.0-only
/*
 * Validation of uploaded pieces. The walker indexes with what a piece holds and
 * checks none of it again.
 */
#include "unwind/table.h"

static bool head_valid(const struct cctrace_piece *piece, size_t size)
{
	size_t i;

	if (size < sizeof(*piece) || size > CCTRACE_PIECE_MAX_BYTES ||
	    piece->version != CCTRACE_PIECE_VERSION || piece->machine != CCT_MACHINE)
		return false;
	for (i = 1; i < sizeof(piece->reserved) / sizeof(__u16); i++)
		if (piece->reserved[i])
			return false;
	return piece->nr_rows &&
	       size == sizeof(*piece) +
		       (__u64)piece->nr_rows * sizeof(struct cctrace_row) +
		       (__u64)piece->nr_rules * sizeof(struct cctrace_rule);
}

static bool rows_valid(const struct cctrace_piece *piece)
{
	const struct cctrace_row *rows = cct_piece_rows(piece);
	__u32 i;

	for (i = 0; i < piece->nr_rows; i++) {
		if (rows[i].rule >= piece->nr_rules)
			return false;
		if (i ? rows[i].start <= rows[i - 1].start : rows[i].start != 0)
			return false;
	}
	return true;
}

static bool buckets_valid(const struct cctrace_piece *piece)
{
	const struct cctrace_row *rows = cct_piece_rows(piece);
	__u32 i, row = 0;

	for (i = 0; i <= CCTRACE_NR_BUCKETS; i++) {
		while (row + 1 < piece->nr_rows &&
		       rows[row + 1].start <= i << CCTRACE_BUCKET_SHIFT)
			row++;
		if (piece->bucket[i] != row)
			return false;
	}
	return true;
}

/* Whether a rule has the shape that CCTRACE_RULE_PLAIN promises. */
static bool has_plain_shape(const struct cctrace_rule *rule)
{
	const struct cctrace_saved *ip = &rule->saved[CCTRACE_SLOT_IP];
	const struct cctrace_saved *sp = &rule->saved[CCTRACE_SLOT_SP];
	const struct cctrace_saved *fp = &rule->saved[CCTRACE_SLOT_FP];

	if (rule->flags || rule->cfa_scale)
		return false;
	if (rule->cfa_reg != CCT_FP &&
	    (rule->cfa_reg != CCT_SP || rule->cfa_offset < 8))
		return false;
	if (ip->how != CCTRACE_SAVED_AT_CFA || ip->offset > CCT_PLAIN_IP_OFFSET ||
	    (!CCT_HAS_LINK && ip->offset != CCT_PLAIN_IP_OFFSET) ||
	    sp->how != CCTRACE_SAVED_IS_CFA || sp->offset)
		return false;
	return fp->how == (fp->offset ? CCTRACE_SAVED_AT_CFA :
					CCTRACE_SAVED_SAME);
}

static bool rule_valid(const struct cctrace_rule *rule)
{
	unsigned int slot;

	if (rule->kind >= CCTRACE_NR_RULE_KINDS ||
	    (rule->cfa_link && !(rule->flags & CCTRACE_RULE_LOAD_AGAIN)) ||
	    rule->flags & ~CCTRACE_RULE_FLAGS ||
	    rule->cfa_reg >= CCT_IP || rule->cfa_index >= CCT_IP)
		return false;
	for (slot = 0; slot < CCTRACE_NR_SLOTS; slot++)
		if (rule->saved[slot].how >= CCTRACE_NR_SAVED_HOWS ||
		    rule->saved[slot].reg >= CCT_IP)
			return false;
	return rule->kind != CCTRACE_RULE_PLAIN || has_plain_shape(rule);
}

bool cct_piece_valid(const struct cctrace_piece *piece, size_t size)
{
	__u32 i;

	if (!head_valid(piece, size) || !rows_valid(piece) ||
	    !buckets_valid(piece))
		return false;
	for (i = 0; i < piece->nr_rules; i++)
		if (!rule_valid(&cct_piece_rules(piece)[i]))
			return false;
	return true;
}
