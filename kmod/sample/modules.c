// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hashtable.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "compat/symbols.h"
#include "sample/modules.h"

/* A module has one table of symbols while it starts, and a smaller one afterwards. */
struct index {
	struct hlist_node node;
	struct rcu_head rcu;
	const struct module *module;
	const Elf_Sym *symbols;
	u32 nr;
	u32 by_address[];
};

atomic_t cct_module_generation = ATOMIC_INIT(1);

static DEFINE_HASHTABLE(indexes, 8);
static DEFINE_MUTEX(indexes_lock);

static struct index *find_index(const struct module *module, const Elf_Sym *symbols)
{
	struct index *index;

	hash_for_each_possible_rcu(indexes, index, node, (unsigned long)module,
				   lockdep_is_held(&indexes_lock))
		if (index->module == module && index->symbols == symbols)
			return index;
	return NULL;
}

static const Elf_Sym *symbol_before(const struct index *index, unsigned long address)
{
	u32 low = 0, high = index->nr;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (index->symbols[index->by_address[middle]].st_value <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &index->symbols[index->by_address[low - 1]] : NULL;
}

int cct_sprint_symbol(char *text, unsigned long address)
{
	const struct module *module = cct_module_at(address);
	const struct mod_kallsyms *table;
	const struct index *index;
	const Elf_Sym *symbol;

	if (!module)
		return sprint_symbol(text, address);

	table = rcu_dereference_sched(module->kallsyms);
	index = find_index(module, table->symtab);
	symbol = index ? symbol_before(index, address) : NULL;
	if (!symbol)
		return scnprintf(text, KSYM_SYMBOL_LEN, "%#lx [%s]", address, module->name);
	return scnprintf(text, KSYM_SYMBOL_LEN, "%.*s+0x%llx/0x%llx [%s]", KSYM_NAME_LEN,
			 table->strtab + symbol->st_name, address - symbol->st_value,
			 symbol->st_size, module->name);
}

/* Of several names for one address, the table's first comes last, and is found. */
static int compare(const void *left, const void *right, const void *table)
{
	const Elf_Sym *symbols = table;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	if (symbols[a].st_value != symbols[b].st_value)
		return symbols[a].st_value < symbols[b].st_value ? -1 : 1;
	return a > b ? -1 : 1;
}

/* The dot and the dollar mark what assemblers keep for themselves. */
static bool names_code(const struct mod_kallsyms *table, u32 number)
{
	return table->symtab[number].st_shndx != SHN_UNDEF && strchr("tTwW", table->typetab[number]) &&
	       !strchr(".$", table->strtab[table->symtab[number].st_name]);
}

/* Without memory for it, the module's frames go without names. */
static void add_index(const struct module *module, const struct mod_kallsyms *table)
{
	struct index *index;
	u32 i, nr = 0;

	lockdep_assert_held(&indexes_lock);
	if (find_index(module, table->symtab))
		return;
	for (i = 1; i < table->num_symtab; i++)
		nr += names_code(table, i);
	index = kvzalloc(struct_size(index, by_address, nr), GFP_KERNEL);
	if (!index)
		return;

	index->module = module;
	index->symbols = table->symtab;
	for (i = 1; i < table->num_symtab; i++)
		if (names_code(table, i))
			index->by_address[index->nr++] = i;
	sort_r(index->by_address, nr, sizeof(u32), compare, NULL, table->symtab);
	hash_add_rcu(indexes, &index->node, (unsigned long)module);
}

/* Those of @module, or with NULL all. */
static void drop_indexes(const struct module *module)
{
	struct hlist_node *next;
	struct index *index;
	unsigned int bucket;

	hash_for_each_safe(indexes, bucket, next, index, node) {
		if (module && index->module != module)
			continue;
		hash_del_rcu(&index->node);
		kvfree_rcu(index, rcu);
	}
}

static int on_module_change(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *module = data;

	mutex_lock(&indexes_lock);
	if (state == MODULE_STATE_GOING) {
		drop_indexes(module);
	} else {
		add_index(module, rcu_dereference_protected(module->kallsyms, true));
		add_index(module, &module->core_kallsyms);
	}
	mutex_unlock(&indexes_lock);
	atomic_inc(&cct_module_generation);
	return NOTIFY_DONE;
}

static struct notifier_block module_watch = { .notifier_call = on_module_change };

/* The list of modules is a ring through ours, and through a head that is in none. */
static struct module * __init get_next_module(struct module *after)
{
	struct module *module = after;

	preempt_disable();
	do {
		module = list_entry_rcu(module->list.next, struct module, list);
	} while (module != THIS_MODULE &&
		 !(cct_module_at((unsigned long)module) == module &&
		   module->state == MODULE_STATE_LIVE && try_module_get(module)));
	preempt_enable();
	if (after != THIS_MODULE)
		module_put(after);
	return module;
}

int __init cct_modules_init(void)
{
	int err = register_module_notifier(&module_watch);
	struct module *module = THIS_MODULE;

	/* The notifier has those that are still starting, ours among them. */
	while (!err && (module = get_next_module(module)) != THIS_MODULE) {
		mutex_lock(&indexes_lock);
		add_index(module, &module->core_kallsyms);
		mutex_unlock(&indexes_lock);
	}
	return err;
}

void cct_modules_exit(void)
{
	unregister_module_notifier(&module_watch);
	drop_indexes(NULL);
}
