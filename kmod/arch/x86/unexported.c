// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kprobes.h>
#include <linux/module.h>

#include "compat/symbols.h"
#include "unexported.h"

CCT_UNEXPORTED(get_stack_info);
CCT_UNEXPORTED(is_module_text_address);
CCT_UNEXPORTED(insn_decode);
CCT_UNEXPORTED(get_kprobe);

int cct_find_stack(unsigned long *address, struct task_struct *task, struct stack_info *info)
{
	return static_call(cct_get_stack_info)(address, task, info, NULL);
}

bool cct_is_module_text(unsigned long address)
{
	return static_call(cct_is_module_text_address)(address);
}

struct kprobe *cct_kprobe_at(unsigned long address)
{
	return static_call(cct_get_kprobe)((void *)address);
}

bool cct_decode(struct insn *insn, const u8 code[MAX_INSN_SIZE])
{
	insn->length = 0;
	return !static_call(cct_insn_decode)(insn, code, MAX_INSN_SIZE, INSN_MODE_64) &&
	       insn->length;
}

int __init cct_unexported_init(void)
{
	/* Without these, more callers are guesses in a kernel with frame pointers. */
	cct_bind(is_module_text_address, cct_find_symbol);
	if (cct_bind(get_kprobe, cct_find_symbol))
		cct_bind(insn_decode, cct_find_symbol);

	return cct_bind(get_stack_info, cct_require_symbol) ? 0 : -ENOENT;
}
