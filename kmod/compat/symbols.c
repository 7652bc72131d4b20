// SPDX-License-Identifier: GPL-2.0-only
/*
 * Unexported functions are reached through static calls. With IBT their ENDBR
 * instructions are sealed, so a call through a pointer would trap.
 */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/static_call.h>

#include "compat/symbols.h"

static unsigned long no_lookup(const char *name)
{
	return 0;
}

static int no_task_call(struct task_struct *task, task_call_f func, void *arg)
{
	return -EOPNOTSUPP;
}

static int no_stack_info(unsigned long *address, struct task_struct *task,
			 struct stack_info *info, unsigned long *visited)
{
	return -EOPNOTSUPP;
}

DEFINE_STATIC_CALL(cct_stack_info, no_stack_info);
DEFINE_STATIC_CALL(cct_lookup, no_lookup);
DEFINE_STATIC_CALL(cct_task_call, no_task_call);

unsigned long __init cct_find_symbol(const char *name)
{
	return static_call(cct_lookup)(name);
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
	struct cct_function function = { .start = cct_find_symbol(name) };
	char text[KSYM_SYMBOL_LEN], *slash;

	/* "name+0x0/0xSIZE" */
	sprint_symbol(text, function.start);
	slash = strchr(text, '/');
	if (!slash || kstrtoul(slash + 1, 0, &function.size))
		return (struct cct_function) {};
	return function;
}

int cct_hold_task(struct task_struct *task, task_call_f func, void *arg)
{
	return static_call(cct_task_call)(task, func, arg);
}

int cct_find_stack(unsigned long *address, struct task_struct *task, struct stack_info *info)
{
	return static_call(cct_stack_info)(address, task, info, NULL);
}

int __init cct_symbols_init(void)
{
	struct kprobe probe = {
		.symbol_name = "kallsyms_lookup_name",
		.flags = KPROBE_FLAG_DISABLED,
	};
	unsigned long address;
	int err;

	err = register_kprobe(&probe);
	if (err) {
		pr_err("cannot find %s() with a kprobe: error %d\n",
		       probe.symbol_name, err);
		return err;
	}
	address = (unsigned long)probe.addr;
	unregister_kprobe(&probe);
	static_call_update(cct_lookup, (typeof(&no_lookup))address);

	address = cct_require_symbol("task_call_func");
	if (!address)
		return -ENOENT;
	static_call_update(cct_task_call, (typeof(&no_task_call))address);

	address = cct_require_symbol("get_stack_info");
	if (!address)
		return -ENOENT;
	static_call_update(cct_stack_info, (typeof(&no_stack_info))address);
	return 0;
}
