// SPDX-License-Identifier: GPL-2.0-only
/* The stepper for kernels with ORC tables. */
#include <linux/objtool.h>
#include <asm/orc_types.h>

#include "compat/symbols.h"
#include "stepper.h"

/* The values of struct cct_step's base. */
enum { FROM_SP = 1, FROM_BP, NOT_PLAIN };

/* The image's table. It never changes, so nothing in a cache goes stale. */
static const int *orc_addresses __ro_after_init;
static const struct orc_entry *orc_entries __ro_after_init;
static size_t nr_orc_entries __ro_after_init;

static bool is_call(const struct orc_entry *orc)
{
#ifdef ORC_TYPE_CALL
	return orc->type == ORC_TYPE_CALL && !orc->signal;
#else
	return orc->type == UNWIND_HINT_TYPE_CALL;
#endif
}

/* The last entry at or below @address. An address is relative to its own place. */
static const struct orc_entry *find_entry(unsigned long address)
{
	size_t low = 0, high = nr_orc_entries;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((unsigned long)offset_to_ptr(&orc_addresses[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &orc_entries[low - 1] : NULL;
}

static noinline void learn(struct cct_step *step, unsigned long address)
{
	const struct orc_entry *orc = cct_in_kernel_image(address) ? find_entry(address) : NULL;

	*step = (struct cct_step) { .address = address, .base = NOT_PLAIN };
	if (!orc || !is_call(orc))
		return;

	if (orc->bp_reg == ORC_REG_PREV_SP && orc->bp_offset < 0)
		step->bp_offset = orc->bp_offset;
	else if (orc->bp_reg != ORC_REG_UNDEFINED)
		return;

	step->sp_offset = orc->sp_offset;
	if (orc->sp_reg == ORC_REG_SP)
		step->base = FROM_SP;
	else if (orc->sp_reg == ORC_REG_BP)
		step->base = FROM_BP;
}

static __always_inline unsigned long stack_word(unsigned long address)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)address);
}

u64 *cct_stepper_run(struct unwind_state *state, struct cct_step_cache *cache,
		     u64 *out, const u64 *end)
{
	const unsigned long bottom = (unsigned long)state->stack_info.begin;
	const unsigned long top = (unsigned long)state->stack_info.end;
	unsigned long address = state->signal ? state->ip : state->ip - 1;
	unsigned long sp = state->sp, bp = state->bp;
	const u64 *first = out;

	/* An interrupt's frame leads to another stack, which only the kernel can vet. */
	if (sp < bottom)
		return out;

	while (out != end) {
		struct cct_step *step = &cache->entry[hash_32(address, CCT_STEP_CACHE_BITS)];
		unsigned long caller_sp, ip;

		if (unlikely(step->address != address))
			learn(step, address);

		if (step->base == FROM_SP)
			caller_sp = sp + step->sp_offset;
		else if (step->base == FROM_BP)
			caller_sp = bp + step->sp_offset;
		else
			break;
		if (caller_sp > top || caller_sp < sp + sizeof(long) ||
		    caller_sp + step->bp_offset < bottom)
			break;

		ip = stack_word(caller_sp - sizeof(long));
		if (!cct_is_plain_return(ip))
			break;
		if (step->bp_offset)
			bp = stack_word(caller_sp + step->bp_offset);
		sp = caller_sp;
		address = ip - 1;
		*out++ = cct_kernel_frame(ip);
	}

	if (out != first) {
		state->ip = address + 1;
		state->sp = sp;
		state->bp = bp;
		state->regs = NULL;
		state->prev_regs = NULL;
		state->signal = false;
	}
	return out;
}

void cct_stepper_start(struct unwind_state *state, unsigned long *probe_frame)
{
	state->bp = probe_frame[0];
	state->ip = probe_frame[1];
	state->sp = (unsigned long)&probe_frame[2];
}

bool cct_stepper_find_caller(struct cct_step_cache *cache, struct task_struct *task,
			     const struct cct_interrupted *code, unsigned long **skipped)
{
	return true;
}

bool cct_stepper_is_exact(const struct unwind_state *state)
{
	return state->signal;
}

/* Whether the stack has no room for a caller: only user registers can be above sp. */
static bool is_outermost(const struct unwind_state *state)
{
	struct pt_regs *user_regs = task_pt_regs(state->task);
	struct stack_info stack;

	if (state->sp - (unsigned long)user_regs <= sizeof(*user_regs))
		return true;
	return !cct_find_stack((unsigned long *)state->sp, state->task, &stack) &&
	       stack.type == STACK_TYPE_ENTRY;
}

bool cct_stepper_found_root(const struct unwind_state *state, bool guessed)
{
	/* A guess that ends at the root sets the error flag too. */
	if (state->error)
		return guessed && is_outermost(state);
#ifdef ORC_TYPE_END_OF_STACK
	return true;
#else
	/* Before Linux 6.4 a root has the same mark as an unknown caller, as in a retpoline. */
	return is_outermost(state);
#endif
}

const char *cct_kernel_walker_name(void)
{
	return nr_orc_entries ? "orc" : "orc (the kernel's unwinder: no CONFIG_KALLSYMS_ALL)";
}

/* Without the table no frame is plain, and the kernel's unwinder takes them all. */
void __init cct_stepper_init(void)
{
	const int *end = (const int *)cct_find_symbol("__stop_orc_unwind_ip");

	orc_addresses = (const int *)cct_find_symbol("__start_orc_unwind_ip");
	orc_entries = (const struct orc_entry *)cct_find_symbol("__start_orc_unwind");
	if (end && orc_addresses && orc_entries)
		nr_orc_entries = end - orc_addresses;
}
