/* SPDX-License-Identifier: GPL-2.0-only */
/* What the test programs know of x86-64. scene.h includes this. */

#define ELF_MACHINE	62
#define PIECE_MACHINE	CCTRACE_MACHINE_X86_64
#define PAGE		4096
#define USER_END	((1L << 47) - PAGE)

/* A thread begins with a null frame pointer only in some releases of glibc. */
#define END_OF_FRAME_CHAIN(link)	NULL

/* Touches no stack, and adds no frame. */
INLINE long system_call(long number, long a, long b, long c)
{
	register long d __asm__("r10") = 0;

	__asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(d)
			 : "rcx", "r11", "memory");
	return number;
}

INLINE long poll_for(struct pollfd *files, long count, long milliseconds)
{
	return system_call(SYS_poll, (long)files, count, milliseconds);
}

/* A mark, at which the unwind data says that @word is the return address. */
INLINE void mark_returning_to(unsigned long word)
{
	__asm__ volatile("push %0; .cfi_remember_state; .cfi_def_cfa %%rsp, 8;"
			 "mov %1, %%eax; syscall; pop %%rax; .cfi_restore_state"
			 : : "d"(word), "i"(SYS_getppid) : "rax", "rcx", "r11", "memory");
}

/* Generated functions that make a frame, and then call their argument or make a mark. */
#define CALLING_CODE	{ 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 }
#define MARKING_CODE	{ 0x55, 0x48, 0x89, 0xe5, 0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0x5d, 0xc3 }

#define TRAP			"ud2"
#define SKIP_TRAP(context)	((context)->uc_mcontext.gregs[REG_RIP] += 2)

/* The bodies of functions in frames.c, which says what each is for. */
#define ENDS_IN_CALL		"sub $24, %rsp; .cfi_def_cfa_offset 32; call give_up"
#define DECOY			"call leaf; stale: ret"
#define NO_DATA			"lea stale(%rip), %rax; push %rax; push %rax; push %rax;" \
				"call leaf; add $24, %rsp; ret"
#define NEGATIVE_OFFSET		"push %rax; .cfi_def_cfa_offset -64; call leaf; pop %rax; ret"
#define RETURNS_TO_ITSELF	"push %rax; .cfi_def_cfa_offset 0; call leaf; pop %rax; ret"
#define PATCHABLE		".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; ret"

/* Likewise for odd.c. */
#define PUSH_RBP	"push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16;"
#define POP_RBP		"pop %rbp; .cfi_def_cfa %rsp, 8; ret"
#define BY_REGISTER	PUSH_RBP "mov %rsp, %rbp; .cfi_def_cfa_register %rbp;" \
			"mov %rsi, %rsp; call *%rdi; mov %rbp, %rsp;" POP_RBP
#define BY_TWO_LOADS	PUSH_RBP "mov %rsp, %rbp; mov %rsp, -8(%rsi); lea -16(%rsi), %rax;" \
			"mov %rax, -32(%rsi); lea -32(%rsi), %rsp;" \
			".cfi_escape 0x0f, 8, 0x77, 0, 0x06, 0x23, 8, 0x06, 0x23, 16;" \
			"call *%rdi; mov %rbp, %rsp;" POP_RBP
#define ENTER_FIBER	"mov %rsi, %rsp; push $0; jmp *%rdi"
#define FORGETFUL	PUSH_RBP "push %rsi; push %rsi; call *%rdi; add $16, %rsp;" POP_RBP
