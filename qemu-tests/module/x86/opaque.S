/* SPDX-License-Identifier: GPL-2.0-only */
#include <linux/linkage.h>
#include <asm/unwind_hints.h>

/* Unwind data that says that the caller is unknown, as that of a retpoline does. */
#ifdef ORC_TYPE_UNDEFINED
#define CALLER_UNKNOWN	UNWIND_HINT_UNDEFINED
#else
#define CALLER_UNKNOWN	UNWIND_HINT_EMPTY
#endif

SYM_CODE_START(test_fire_opaquely)
	CALLER_UNKNOWN
	call	test_fire
	UNWIND_HINT_FUNC
	RET
SYM_CODE_END(test_fire_opaquely)

SYM_CODE_START(test_spin_astray)
	CALLER_UNKNOWN
	add	%rdi, %rsp
	add	%rsi, %rbp
1:	dec	%rdx
	jnz	1b
	sub	%rsi, %rbp
	sub	%rdi, %rsp
	UNWIND_HINT_FUNC
	RET
SYM_CODE_END(test_spin_astray)

SYM_CODE_START(test_interrupt_astray)
	CALLER_UNKNOWN
	xchg	%rdi, %rbp
	mov	$10000, %ecx
	sti
1:	dec	%ecx
	jnz	1b
	xchg	%rdi, %rbp
	UNWIND_HINT_FUNC
	RET
SYM_CODE_END(test_interrupt_astray)
