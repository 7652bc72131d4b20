// SPDX-License-Identifier: GPL-2.0-only
#include "code/ranges.h"

/* The first range of this layer that ends above @address, or NULL. */
static const struct cct_range *range_from(const struct cct_ranges *layer, u64 address)
{
	unsigned int low = 0, high = layer->nr;

	if (!high || layer->range[high - 1].end <= address)
		return NULL;
	if (address < layer->range[0].end)
		return layer->range;
	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (layer->range[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return &layer->range[low];
}

/* Also lowers @limit to where the answer stops being the same. */
static const struct cct_range *visible(const struct cct_ranges *layer, u64 address, u64 *limit)
{
	for (; layer; layer = layer->below) {
		const struct cct_range *range = range_from(layer, address);

		if (range && range->start <= address) {
			*limit = min(*limit, range->end);
			return range->kind == CCT_CODE_UNMAPPED ? NULL : range;
		}
		if (range)
			*limit = min(*limit, range->start);
	}
	return NULL;
}

const struct cct_range *cct_ranges_find(const struct cct_ranges *ranges, u64 address)
{
	u64 limit = U64_MAX;

	return visible(ranges, address, &limit);
}

const struct cct_range *cct_ranges_next(const struct cct_ranges *ranges, u64 *from)
{
	const struct cct_range *range = NULL;
	u64 limit;

	for (; !range && *from != U64_MAX; *from = limit) {
		limit = U64_MAX;
		range = visible(ranges, *from, &limit);
	}
	return range;
}

unsigned int cct_ranges_kinds(const struct cct_ranges *ranges, u64 start, u64 end)
{
	const struct cct_range *range;
	unsigned int kinds = 0;
	u64 limit;

	for (; start < end; start = limit) {
		limit = end;
		range = visible(ranges, start, &limit);
		if (range)
			kinds |= BIT(range->kind);
	}
	return kinds;
}

struct cct_ranges *cct_ranges_alloc(struct cct_quota *quota, unsigned int room)
{
	struct cct_ranges *ranges = cct_quota_alloc(quota, struct_size(ranges, range, room));

	if (!IS_ERR(ranges)) {
		refcount_set(&ranges->users, 1);
		ranges->quota = quota;
		ranges->room = room;
	}
	return ranges;
}

void cct_ranges_put(struct cct_ranges *ranges)
{
	struct cct_ranges *below;

	for (; !IS_ERR_OR_NULL(ranges) && refcount_dec_and_test(&ranges->users); ranges = below) {
		below = ranges->below;
		cct_quota_return(ranges->quota, struct_size(ranges, range, ranges->room));
		kvfree_rcu(ranges, rcu);
	}
}

/* Adds the part of @range from @start to @end. With no layer below, there is nothing to hide. */
static void add_part(struct cct_ranges *to, bool lowest, const struct cct_range *range,
		     u64 start, u64 end)
{
	start = max(start, range->start);
	end = min(end, range->end);
	if (start >= end || (lowest && range->kind == CCT_CODE_UNMAPPED))
		return;
	to->range[to->nr++] = (struct cct_range) {
		start, end, range->frame + (start - range->start), range->kind
	};
}

static struct cct_ranges *merge(const struct cct_ranges *top, const struct cct_ranges *under)
{
	/* Each range on top can cut one below in two. */
	struct cct_ranges *merged = cct_ranges_alloc(top->quota, 2 * top->nr + under->nr);
	const struct cct_range *old = under->range, *last = old + under->nr;
	u64 from = 0, to;
	unsigned int i;

	for (i = 0; !IS_ERR(merged) && i <= top->nr; i++) {
		to = i < top->nr ? top->range[i].start : U64_MAX;
		for (; old != last && old->start < to; old++) {
			add_part(merged, !under->below, old, from, to);
			if (old->end > to)
				break;
		}
		if (i < top->nr) {
			add_part(merged, !under->below, &top->range[i], 0, U64_MAX);
			from = top->range[i].end;
		}
	}
	return merged;
}

struct cct_ranges *cct_ranges_stack(struct cct_ranges *top, struct cct_ranges *below)
{
	struct cct_ranges *merged;

	for (; below && below->nr <= 2 * top->nr; below = below->below) {
		merged = merge(top, below);
		cct_ranges_put(top);
		if (IS_ERR(merged))
			return merged;
		top = merged;
	}
	top->below = below;
	top->total = top->nr + (below ? below->total : 0);
	if (below)
		refcount_inc(&below->users);
	return top;
}
