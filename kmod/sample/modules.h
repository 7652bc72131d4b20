/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel names an address in a module by reading all of the module's symbols,
 * which is too slow for a handler. This keeps a sorted index of each module's.
 */
#ifndef CCTRACE_SAMPLE_MODULES_H
#define CCTRACE_SAMPLE_MODULES_H

#include <linux/atomic.h>

/* Moves on whenever a module's text comes or goes. Zero is never current. */
extern atomic_t cct_module_generation;

int cct_modules_init(void);
void cct_modules_exit(void);

/* As sprint_symbol(), for a caller that has preemption off. */
int cct_sprint_symbol(char *text, unsigned long address);

#endif /* CCTRACE_SAMPLE_MODULES_H */
