// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/reader.h"

__u64 cct_peek_slowly(struct cct_runtime_walk *walk, __u64 address)
{
	enum cctrace_ending ending;
	__u64 word = 0;

	if (cct_has_failed(walk))
		return 0;
	ending = cct_read_word(walk->memory, address, &word);
	if (ending != CCT_GO_ON)
		cct_fail(walk, ending == CCTRACE_ENDING_BAD_FRAME ? CCTRACE_ENDING_INTERPRETER : ending);
	return word;
}

void cct_peek_words(struct cct_runtime_walk *walk, __u64 address, __u64 *words, __u32 count)
{
	for (; count && !cct_has_failed(walk); count--, address += sizeof(__u64))
		*words++ = cct_peek(walk, address);
}

static __always_inline __u64 mix(__u64 sum, __u64 word)
{
	return ((sum << 23 | sum >> 41) ^ word) * 0x9e3779b97f4a7c15ULL;
}

__u64 cct_sum_memory(struct cct_runtime_walk *walk, __u64 sum, __u64 address, __u32 size)
{
	const __u64 end = address + size / sizeof(__u64) * sizeof(__u64);
	__u64 word;

	sum += size;
	if (walk->direct && cct_is_user_address(address)) {
		/* Nothing is mapped just beyond user space, so a fault ends any run that gets there. */
		address = cct_clamp(address, CCT_USER_END);
		cct_loads_begin();
		for (; address < end; address += sizeof(word)) {
			cct_load(word, address, fault);
			sum = mix(sum, word);
		}
fault:
		cct_loads_end();
	}
	for (; address != end && !cct_has_failed(walk); address += sizeof(word))
		sum = mix(sum, cct_peek_slowly(walk, address));
	return size % 8 ? mix(sum, cct_peek(walk, end) << (8 - size % 8) * 8) : sum;
}
