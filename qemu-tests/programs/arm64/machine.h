/* SPDX-License-Identifier: GPL-2.0-only */
/* What the test programs know of arm64. scene.h includes this. */

#define ELF_MACHINE	183
#define PIECE_MACHINE	CCTRACE_MACHINE_ARM64
#define PAGE		((long)getpagesize())
#define USER_END	(1L << 48)

/* A thread begins with a null frame pointer, and start_thread() needs its own. */
#define END_OF_FRAME_CHAIN(link)	(link)

/* Touches no stack, and adds no frame. */
INLINE long system_call(long number, long a, long b, long c)
{
	register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = 0, x8 __asm__("x8") = number;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return x0;
}

INLINE long poll_for(struct pollfd *files, long count, long milliseconds)
{
	struct timespec time = { milliseconds / 1000, milliseconds % 1000 * MILLISECOND };

	return system_call(SYS_ppoll, (long)files, count, milliseconds < 0 ? 0 : (long)&time);
}

/* A mark, at which the unwind data says that @word is the return address. */
INLINE void mark_returning_to(unsigned long word)
{
	__asm__ volatile("str %0, [sp, #-16]!; .cfi_remember_state; .cfi_def_cfa sp, 16;"
			 ".cfi_offset x30, -16; mov x8, %1; svc #0; add sp, sp, #16; .cfi_restore_state"
			 : : "r"(word), "i"(SYS_getppid) : "x0", "x8", "memory");
}

/* Generated functions that make a frame, and then call their argument or make a mark. */
#define FRAMED(...)	{ 0xfd, 0x7b, 0xbf, 0xa9, 0xfd, 0x03, 0x00, 0x91, __VA_ARGS__, \
			  0xfd, 0x7b, 0xc1, 0xa8, 0xc0, 0x03, 0x5f, 0xd6 }
#define CALLING_CODE	FRAMED(0x00, 0x00, 0x3f, 0xd6)
#define MARKING_CODE	FRAMED(0xa8, 0x15, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4)

#define TRAP			"udf #1"
#define SKIP_TRAP(context)	((context)->uc_mcontext.pc += 4)

#define PUSH	"stp x29, x30, [sp, #-16]!;"
#define POP	"ldp x29, x30, [sp], #16;"
#define ENTER	PUSH ".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8;"
#define LEAVE	POP ".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30; ret"

/* The bodies of functions in frames.c, which says what each is for. */
#define ENDS_IN_CALL		ENTER "bl give_up"
#define DECOY			"bl leaf; stale: ret"
#define NO_DATA			PUSH "adr x0, stale; stp x0, x0, [sp, #-16]!; bl leaf;" \
				"add sp, sp, #16;" POP "ret"
#define NEGATIVE_OFFSET		ENTER ".cfi_def_cfa_offset -64; bl leaf;" LEAVE
#define RETURNS_TO_ITSELF	ENTER ".cfi_def_cfa_offset 0; bl leaf;" LEAVE
#define PATCHABLE		"nop; ret"

/* Likewise for odd.c. */
#define BY_REGISTER	ENTER "mov x29, sp; .cfi_def_cfa_register x29;" \
			"mov sp, x1; blr x0; mov sp, x29;" LEAVE
#define BY_TWO_LOADS	ENTER "mov x29, sp; stur x29, [x1, #-8]; sub x2, x1, #16;" \
			"stur x2, [x1, #-32]; sub sp, x1, #32;" \
			".cfi_escape 0x0f, 8, 0x8f, 0, 0x06, 0x23, 8, 0x06, 0x23, 16;" \
			"blr x0; mov sp, x29;" LEAVE
#define ENTER_FIBER	"mov sp, x1; mov x30, #0; mov x16, x0; br x16"
#define FORGETFUL	ENTER "stp x1, x1, [sp, #-16]!; blr x0; add sp, sp, #16;" LEAVE
