/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules of recent addresses, in the form that the quick paths of a walk use. */
#ifndef CCTRACE_UNWIND_CACHE_H
#define CCTRACE_UNWIND_CACHE_H

#include "unwind/cursor.h"

/**
 * struct cct_cached_rule - a plain rule or a root, ready to use
 * @key: the address that it covers, plus one: for a call, the return address
 * @tag: the map that the address belongs to
 * @frame: the frame for @key
 * @cfa_words: from sp or fp to the frame address
 * @ip_offset: from there to the return address
 * @fp_offset: from there to the saved fp, or zero if fp is unchanged
 * @base: CCT_SP, CCT_FP, or CCT_IP for a root
 */
struct cct_cached_rule {
	__u64 key;
	__u64 tag;
	__u64 frame;
	__s16 cfa_words;
	__s16 ip_offset;
	__s16 fp_offset;
	__u8 base;
};

static __always_inline __s64 cct_cfa_offset(const struct cct_cached_rule *rule)
{
	return rule->cfa_words * 8LL;
}

static __always_inline __s64 cct_ip_offset(const struct cct_cached_rule *rule)
{
	return CCT_HAS_LINK ? rule->ip_offset : CCT_PLAIN_IP_OFFSET;
}

#define CCT_RULE_CACHE_BITS	11

/* Remembers rules by map tag and address. All zeroes is an empty cache. */
struct cct_rule_cache {
	struct cct_cached_rule entry[1 << CCT_RULE_CACHE_BITS];
};

static __always_inline struct cct_cached_rule *
cct_cache_entry(struct cct_rule_cache *cache, __u64 tag, __u64 key)
{
	__u32 hash = (__u32)(key + tag) * 0x9e3779b1U;
	struct cct_cached_rule *entry =
		&cache->entry[hash >> (32 - CCT_RULE_CACHE_BITS)];

	/* Or GCC works the address out again for each field. */
	__asm__("" : "+r"(entry));
	return entry;
}

#endif /* CCTRACE_UNWIND_CACHE_H */
