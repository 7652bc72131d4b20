// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jhash.h>

#include "arch/port.h"
#include "sample/modules.h"
#include "sample/names.h"

/* A key is 32 bits of a hash of the name, and this many bits of the address. */
#define KEY_ADDRESS_BITS	28

/* BPF programs and trampolines come and go without telling anyone. */
static bool is_stable(unsigned long address, const char *text)
{
	const char *owner = strchr(text, '[');

	return cct_in_kernel_image(address) ||
	       (owner && strcmp(owner, "[bpf]") && !str_has_prefix(owner, "[__builtin__"));
}

/* The iterator over several probes, or a wrapper of theirs that was not inlined. */
static bool is_glue(const char *text, const char *event)
{
	size_t length;

	if (str_has_prefix(text, "__traceiter_") || str_has_prefix(text, "perf_trace_"))
		return true;
	length = str_has_prefix(text, "trace_") ?: str_has_prefix(text, "__do_trace_");
	if (!length || !event || strncmp(text + length, event, strlen(event)))
		return false;
	length += strlen(event);
	return text[length] == '+' || text[length] == '.';
}

/* Leaves the name in names->text. */
static noinline void learn(struct cct_names *names, struct cct_name *name, u64 frame,
			   const char *event)
{
	unsigned long address = cct_kernel_address(frame);
	u64 exact = frame & CCTRACE_FRAME_EXACT, named;
	u32 now = atomic_read(&cct_module_generation);
	int length;

	length = cct_sprint_symbol(names->text, exact ? address : address - 1);
	named = CCTRACE_FRAME_NAMED | exact |
		(u64)jhash(names->text, length, 0) << KEY_ADDRESS_BITS |
		(address & (BIT(KEY_ADDRESS_BITS) - 1));

	*name = (struct cct_name) {
		.frame = frame,
		.named = named,
		.generation = is_stable(address, names->text) ? now : 0,
		.announced = name->announced && name->named == named,
		.glue = is_glue(names->text, event),
	};
}

static __always_inline struct cct_name *entry_for(struct cct_names *names, u64 frame)
{
	return &names->entry[hash_32(frame, CCT_NAME_CACHE_BITS)];
}

static __always_inline bool holds(const struct cct_name *name, u64 frame)
{
	return name->frame == frame && name->generation == atomic_read(&cct_module_generation);
}

bool cct_frame_is_glue(struct cct_names *names, u64 frame, const char *event)
{
	struct cct_name *name = entry_for(names, frame);

	if (unlikely(!holds(name, frame)))
		learn(names, name, frame, event);
	return name->glue;
}

static bool announce(struct cct_ring __percpu *rings, struct cct_name *name, const char *text)
{
	struct cctrace_symbol_record symbol = {
		.record.type = CCTRACE_RECORD_SYMBOL,
		.frame = name->named,
		.address = cct_kernel_address(name->frame),
	};

	name->announced = cct_ring_write(rings, &symbol.record, sizeof(symbol), NULL, 0,
					 text, strlen(text) + 1);
	return name->announced;
}

bool cct_name_frames(struct cct_names *names, struct cct_ring __percpu *rings,
		     u64 *frames, u32 nr_frames)
{
	u32 i;

	for (i = 0; i < nr_frames; i++) {
		u64 frame = frames[i] & ~CCTRACE_FRAME_GUESSED;
		struct cct_name *name = entry_for(names, frame);

		if (cct_in_kernel_image(cct_kernel_address(frame)))
			continue;
		if (!holds(name, frame) || !name->announced) {
			learn(names, name, frame, NULL);
			if (!name->announced && !announce(rings, name, names->text))
				return false;
		}
		frames[i] = name->named | (frames[i] & CCTRACE_FRAME_GUESSED);
	}
	return true;
}
