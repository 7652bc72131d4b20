// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel patches its text behind an int3. If one of QEMU 7.2's threads
 * translates that code while another takes the int3 away, the translation
 * keeps it, and the kernel dies of a breakpoint that is not in memory.
 * A write to the byte makes QEMU translate it again.
 *
 * Linux 6.1 retries such a breakpoint for ever, and never asks this notifier.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/text-patching.h>

/* Changes no bit. Not write_cr0(), which keeps write protection on. */
static void touch(u8 *text)
{
	unsigned long cr0 = read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m" (*text) : "r" (cr0 & ~X86_CR0_WP), "r" (cr0) : "memory");
}

static int on_trap(struct notifier_block *self, unsigned long trap, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *text;

	if (trap != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	text = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*text) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;

	touch(text);
	regs->ip -= INT3_INSN_SIZE;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init int3_fixup_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(int3_fixup_init);

MODULE_DESCRIPTION("Survives stale translations in a guest that is emulated in parallel");
MODULE_LICENSE("GPL");
