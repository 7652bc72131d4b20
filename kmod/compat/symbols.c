// SPDX-License-Identifier: GPL-2.0-only
/*
 * Unexported functions are reached through static calls. With IBT their ENDBR
 * instructions are sealed, so a call through a pointer would trap.
 */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/static_call.h>

#include "compat/symbols.h"

DEFINE_STATIC_CALL_RET0(cct_kallsyms_lookup_name, kallsyms_lookup_name);
DEFINE_STATIC_CALL_RET0(cct_kallsyms_lookup_size_offset, kallsyms_lookup_size_offset);
DEFINE_STATIC_CALL_RET0(cct_task_call_func, task_call_func);
DEFINE_STATIC_CALL_RET0(cct_get_stack_info, get_stack_info);
DEFINE_STATIC_CALL_RET0(cct_is_module_text_address, is_module_text_address);
DEFINE_STATIC_CALL_RET0(cct_insn_decode, insn_decode);
DEFINE_STATIC_CALL_RET0(cct_get_kprobe, get_kprobe);

#define bind_to(function, address) \
	static_call_update(cct_##function, (typeof(&function))(address))

/* Whether the function was found. If not, calls to it return 0. */
#define bind(function, find)					\
	({							\
		unsigned long address = find(#function);	\
								\
		if (address)					\
			bind_to(function, address);		\
		address != 0;					\
	})

unsigned long __init cct_find_symbol(const char *name)
{
	return static_call(cct_kallsyms_lookup_name)(name);
}

unsigned long __init cct_require_symbol(const char *name)
{
	unsigned long address = cct_find_symbol(name);

	if (!address)
		pr_err("this kernel has no %s()\n", name);
	return address;
}

struct cct_function __init cct_find_function(const char *name)
{
	return cct_function_at(cct_find_symbol(name));
}

struct cct_function cct_function_at(unsigned long address)
{
	unsigned long size, offset;

	if (!address || !static_call(cct_kallsyms_lookup_size_offset)(address, &size, &offset))
		return (struct cct_function) {};
	return (struct cct_function) { address - offset, size };
}

int cct_hold_task(struct task_struct *task, task_call_f func, void *arg)
{
	return static_call(cct_task_call_func)(task, func, arg);
}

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

int __init cct_symbols_init(void)
{
	struct kprobe probe = {
		.symbol_name = "kallsyms_lookup_name",
		.flags = KPROBE_FLAG_DISABLED,
	};
	int err;

	err = register_kprobe(&probe);
	if (err) {
		pr_err("cannot find %s() with a kprobe: error %d\n",
		       probe.symbol_name, err);
		return err;
	}
	bind_to(kallsyms_lookup_name, probe.addr);
	unregister_kprobe(&probe);

	/* Without these, more callers are guesses in a kernel with frame pointers. */
	bind(is_module_text_address, cct_find_symbol);
	if (bind(get_kprobe, cct_find_symbol))
		bind(insn_decode, cct_find_symbol);

	return bind(kallsyms_lookup_size_offset, cct_require_symbol) &&
	       bind(task_call_func, cct_require_symbol) &&
	       bind(get_stack_info, cct_require_symbol) ? 0 : -ENOENT;
}
