/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions in which bp is often not their own, as a compiler or an assembly author makes them. */
#include <linux/linkage.h>
#include <asm/unwind_hints.h>

/* A kprobe event can only be in a function that ftrace knows. */
.macro TRACEABLE
9:	call	__fentry__
#ifdef CONFIG_FTRACE_MCOUNT_USE_CC
	.pushsection __mcount_loc, "a"
	.quad	9b
	.popsection
#endif
.endm

/* Never has a frame. */
SYM_FUNC_START(test_leaf)
	TRACEABLE
	push	%rbx
	sub	$24, %rsp
	lea	1(%rdi), %rbx
	test	%rbx, %rbx
	jz	1f
	mov	%rbx, (%rsp)
1:	add	$24, %rsp
	pop	%rbx
	RET
SYM_FUNC_END(test_leaf)

/* Has a frame only if it calls, and other work in the middle of its prologue and epilogue. */
SYM_FUNC_START(test_late_frame)
	TRACEABLE
	mov	%rdi, %rax
	test	%rdi, %rdi
	jz	1f
	push	%rbp
	xor	%esi, %esi
	mov	%rsp, %rbp
	push	%rbx
	call	test_nothing
	pop	%rbx
	pop	%rbp
	xor	%eax, %eax
1:	RET
SYM_FUNC_END(test_late_frame)

/* Has a frame in a stretch that is too long to read through, and ends in a jump. */
SYM_FUNC_START(test_tail_call)
	TRACEABLE
	push	%rbp
	mov	%rsp, %rbp
	.rept	60
	inc	%eax
	.endr
	leave
	xor	%edi, %edi
	jmp	test_nothing
SYM_FUNC_END(test_tail_call)

SYM_FUNC_START_LOCAL(test_nothing)
	xor	%eax, %eax
	RET
SYM_FUNC_END(test_nothing)
