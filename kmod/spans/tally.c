// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>

#include "spans/tally.h"

bool cct_tally_write(struct cctrace_tally *entry, struct cct_ring __percpu *rings)
{
	bool written;

	entry->record.type = CCTRACE_RECORD_TALLY;
	written = (!entry->count && !entry->sum) || cct_ring_put(rings, entry);
	entry->count = 0;
	entry->sum = 0;
	return written;
}

static bool belong_together(const struct cctrace_tally *one, const struct cctrace_tally *other)
{
	return one->bucket == other->bucket && one->chain == other->chain &&
	       one->table == other->table && one->event == other->event &&
	       !memcmp(&one->thread, &other->thread, sizeof(one->thread));
}

bool cct_tally_add(struct cct_tallies *tallies, struct cct_ring __percpu *rings,
		   const struct cctrace_tally *tally)
{
	/* The next stretch of time takes the place of the last, whose sum is final. */
	const u64 key = (tally->chain ?: tally->bucket * GOLDEN_RATIO_64 + tally->event) ^
			(u64)tally->thread.tid << 16;
	struct cctrace_tally *entry = &tallies->entry[hash_64(key, CCT_TALLY_BITS)];
	bool written;

	if (belong_together(entry, tally)) {
		entry->count += tally->count;
		entry->sum += tally->sum;
		entry->most = max(entry->most, tally->most);
		return true;
	}
	written = cct_tally_write(entry, rings);
	*entry = *tally;
	return written;
}
