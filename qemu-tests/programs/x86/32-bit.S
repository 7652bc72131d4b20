/* SPDX-License-Identifier: GPL-2.0-only */
/* Calls getppid() five times, and exits. */
	.globl	_start
_start:
	.rept	5
	mov	$64, %eax
	int	$0x80
	.endr
	mov	$1, %eax
	xor	%ebx, %ebx
	int	$0x80

	.section .note.GNU-stack, "", @progbits
