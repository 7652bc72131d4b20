// SPDX-License-Identifier: GPL-2.0-only
/*
 * The user stack walker.
 *
 * After its first frame a walk tracks only ip, sp and fp, which lets it take runs of
 * plain frames in one tight loop. The rare rule that needs another register starts the walk
 * again, tracking all of them as far as that frame. So does the first frame in an
 * interpreter, after which a copy of the walker runs that has a weave.
 */
#include "unwind/walk.h"

/* Not an ending: the walk has to start again with a weave. */
#define MET_INTERPRETER		((enum cctrace_ending)(CCT_GO_ON + 1))

#define MAX_SEARCHED_WORDS	64
#define MAX_READ_INSTRUCTIONS	64

static const struct cctrace_rule frame_pointer_rule = {
	.kind = CCTRACE_RULE_FRAME_POINTER,
};

static const struct cctrace_rule frameless_rule = {
	CCT_ENTRY_RULE,
	.flags = CCTRACE_RULE_GUESS,
};

/**
 * struct site - the latest address that the walk has looked up
 * @key: that address plus one
 * @frame: the frame for @key, or zero if the address is no code
 * @rule: how to go on from there, or NULL
 * @ending: why not, if @rule is NULL
 * @interprets: the address is in an interpreter's file
 */
struct site {
	__u64 key;
	__u64 frame;
	const struct cctrace_rule *rule;
	enum cctrace_ending ending;
	bool interprets;
};

/*
 * One past the address whose rule applies. A return address stands for the call
 * before it, since what follows a noreturn call is another function.
 */
static __u64 key_of(const struct cct_cursor *cursor)
{
	return cursor->reg[CCT_IP] + !!(cursor->flags & CCTRACE_FRAME_EXACT);
}

/* Turns the frame for the cursor's key into the frame for its ip. */
static __u64 flagged(const struct cct_cursor *cursor, __u64 frame)
{
	return (frame - !!(cursor->flags & CCTRACE_FRAME_EXACT)) | cursor->flags;
}

static enum cctrace_ending not_code(struct cct_user_walk *walk, __u64 key,
				    struct cct_place *place)
{
	/* The trampoline of return probes is the first byte of its page. */
	if (place->kind == CCT_CODE_UNMAPPED)
		walk->code->find(walk->code, key, place);
	if (place->kind == CCT_CODE_PROBE)
		return CCTRACE_ENDING_RETURN_PROBE;

	walk->unmapped = true;
	return CCTRACE_ENDING_BAD_FRAME;
}

static __always_inline void look_up(struct cct_user_walk *walk, __u64 key,
				    struct site *site)
{
	struct cct_place place;

	*site = (struct site){ .key = key, .ending = CCTRACE_ENDING_BAD_FRAME };
	if (!cct_is_user_address(key)) {
		if (!key && walk->nr_frames)
			site->ending = CCTRACE_ENDING_NULL_RETURN;
		return;
	}

	walk->code->find(walk->code, key - 1, &place);
	if (place.kind == CCT_CODE_UNMAPPED || place.kind == CCT_CODE_PROBE) {
		site->ending = not_code(walk, key, &place);
		return;
	}

	site->frame = place.frame + 1;
	site->interprets = place.kind == CCT_CODE_INTERPRETER;
	if (place.kind == CCT_CODE_JIT || walk->frame_pointers)
		site->rule = &frame_pointer_rule;
	else if (place.piece)
		site->rule = cct_piece_rule(place.piece, place.frame);
	else
		site->ending = place.missing;
}

/* Fills @entry, if the rule for @key is one that the cache can hold. */
static noinline bool learn(struct cct_user_walk *walk, __u64 key,
			   struct site *site, struct cct_cached_rule *entry)
{
	const struct cctrace_rule *rule;

	/* No entry holds a leaf that returns through the link register, so walks ask again. */
	if (!CCT_HAS_LINK || site->key != key || !site->frame)
		look_up(walk, key, site);
	rule = site->rule;
	if (!rule || rule->flags || rule->cfa_offset != (__s16)(rule->cfa_offset / 8) * 8 ||
	    (rule->kind != CCTRACE_RULE_PLAIN && rule->kind != CCTRACE_RULE_ROOT))
		return false;
	if (site->interprets &&
	    !(walk->interpreted && cct_is_outside_loop(walk->interpreted, site->frame)))
		return false;

	entry->key = key;
	entry->tag = walk->code->tag;
	entry->frame = site->frame;
	entry->cfa_words = rule->cfa_offset / 8;
	entry->ip_offset = rule->saved[CCTRACE_SLOT_IP].offset;
	entry->fp_offset = rule->saved[CCTRACE_SLOT_FP].offset;
	entry->base = rule->kind == CCTRACE_RULE_ROOT ? CCT_IP : rule->cfa_reg;
	return true;
}

/*
 * Takes frames for as long as their rules are plain and nothing is amiss, and
 * leaves the cursor at the first other, at the one that holds the next anchor, or
 * after frame @limit. Returns whether it reached the root.
 */
static __always_inline bool run_cached(struct cct_user_walk *walk, struct cct_cursor *cursor,
				       struct site *site, __u32 limit,
				       const struct cct_weave *weave)
{
	const struct cct_stack *stack = walk->stack;
	const __u64 start = stack->start, whole = stack->size - sizeof(__u64);
	/* A frame holds the anchor if its last word lies above this. */
	const __u64 fence = weave ? cct_next_anchor(weave) + CCT_PLAIN_IP_OFFSET : 0;
	const __u64 last = weave ? cct_clamp(fence - start, whole) : whole;
	const unsigned long data = stack->data;
	struct cct_rule_cache *cache = walk->cache;
	const __u64 tag = walk->code->tag;
	__u64 *first = walk->frames + walk->nr_frames, *out = first;
	__u64 *end = walk->frames + limit;
	__u64 key = key_of(cursor);
	/* Both are offsets in the window; top is that of the word just below sp. */
	__u64 top = cursor->reg[CCT_SP] + CCT_PLAIN_IP_OFFSET - start;
	__u64 saved_fp = cursor->reg[CCT_FP] - start;
	bool fp_in_memory = cursor->in_memory & CCT_REG_BIT(CCT_FP);
	bool root = false;

	/* A wild sp would make top negative, and any frame seem to be above it. */
	if (stack->size < sizeof(__u64) || cursor->lost & CCT_REG_BIT(CCT_FP) ||
	    !cct_is_user_address(cursor->reg[CCT_SP]) || (weave && fence < start))
		return false;

	cct_loads_begin();
	while (out != end) {
		struct cct_cached_rule *rule = cct_cache_entry(cache, tag, key);
		__u64 next, at, word;

		if (unlikely(rule->key != key || rule->tag != tag)) {
			cct_loads_end();
			if (!learn(walk, key, site, rule))
				goto done;
			cct_loads_begin();
		}
		if (likely(rule->base == CCT_SP)) {
			next = top + cct_cfa_offset(rule);
		} else if (rule->base == CCT_FP) {
			word = saved_fp + start;
			if (fp_in_memory) {
				if (saved_fp > last)
					break;
				cct_load(word, data + cct_clamp(saved_fp, last), stop);
			}
			next = word + cct_cfa_offset(rule) + CCT_PLAIN_IP_OFFSET - start;
			if ((__s64)next <= (__s64)top)
				break;
		} else {
			*out++ = rule->frame;
			root = true;
			break;
		}
		at = next - CCT_PLAIN_IP_OFFSET + cct_ip_offset(rule);
		if (next > last || at > last)
			break;
		cct_load(word, data + cct_clamp(at, last), stop);

		*out++ = rule->frame;
		key = cct_strip_signature(word);
		top = next;
		if (rule->fp_offset) {
			saved_fp = next - CCT_PLAIN_IP_OFFSET + rule->fp_offset;
			fp_in_memory = true;
		}
	}
stop:
	cct_loads_end();
done:
	if (out == first)
		return false;

	*first = flagged(cursor, *first);
	walk->nr_frames = out - walk->frames;
	cursor->reg[CCT_IP] = key;
	cursor->reg[CCT_SP] = top - CCT_PLAIN_IP_OFFSET + start;
	cursor->reg[CCT_FP] = saved_fp + start;
	cursor->in_memory = fp_in_memory ? CCT_REG_BIT(CCT_FP) : 0;
	cursor->lost = ~CCT_FRAME_REGS;
	cursor->flags = 0;
	return root;
}

/* Where a function that has no frame returns to. */
static bool read_caller(struct cct_user_walk *walk, const __u64 *reg, __u64 *caller)
{
	*caller = cct_strip_signature(reg[CCT_LINK]);
	return CCT_HAS_LINK || cct_read_word(walk->stack, reg[CCT_SP], caller) == CCT_GO_ON;
}

/* Generated code that was interrupted in a stub, or at either end of a function, has no frame. */
static bool is_frameless(struct cct_user_walk *walk, const struct cct_cursor *cursor)
{
	__u64 ip = cursor->reg[CCT_IP], first = ip & -sizeof(__u64), caller;
	__u64 code[CCT_STUB_WORDS + 1] = {};
	struct cct_place place;
	unsigned int i;

	for (i = 0; i <= CCT_STUB_WORDS; i++)
		if (cct_read_word(walk->stack, first + i * sizeof(__u64), &code[i]) != CCT_GO_ON)
			break;
	walk->unread_code |= !i;
	if (!cct_needs_no_frame((const __u8 *)code + (ip - first)) ||
	    !read_caller(walk, cursor->reg, &caller) || !cct_is_user_address(caller))
		return false;
	walk->code->find(walk->code, caller - 1, &place);
	return place.kind != CCT_CODE_UNMAPPED;
}

static bool may_be_return_address(struct cct_user_walk *walk, __u64 word)
{
	struct cct_place place;
	__u64 code;

	word = cct_strip_signature(word);
	if (!cct_is_user_address(word))
		return false;
	walk->code->find(walk->code, word - 1, &place);
	return place.kind != CCT_CODE_UNMAPPED &&
	       (cct_read_word(walk->stack, word - sizeof(code), &code) != CCT_GO_ON ||
		cct_may_end_call(code));
}

/* Code that is about to overwrite the link register does not keep its return address there. */
static bool is_link_stale(struct cct_user_walk *walk, __u64 ip)
{
	unsigned int left = MAX_READ_INSTRUCTIONS;
	__u64 code;

	for (; ip && left--; ip = cct_next_without_link(code, ip)) {
		if (cct_read_word(walk->stack, ip, &code) != CCT_GO_ON)
			break;
		if (cct_overwrites_link(code))
			return true;
	}
	return false;
}

/* Whether the innermost function's return address can be only where its rule looks for it. */
static bool has_one_way_back(struct cct_user_walk *walk, const struct cct_user_regs *regs,
			     bool frameless)
{
	__u64 at = regs->reg[CCT_SP], end = frameless ? at : regs->reg[CCT_FP], top = 0, word;
	unsigned int reg;

	if (end - at > MAX_SEARCHED_WORDS * sizeof(word) ||
	    (CCT_HAS_LINK && !is_link_stale(walk, regs->reg[CCT_IP])) ||
	    (frameless && !read_caller(walk, regs->reg, &top)))
		return false;
	for (; at < end; at += sizeof(word))
		if (cct_read_word(walk->stack, at, &word) != CCT_GO_ON ||
		    may_be_return_address(walk, word))
			return false;
	for (reg = 0; reg < CCT_IP; reg++)
		if (reg != CCT_LINK && regs->reg[reg] != top &&
		    may_be_return_address(walk, regs->reg[reg]))
			return false;
	return true;
}

/* Steps from generated code, or from its runtime's own, and takes back guesses that prove sound. */
static noinline enum cctrace_ending step_in_run(struct cct_user_walk *walk, struct cct_cursor *cursor,
						bool vouches, bool all_regs)
{
	const bool interrupted = cursor->flags & CCTRACE_FRAME_EXACT;
	const bool frameless = interrupted && cct_cursor_fetch_link(cursor) && is_frameless(walk, cursor);
	const __u32 caller = walk->nr_frames;
	enum cctrace_ending ending;

	if (!cursor->run_end || cursor->run_end != caller - 1)
		cursor->run_start = caller;
	if (interrupted && (caller > 1 || !has_one_way_back(walk, cursor->first, frameless)))
		cursor->run_start = caller + 1;
	cursor->run_end = caller;

	ending = cct_cursor_step(cursor, frameless ? &frameless_rule : &frame_pointer_rule, all_regs);
	for (; vouches && cursor->run_start < caller; cursor->run_start++)
		walk->frames[cursor->run_start] &= ~CCTRACE_FRAME_GUESSED;
	if (vouches && cursor->run_start == caller)
		cursor->flags &= ~CCTRACE_FRAME_GUESSED;
	return ending;
}

/* Records the cursor's frame and moves to its caller. */
static enum cctrace_ending take_frame(struct cct_user_walk *walk,
				      struct cct_cursor *cursor,
				      struct site *site, bool all_regs)
{
	bool returned_to = walk->nr_frames &&
			   !(cursor->flags & CCTRACE_FRAME_EXACT);
	const struct cctrace_rule *rule = site->rule;
	__u64 *frame = &walk->frames[walk->nr_frames];
	enum cctrace_ending ending;

	if (!site->frame)
		return site->ending;
	*frame = flagged(cursor, site->frame);
	walk->nr_frames++;
	if (!rule)
		return site->ending;

	/* No call leads to these two, so the byte before them is not theirs. */
	if (returned_to && rule->flags & CCTRACE_RULE_PLANTED) {
		*frame |= CCTRACE_FRAME_EXACT;
		return CCTRACE_ENDING_COMPLETE;
	}
	if (returned_to && rule->kind == CCTRACE_RULE_SIGNAL)
		*frame |= CCTRACE_FRAME_EXACT;

	if (rule->kind == CCTRACE_RULE_FRAME_CHAIN ||
	    (rule == &frame_pointer_rule && !walk->frame_pointers)) {
		/* That step looks other addresses up, after which the rule's piece may be gone. */
		site->frame = 0;
		return step_in_run(walk, cursor, rule != &frame_pointer_rule, all_regs);
	}

	ending = cct_cursor_step(cursor, rule, all_regs);
	/* Without tables, the psABI's null frame pointer is the only root. */
	if (walk->frame_pointers && returned_to &&
	    ending == CCTRACE_ENDING_NO_UNWIND_DATA)
		return CCTRACE_ENDING_COMPLETE;
	return ending;
}

/* Has @site describe the cursor's frame, and sees through a return probe. */
static void find_site(struct cct_user_walk *walk, struct cct_cursor *cursor, struct site *site)
{
	__u64 original;

	if (site->key != key_of(cursor) || !site->frame)
		look_up(walk, key_of(cursor), site);
	if (site->frame || site->ending != CCTRACE_ENDING_RETURN_PROBE || !walk->code->unprobe)
		return;

	original = walk->nr_frames ? walk->code->unprobe(walk->code, cursor->reg[CCT_SP]) : 0;
	if (original) {
		cursor->reg[CCT_IP] = original;
		look_up(walk, key_of(cursor), site);
	}
}

/*
 * The first frame is often a wrapper that many call, or any instruction of a loop.
 * So it is by the second that chains are known.
 */
static bool recall(struct cct_user_walk *walk, const struct cct_cursor *cursor)
{
	struct cct_known_chain *chain = cct_recall(walk->memory, walk->cache, walk->code->tag, cursor);

	if (!chain || chain->nr_frames >= walk->max_frames)
		return false;
	walk->known = chain;
	if (!chain->sent) {
		__builtin_memcpy(walk->frames + 1, cct_known_frames(walk->memory, chain),
				 chain->nr_frames * sizeof(__u64));
		walk->nr_frames += chain->nr_frames;
	}
	return true;
}

/* All registers are tracked through the first @thorough frames. */
static __always_inline enum cctrace_ending walk_from(struct cct_user_walk *walk,
						     struct cct_cursor *cursor, __u32 thorough,
						     struct cct_weave *weave)
{
	bool have_cache = walk->cache && !walk->frame_pointers;
	bool have_memory = have_cache && walk->memory && !thorough && !weave;
	struct site site = { .ending = CCTRACE_ENDING_BAD_FRAME };
	enum cctrace_ending ending;
	__u64 sp;

	if (have_memory && run_cached(walk, cursor, &site, 1, NULL))
		return CCTRACE_ENDING_COMPLETE;
	do {
		bool all_regs = walk->nr_frames < thorough;

		if (CCT_HAS_LINK && cursor->sp_is_low) {
			find_site(walk, cursor, &site);
			cct_cursor_settle_sp(cursor, site.rule ?: &frame_pointer_rule);
		}
		if (have_memory && walk->nr_frames == 1 && recall(walk, cursor))
			return CCTRACE_ENDING_COMPLETE;
		if (have_cache && !all_regs &&
		    run_cached(walk, cursor, &site, walk->max_frames, weave))
			return CCTRACE_ENDING_COMPLETE;
		if (walk->nr_frames == walk->max_frames)
			return CCTRACE_ENDING_DEPTH_LIMIT;

		find_site(walk, cursor, &site);
		if (!weave && site.interprets) {
			walk->interpreted = walk->code->interpret(walk->code, site.frame, site.key);
			return MET_INTERPRETER;
		}
		sp = cursor->reg[CCT_SP];
		ending = take_frame(walk, cursor, &site, all_regs);
		if (weave && ending == CCT_GO_ON)
			ending = cct_weave_frame(weave, walk->frames, &walk->nr_frames,
						 walk->max_frames, site.interprets, sp,
						 cursor->reg[CCT_SP]);
	} while (ending == CCT_GO_ON);
	return ending;
}

static void start_cursor(struct cct_cursor *cursor, struct cct_stack *stack,
			 const struct cct_user_regs *regs, bool all_regs)
{
	if (all_regs) {
		__builtin_memcpy(cursor->reg, regs->reg, sizeof(cursor->reg));
		cursor->lost = 0;
	} else {
		cursor->reg[CCT_IP] = regs->reg[CCT_IP];
		cursor->reg[CCT_SP] = regs->reg[CCT_SP];
		cursor->reg[CCT_FP] = regs->reg[CCT_FP];
		cursor->reg[CCT_LINK] = regs->reg[CCT_LINK];
		cursor->lost = ~(CCT_FRAME_REGS | CCT_REG_BIT(CCT_LINK));
	}
	cursor->stack = stack;
	cursor->first = regs;
	cursor->in_memory = 0;
	/* Like a call, a system call can be the last instruction of its function. */
	cursor->flags = regs->after_syscall ? 0 : CCTRACE_FRAME_EXACT;
	cursor->descents = 0;
	cursor->run_end = 0;
	cursor->sp_is_low = false;
	cursor->needed_lost_reg = false;
}

/* These can come of following the frame pointer of code that has no frame. */
static bool may_be_astray(enum cctrace_ending ending)
{
	return ending == CCTRACE_ENDING_BAD_FRAME || ending == CCTRACE_ENDING_NULL_RETURN ||
	       ending == CCTRACE_ENDING_NO_UNWIND_DATA;
}

/*
 * Each new start tracks at least twice as many frames as the one before, so all
 * of them together take fewer than 3 * @walk->max_frames steps.
 */
static __always_inline enum cctrace_ending walk_all(struct cct_user_walk *walk,
						    const struct cct_user_regs *regs,
						    struct cct_weave *weave)
{
	enum cctrace_ending ending;
	struct cct_cursor cursor __uninitialized;
	__u32 thorough = 0;

	for (;;) {
		walk->nr_frames = 0;
		walk->known = NULL;
		walk->unmapped = false;
		walk->unread_code = false;
		if (weave && weave->next)
			weave->next = weave->from->words;
		start_cursor(&cursor, walk->stack, regs, thorough);
		ending = walk_from(walk, &cursor, thorough, weave);
		if (unlikely(walk->unread_code) && may_be_astray(ending))
			return CCTRACE_ENDING_UNREADABLE_PAGE;
		if (!cursor.needed_lost_reg || walk->nr_frames <= thorough)
			return ending;
		thorough = 2 * walk->nr_frames;
	}
}

/* A client can find that a null return address was a root. */
static bool may_be_root(enum cctrace_ending ending)
{
	return ending == CCTRACE_ENDING_COMPLETE || ending == CCTRACE_ENDING_NULL_RETURN;
}

/* If the two stacks disagree at all, none of the interpreter's frames is trusted. */
static noinline enum cctrace_ending walk_interpreter(struct cct_user_walk *walk,
						     const struct cct_user_regs *regs)
{
	enum cctrace_ending ending, failure = walk->interpreted->ending;
	struct cct_weave weave = { walk->interpreted, NULL };

	/* Rules that are cached from here on must not hide the interpreter from other walks. */
	walk->code->tag ^= weave.from->loop_start | CCTRACE_FRAME_INTERPRETED;
	for (;;) {
		weave.next = failure ? NULL : weave.from->words;
		ending = walk_all(walk, regs, &weave);
		if (ending != CCTRACE_ENDING_INTERPRETER &&
		    (!may_be_root(ending) || cct_next_anchor(&weave) == ~0ULL))
			break;
		failure = CCTRACE_ENDING_INTERPRETER;
	}
	walk->code->tag ^= weave.from->loop_start | CCTRACE_FRAME_INTERPRETED;

	/* After these the walk is tried again, and the reading with it. */
	if (!failure || walk->unmapped || ending == CCTRACE_ENDING_TABLE_LATE ||
	    ending == CCTRACE_ENDING_UNREADABLE_PAGE || ending == CCTRACE_ENDING_DEPTH_LIMIT)
		return ending;
	return failure;
}

/**
 * cct_walk_user() - find the chain of a user stack
 * @walk: the task's memory and code, and room for the result
 * @regs: the registers of the innermost frame
 *
 * Context: Any that the callbacks of @walk allow. A piece must stay valid until
 * the next call of find() or the end of the walk.
 * Return: why the chain ends.
 */
enum cctrace_ending cct_walk_user(struct cct_user_walk *walk,
				  const struct cct_user_regs *regs)
{
	enum cctrace_ending ending;

	walk->interpreted = NULL;
	ending = walk_all(walk, regs, NULL);
	return unlikely(ending == MET_INTERPRETER) ? walk_interpreter(walk, regs) : ending;
}
