/* SPDX-License-Identifier: GPL-2.0-only */
/* The unexported functions that the kernel stack walker calls. */
#ifndef CCTRACE_ARCH_X86_UNEXPORTED_H
#define CCTRACE_ARCH_X86_UNEXPORTED_H

#include <asm/insn.h>
#include <asm/stacktrace.h>

struct kprobe;

int cct_unexported_init(void);

/* get_stack_info(): describes the stack of @task or of this CPU that holds @address. */
int cct_find_stack(unsigned long *address, struct task_struct *task, struct stack_info *info);

bool cct_is_module_text(unsigned long address);

/* get_kprobe(), for a caller that has preemption off. */
struct kprobe *cct_kprobe_at(unsigned long address);

bool cct_decode(struct insn *insn, const u8 code[MAX_INSN_SIZE]);

#endif /* CCTRACE_ARCH_X86_UNEXPORTED_H */
