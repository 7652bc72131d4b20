// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/recall.h"

/* Learning costs more than a walk, so a frame whose callers keep changing is seldom learnt. */
#define MISSES_TO_RELEARN	8
#define MISSES_TO_LEARN		3

/* What a handler walks at most. A frame takes up to two loads, and is first put behind them all. */
#define MAX_FRAMES		1024
#define MAX_LOAD_WORDS		(4 * MAX_FRAMES)
#define MAX_WORDS		(MAX_LOAD_WORDS + MAX_FRAMES)

/* A chain that is being learnt. */
struct lesson {
	struct cct_known_chain *chain;
	const struct cct_stack *stack;
	__u64 *loads;
};

static bool is_in_window(const struct cct_stack *stack, __u64 address)
{
	return address - stack->start <= stack->size - sizeof(__u64);
}

static bool load(struct lesson *lesson, __u64 address, __u64 *value)
{
	struct cct_known_chain *chain = lesson->chain;
	/* A copy cannot slide, so the walk's window stays where it is. */
	struct cct_stack window = { lesson->stack->start, lesson->stack->size, lesson->stack->data, NULL };

	if (cct_read_word(&window, address, value) != CCT_GO_ON)
		return false;
	lesson->loads[2 * chain->nr_loads] = address;
	lesson->loads[2 * chain->nr_loads++ + 1] = *value;
	chain->lowest = address < chain->lowest ? address : chain->lowest;
	chain->highest = address > chain->highest ? address : chain->highest;
	return true;
}

/* Follows the rules that @cache holds, and returns whether they lead to the root. */
static bool follow(struct lesson *lesson, struct cct_rule_cache *cache, __u64 *frames)
{
	struct cct_known_chain *chain = lesson->chain;
	__u64 ip = chain->ip, sp = chain->sp, fp = chain->fp;
	bool fp_in_memory = chain->fp_in_memory, fp_is_inherited = true;

	while (chain->nr_frames < MAX_FRAMES) {
		const struct cct_cached_rule *rule = cct_cache_entry(cache, chain->tag, ip);
		__u64 base = rule->base == CCT_FP ? fp : sp;

		if (rule->key != ip || rule->tag != chain->tag)
			return false;
		frames[chain->nr_frames++] = rule->frame;
		if (rule->base == CCT_IP)
			return true;

		if (rule->base == CCT_FP) {
			chain->needs_fp |= fp_is_inherited;
			if (fp_in_memory && !load(lesson, fp, &base))
				return false;
		}
		if (base + cct_cfa_offset(rule) <= sp)
			return false;
		sp = base + cct_cfa_offset(rule);
		if (!load(lesson, sp + cct_ip_offset(rule), &ip))
			return false;
		ip = cct_strip_signature(ip);
		if (rule->fp_offset) {
			fp = sp + rule->fp_offset;
			fp_in_memory = true;
			fp_is_inherited = false;
		}
	}
	return false;
}

static noinline void learn(struct cct_chain_memory *memory, struct cct_known_chain *chain,
			   struct cct_rule_cache *cache, const struct cct_cursor *cursor)
{
	struct lesson lesson = { chain, cursor->stack, NULL };
	__u64 *frames;

	if (!memory->round || memory->used + MAX_WORDS > CCT_CHAIN_MEMORY_WORDS) {
		memory->round++;
		memory->used = 0;
	}
	*chain = (struct cct_known_chain) {
		.tag = chain->tag,
		.ip = chain->ip,
		.sp = chain->sp,
		.fp = cursor->reg[CCT_FP],
		.fp_in_memory = cursor->in_memory & CCT_REG_BIT(CCT_FP),
		.lowest = chain->sp,
		.highest = chain->sp,
		.start = memory->used,
	};
	lesson.loads = memory->words + chain->start;
	frames = lesson.loads + MAX_LOAD_WORDS;
	if (!follow(&lesson, cache, frames))
		return;

	__builtin_memmove(lesson.loads + 2 * chain->nr_loads, frames,
			  chain->nr_frames * sizeof(__u64));
	chain->digest = cct_digest(0, cct_known_frames(memory, chain), chain->nr_frames);
	memory->used += 2 * chain->nr_loads + chain->nr_frames;
	chain->round = memory->round;
}

static bool has_same_fp(const struct cct_known_chain *chain, const struct cct_cursor *cursor)
{
	return chain->fp == cursor->reg[CCT_FP] &&
	       chain->fp_in_memory == !!(cursor->in_memory & CCT_REG_BIT(CCT_FP));
}

/* Each address was in user space when it was learnt, so none can lead speculation elsewhere. */
static bool has_same_words(const struct cct_known_chain *chain, const __u64 *load,
			   const struct cct_stack *stack)
{
	const unsigned long base = stack->data - stack->start;
	const __u64 *end = load + 2 * chain->nr_loads;
	__u64 word;

	if (!is_in_window(stack, chain->lowest) || !is_in_window(stack, chain->highest))
		return false;

	cct_loads_begin();
	for (; load != end; load += 2) {
		cct_load(word, base + load[0], stop);
		if (word != load[1])
			break;
	}
stop:
	cct_loads_end();
	return load == end;
}

struct cct_known_chain *cct_recall(struct cct_chain_memory *memory, struct cct_rule_cache *cache,
				   __u64 tag, const struct cct_cursor *cursor)
{
	const __u64 ip = cursor->reg[CCT_IP], sp = cursor->reg[CCT_SP];
	struct cct_known_chain *chain =
		&memory->chains[(__u32)(ip + 31 * sp + tag) * 0x9e3779b1U >> (32 - CCT_KNOWN_CHAIN_BITS)];

	if (cursor->flags || cursor->lost & CCT_REG_BIT(CCT_FP) || cursor->stack->size < sizeof(__u64))
		return NULL;

	if (chain->ip != ip || chain->sp != sp || chain->tag != tag) {
		chain->tag = tag;
		chain->ip = ip;
		chain->sp = sp;
		chain->round = 0;
		chain->misses = MISSES_TO_RELEARN - MISSES_TO_LEARN + 1;
		return NULL;
	}
	if (chain->round && chain->round == memory->round &&
	    (!chain->needs_fp || has_same_fp(chain, cursor)) &&
	    has_same_words(chain, memory->words + chain->start, cursor->stack)) {
		chain->misses = 0;
		return chain;
	}
	if (++chain->misses == MISSES_TO_RELEARN)
		learn(memory, chain, cache, cursor);
	return NULL;
}
