// SPDX-License-Identifier: GPL-2.0-only
#include <linux/uaccess.h>

#include "arch/port.h"
#include "stack/probes.h"

#ifdef CONFIG_UPROBES

/* The task frees these without a lock, even under a handler. So they are read as if untrusted. */
#define peek(to, from)	(!copy_from_kernel_nofault(&(to), &(from), sizeof(to)))

struct probed_return {
	struct return_instance *next;
	unsigned int left;
	unsigned long sp;	/* at the function's entry */
	unsigned long address;
};

static struct probed_return first_of(struct task_struct *task)
{
	struct probed_return cursor = { .left = MAX_URETPROBE_DEPTH };
	struct uprobe_task *probed = READ_ONCE(task->utask);

	if (probed && !peek(cursor.next, probed->return_instances))
		cursor.next = NULL;
	return cursor;
}

static bool advance(struct probed_return *cursor)
{
	struct return_instance *instance = cursor->next;

	return instance && cursor->left-- && peek(cursor->sp, instance->stack) &&
	       peek(cursor->address, instance->orig_ret_vaddr) && peek(cursor->next, instance->next);
}

/* The newest comes first, ahead of any that longjmp() has left behind. */
u64 cct_probed_return(struct task_struct *task, u64 sp)
{
	struct probed_return cursor = first_of(task);

	while (advance(&cursor))
		if (cursor.sp + CCT_CALL_PUSHES == sp)
			return cursor.address;
	return 0;
}

void cct_save_probed_returns(struct cct_probed_returns *saved)
{
	struct probed_return cursor = first_of(current);

	for (saved->nr = 0; advance(&cursor); saved->nr++) {
		saved->newest_first[saved->nr].sp = cursor.sp + CCT_CALL_PUSHES;
		saved->newest_first[saved->nr].address = cursor.address;
	}
}

#else /* !CONFIG_UPROBES */

u64 cct_probed_return(struct task_struct *task, u64 sp)
{
	return 0;
}

void cct_save_probed_returns(struct cct_probed_returns *saved)
{
	saved->nr = 0;
}

#endif /* CONFIG_UPROBES */
