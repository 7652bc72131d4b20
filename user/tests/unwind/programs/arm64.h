/* SPDX-License-Identifier: GPL-2.0-only */
/* The assembly of the scenes. libc_scenes.c says what each piece is for. */
#define BREAKPOINT	"brk #0"
#define READ_ARGUMENT	"ldrb w0, [x0]"
#define BARE_ASSEMBLY	"sub sp, sp, #48; stp x30, x29, [sp, #32]; adr x1, 1f; stp x1, x1, [sp];" \
			"mov x29, sp; blr x0; 1: ldp x30, x29, [sp, #32]; add sp, sp, #48; ret"
#define WRONG_ASSEMBLY	"mov x1, #1; str x30, [sp, #-16]!; .cfi_adjust_cfa_offset 16;" \
			".cfi_offset x30, -16; str x1, [sp, #-16]!; nop; add sp, sp, #16;" \
			"ldr x30, [sp], #16; .cfi_adjust_cfa_offset -16; .cfi_restore x30; ret"
