/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions in which x29 is often not their own, as a compiler or an assembly author makes them. */
#include <linux/linkage.h>

/* A kprobe event can only be in a function that ftrace knows. */
.macro TRACEABLE name
	.balign	8
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_CALL_OPS
9:	nop
	nop
#endif
	.globl	\name
	.type	\name, @function
\name:
#ifndef CONFIG_DYNAMIC_FTRACE_WITH_CALL_OPS
9:
#endif
	nop
	nop
	.pushsection __patchable_function_entries, "awo", @progbits, \name
	.balign	8
	.quad	9b
	.popsection
.endm

	.text
/* Never has a frame record. */
TRACEABLE test_leaf
	sub	sp, sp, #32
	add	x1, x0, #1
	cbz	x1, 1f
	str	x1, [sp]
1:	add	sp, sp, #32
	ret
SYM_FUNC_END(test_leaf)

/* Has one only if it calls, and other work in the middle of its prologue and epilogue. */
TRACEABLE test_late_frame
	cbz	x0, 1f
	stp	x29, x30, [sp, #-16]!
	mov	x1, #0
	mov	x29, sp
	mov	x2, #0
	bl	test_nothing
	mov	x1, #0
	ldp	x29, x30, [sp], #16
	mov	x0, #0
1:	ret
SYM_FUNC_END(test_late_frame)

/* Has one that only a branch out of a loop shows, and ends in a jump. */
TRACEABLE test_tail_call
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	mov	x1, #2
1:	subs	x1, x1, #1
	b.eq	2f
	b	1b
2:	ldp	x29, x30, [sp], #16
	b	test_nothing
SYM_FUNC_END(test_tail_call)

SYM_FUNC_START_LOCAL(test_nothing)
	mov	x0, #0
	ret
SYM_FUNC_END(test_nothing)

/* Calls test_fire() with an x29 that leads nowhere. */
SYM_FUNC_START(test_fire_opaquely)
	stp	x29, x30, [sp, #-16]!
	mov	x29, #0
	bl	test_fire
	ldp	x29, x30, [sp], #16
	ret
SYM_FUNC_END(test_fire_opaquely)
