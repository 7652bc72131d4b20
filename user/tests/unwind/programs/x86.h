/* SPDX-License-Identifier: GPL-2.0-only */
/* The assembly of the scenes. libc_scenes.c says what each piece is for. */
#define BREAKPOINT	"int3"
#define READ_ARGUMENT	"mov (%rdi), %al"
#define BARE_ASSEMBLY	"push %rbp; push %rbx; sub $40, %rsp; lea 1f(%rip), %rbp;" \
			"mov %rbp, (%rsp); mov %rbp, 8(%rsp); mov %rsp, %rbp; mov %rdi, %rbx;" \
			"call *%rbx; 1: add $40, %rsp; pop %rbx; pop %rbp; ret"
#define WRONG_ASSEMBLY	"push $1; .cfi_adjust_cfa_offset 8; push $1; nop; pop %rax; pop %rax;" \
			".cfi_adjust_cfa_offset -8; ret"
