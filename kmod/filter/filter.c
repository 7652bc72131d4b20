// SPDX-License-Identifier: GPL-2.0-only
#include "filter/filter.h"

/* @set follows the bracket. Returns what follows the set, or NULL if it never ends. */
static const char *match_set(const char *set, unsigned char c, bool *matches)
{
	bool negated = *set == '!', found = false;
	const char *first = set + negated;

	for (set = first; *set && (*set != ']' || set == first); set++) {
		unsigned char low = *set, high = low;

		if (set[1] == '-' && set[2] && set[2] != ']') {
			high = set[2];
			set += 2;
		}
		found |= low <= c && c <= high;
	}
	*matches = found != negated;
	return *set ? set + 1 : NULL;
}

/* Returns the rest of @glob if its first item, which is no star, matches @c. */
static const char *match_one(const char *glob, char c)
{
	const char *rest;
	bool matches;

	if (*glob == '[') {
		rest = match_set(glob + 1, c, &matches);
		if (rest)
			return matches ? rest : NULL;
	}
	if (*glob == '?')
		return glob + 1;
	if (*glob == '\\' && glob[1])
		glob++;
	return *glob == c ? glob + 1 : NULL;
}

/* Only the latest star ever needs to take more, so there is no recursion. */
bool cct_glob_matches(const char *glob, const char *text, __u32 size)
{
	const char *after_star = NULL;
	__u32 at = 0, star_end = 0;

	while (at < size && text[at]) {
		if (*glob == '*') {
			after_star = ++glob;
			star_end = at;
			continue;
		}
		glob = match_one(glob, text[at++]);
		if (glob)
			continue;
		if (!after_star)
			return false;
		glob = after_star;
		at = ++star_end;
	}
	while (*glob == '*')
		glob++;
	return !*glob;
}

static __u64 load(const void *field, __u16 size, bool is_signed)
{
	__u64 wide;
	__u32 word;
	__u16 half;

	switch (size) {
	case sizeof(wide):
		__builtin_memcpy(&wide, field, sizeof(wide));
		return wide;
	case sizeof(word):
		__builtin_memcpy(&word, field, sizeof(word));
		return is_signed ? (__u64)(__s32)word : word;
	case sizeof(half):
		__builtin_memcpy(&half, field, sizeof(half));
		return is_signed ? (__u64)(__s16)half : half;
	default:
		return is_signed ? (__u64)*(const __s8 *)field : *(const __u8 *)field;
	}
}

static bool relates(const struct cctrace_test *test, __u64 number)
{
	/* This puts signed numbers in the order of unsigned ones. */
	__u64 bias = (__u64)(test->operand == CCTRACE_OPERAND_SIGNED) << 63;

	switch (test->relation) {
	case CCTRACE_RELATION_EQUAL:
		return number == test->value;
	case CCTRACE_RELATION_LESS:
		return (number ^ bias) < (test->value ^ bias);
	case CCTRACE_RELATION_GREATER:
		return (number ^ bias) > (test->value ^ bias);
	default:
		return number & test->value;
	}
}

/* The field holds the text's length in its upper half, and its offset in the lower. */
static bool located_text_matches(const char *glob, const struct cctrace_test *test,
				 const struct cct_facts *facts)
{
	const char *raw = facts->raw;
	__u32 place = load(raw + test->offset, sizeof(place), false);
	__u32 start = place & 0xffff, size = place >> 16;

	if (test->operand == CCTRACE_OPERAND_REL_LOC)
		start += test->offset + sizeof(place);
	return start + size <= facts->raw_size && cct_glob_matches(glob, raw + start, size);
}

static bool holds(const struct cct_filter *filter, const struct cctrace_test *test,
		  const struct cct_facts *facts)
{
	const char *raw = facts->raw;

	if ((__u32)test->offset + test->size > facts->raw_size)
		return false;

	switch (test->operand) {
	case CCTRACE_OPERAND_UNSIGNED:
	case CCTRACE_OPERAND_SIGNED:
		return relates(test, load(raw + test->offset, test->size,
					  test->operand == CCTRACE_OPERAND_SIGNED));
	case CCTRACE_OPERAND_CPU:
		return relates(test, facts->cpu);
	case CCTRACE_OPERAND_PID:
		return relates(test, facts->thread->pid);
	case CCTRACE_OPERAND_TID:
		return relates(test, facts->thread->tid);
	case CCTRACE_OPERAND_PERIOD:
		return relates(test, facts->period);
	case CCTRACE_OPERAND_CHARS:
		return cct_glob_matches(filter->text + test->value, raw + test->offset, test->size);
	case CCTRACE_OPERAND_COMM:
		return cct_glob_matches(filter->text + test->value, facts->thread->comm,
					sizeof(facts->thread->comm));
	default:
		return located_text_matches(filter->text + test->value, test, facts);
	}
}

bool cct_filter_accepts(const struct cct_filter *filter, const struct cct_facts *facts)
{
	__u32 next = 0;

	while (next < filter->nr_tests) {
		const struct cctrace_test *test = &filter->tests[next];

		next = holds(filter, test, facts) ? test->if_true : test->if_false;
	}
	return next != CCTRACE_FILTER_REJECT;
}

static bool field_valid(const struct cctrace_test *test)
{
	switch (test->operand) {
	case CCTRACE_OPERAND_UNSIGNED:
	case CCTRACE_OPERAND_SIGNED:
		return test->size == 1 || test->size == 2 || test->size == 4 || test->size == 8;
	case CCTRACE_OPERAND_CHARS:
		return test->size;
	case CCTRACE_OPERAND_DATA_LOC:
	case CCTRACE_OPERAND_REL_LOC:
		return test->size == sizeof(__u32);
	default:
		return test->operand < CCTRACE_NR_OPERANDS && !test->offset && !test->size;
	}
}

static bool relation_valid(const struct cct_filter *filter, const struct cctrace_test *test)
{
	if (test->operand < CCTRACE_OPERAND_CHARS)
		return test->relation < CCTRACE_RELATION_MATCHES;
	return test->relation == CCTRACE_RELATION_MATCHES && test->value < filter->text_size;
}

static bool goes_forward(const struct cct_filter *filter, __u32 from, __u32 to)
{
	return to >= CCTRACE_FILTER_ACCEPT || (from < to && to < filter->nr_tests);
}

bool cct_filter_valid(const struct cct_filter *filter)
{
	__u32 i;

	if (filter->nr_tests > CCTRACE_FILTER_MAX_TESTS ||
	    filter->text_size > CCTRACE_FILTER_MAX_TEXT ||
	    (filter->text_size && filter->text[filter->text_size - 1]))
		return false;

	for (i = 0; i < filter->nr_tests; i++) {
		const struct cctrace_test *test = &filter->tests[i];

		if (!field_valid(test) || !relation_valid(filter, test) ||
		    !goes_forward(filter, i, test->if_true) ||
		    !goes_forward(filter, i, test->if_false))
			return false;
	}
	return true;
}
