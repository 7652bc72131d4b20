/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Executable ranges, as a stack of sorted arrays that never change. A change is
 * a new layer on top, which hides what it covers. Layers of about one size are
 * merged, so there are few, and a change costs little however many ranges there
 * are. A child, or a copy of a stack, takes all of them with one reference.
 */
#ifndef CCTRACE_CODE_RANGES_H
#define CCTRACE_CODE_RANGES_H

#include <linux/refcount.h>

#include "core/quota.h"
#include "unwind/walk.h"

/* For CCT_CODE_TABLE, @frame is that of @start. CCT_CODE_UNMAPPED hides older ranges. */
struct cct_range {
	u64 start;
	u64 end;
	u64 frame;
	enum cct_code_kind kind;
};

/**
 * struct cct_ranges - one layer, and with it those below
 * @below: to which it holds a reference, or NULL
 * @tag: for the rule cache; the same only where the ranges of files are
 * @replaced_at: in jiffies, when some of those last gave way to others; or 0
 * @total: the ranges in all the layers
 * @users: the references to it; RCU readers need none
 * @rcu: for freeing it
 * @quota: what it counts against
 * @room: the size of @range
 * @nr: how much of that is used
 * @range: disjoint, in rising order
 */
struct cct_ranges {
	struct cct_ranges *below;
	u64 tag;
	unsigned long replaced_at;
	unsigned int total;
	refcount_t users;
	struct rcu_head rcu;
	struct cct_quota *quota;
	unsigned int room;
	unsigned int nr;
	struct cct_range range[];
};

/* These two sleep, and fail with an ERR_PTR(). */
struct cct_ranges *cct_ranges_alloc(struct cct_quota *quota, unsigned int room);
/* Consumes the reference to @top, which nobody else has seen. @below may be NULL. */
struct cct_ranges *cct_ranges_stack(struct cct_ranges *top, struct cct_ranges *below);
void cct_ranges_put(struct cct_ranges *ranges);

/* Any context. The range that holds @address, or NULL. */
const struct cct_range *cct_ranges_find(const struct cct_ranges *ranges, u64 address);
/* Likewise the first that ends above @from, which moves on to the end of what shows of it. */
const struct cct_range *cct_ranges_next(const struct cct_ranges *ranges, u64 *from);
/* A bit for each enum cct_code_kind that is to be seen from @start to @end. */
unsigned int cct_ranges_kinds(const struct cct_ranges *ranges, u64 start, u64 end);

#endif /* CCTRACE_CODE_RANGES_H */
