// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "compat/symbols.h"

CCT_UNEXPORTED(kallsyms_lookup_name);
CCT_UNEXPORTED(kallsyms_lookup_size_offset);
CCT_UNEXPORTED(task_call_func);
CCT_UNEXPORTED(__module_address);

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

struct tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static void __init match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct tracepoint_search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

struct tracepoint * __init cct_find_tracepoint(const char *name)
{
	struct tracepoint_search search = { name };

	for_each_kernel_tracepoint(match_tracepoint, &search);
	return search.found;
}

struct cct_function cct_function_at(unsigned long address)
{
	unsigned long size, offset;

	if (!address || !static_call(cct_kallsyms_lookup_size_offset)(address, &size, &offset))
		return (struct cct_function) {};
	return (struct cct_function) { address - offset, size };
}

struct module *cct_module_at(unsigned long address)
{
	return static_call(cct___module_address)(address);
}

int cct_hold_task(struct task_struct *task, task_call_f func, void *arg)
{
	return static_call(cct_task_call_func)(task, func, arg);
}

/* With IBT, a probe lands after its function's first instruction. */
static void * __init start_of(const struct kprobe *probe)
{
	char text[KSYM_SYMBOL_LEN];
	unsigned long offset;

	sprint_symbol(text, (unsigned long)probe->addr);
	return sscanf(text, "kallsyms_lookup_name+%lx", &offset) == 1 ? (void *)probe->addr - offset :
									 probe->addr;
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
	static_call_update(cct_kallsyms_lookup_name, (typeof(&kallsyms_lookup_name))start_of(&probe));
	unregister_kprobe(&probe);

	return cct_bind(kallsyms_lookup_size_offset, cct_require_symbol) &&
	       cct_bind(__module_address, cct_require_symbol) &&
	       cct_bind(task_call_func, cct_require_symbol) ? 0 : -ENOENT;
}
