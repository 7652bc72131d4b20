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

/* For the timer: COUNT milliseconds of calls through the PLT. */
static FRAME void run_plt(void)
{
	long end = now(CLOCK_THREAD_CPUTIME_ID) + count * MILLISECOND;

	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 10000; i++)
			pthread_testcancel();
}

static FRAME void run_vdso(void)
{
	long end = now(CLOCK_MONOTONIC) + count * MILLISECOND;

	while (now(CLOCK_MONOTONIC) < end)
		;
}

MODES({ "deep", run_deep }, { "loop", run_loop }, { "negative", run_negative },
      { "no-data", run_no_data }, { "noreturn", run_noreturn }, { "plt", run_plt },
      { "sizes", run_sizes }, { "vdso", run_vdso })
