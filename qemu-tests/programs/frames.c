// SPDX-License-Identifier: GPL-2.0-only
/* Frames of unusual sizes and kinds. */
#include "scene.h"

#include <alloca.h>

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static long count;

FRAME void leaf(void)
{
	mark();
}

static FRAME void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
	NO_TAIL_CALL();
}

static FRAME void run_deep(void)
{
	descend(count);
	descend(count);
	NO_TAIL_CALL();
}

#define LARGE_FRAME(name, bytes, callee)	\
	static FRAME void name(void)		\
	{					\
		char room[(bytes) + 8];		\
						\
		ESCAPE(room);			\
		callee();			\
		ESCAPE(room);			\
	}

LARGE_FRAME(over_32k, 32 << 10, leaf)
LARGE_FRAME(over_64k, 64 << 10, over_32k)
LARGE_FRAME(over_1m, 1 << 20, over_64k)

static FRAME void with_alloca(long bytes)
{
	char *room = alloca(bytes);

	over_1m();
	ESCAPE(room);
}

/* With alloca() as well, GCC keeps the frame address in memory. */
static FRAME void realigned(long bytes)
{
	char aligned[64] __attribute__((aligned(256)));
	char *room = alloca(bytes);

	ESCAPE(aligned);
	with_alloca(bytes);
	ESCAPE(room);
}

static FRAME void run_sizes(void)
{
	for (long i = 1; i <= count; i++)
		realigned(1000 * i);
}

__attribute__((noreturn)) FRAME void give_up(void)
{
	mark();
	_exit(0);
}

void ends_in_call(void), no_data(void), negative_offset(void), returns_to_itself(void);

#define FUNCTION(name, body) \
	__asm__(".text; .type " name ", @function;" name ":" body ".size " name ", .-" name)

/* The return address of this call is the first byte of neighbour(). */
FUNCTION("ends_in_call",
	 ".cfi_startproc; sub $24, %rsp; .cfi_def_cfa_offset 32; call give_up; .cfi_endproc;");
FUNCTION("neighbour", ".cfi_startproc; ret; .cfi_endproc;");

FUNCTION("decoy", ".cfi_startproc; call leaf; stale: ret; .cfi_endproc;");
/* Fills its frame with what looks like a return address into decoy(). */
FUNCTION("no_data",
	 "lea stale(%rip), %rax; push %rax; push %rax; push %rax; call leaf; add $24, %rsp; ret;");

FUNCTION("negative_offset",
	 ".cfi_startproc; push %rax; .cfi_def_cfa_offset -64; call leaf; pop %rax; ret;"
	 ".cfi_endproc;");
FUNCTION("returns_to_itself",
	 ".cfi_startproc; push %rax; .cfi_def_cfa_offset 0; call leaf; pop %rax; ret;"
	 ".cfi_endproc;");

#define CALLER(name, callee)		\
	static FRAME void name(void)	\
	{				\
		callee();		\
		NO_TAIL_CALL();		\
	}

CALLER(run_noreturn, ends_in_call)
CALLER(run_no_data, no_data)
CALLER(run_negative, negative_offset)
CALLER(run_loop, returns_to_itself)

/* For the timer: calls through the PLT. */
static FRAME void run_plt(void)
{
	begin_phase();
	while (!has_input())
		for (int i = 0; i < 10000; i++)
			pthread_testcancel();
	end_phase();
}

static FRAME void run_vdso(void)
{
	begin_phase();
	while (!has_input())
		for (int i = 0; i < 10000; i++)
			now(CLOCK_MONOTONIC);
	end_phase();
}

/* From Linux 6.18 a uprobe on this long nop becomes a call into a trampoline of the kernel's. */
void patchable(void);
__asm__(".text; .balign 32; .type patchable, @function; patchable: .cfi_startproc;"
	".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; ret; .cfi_endproc;"
	".size patchable, .-patchable");

static FRAME void run_patchable(void)
{
	for (long i = 0; i < count; i++)
		patchable();
}

MODES({ "deep", run_deep }, { "loop", run_loop }, { "negative", run_negative },
      { "no-data", run_no_data }, { "noreturn", run_noreturn }, { "plt", run_plt },
      { "patchable", run_patchable }, { "sizes", run_sizes }, { "vdso", run_vdso })
