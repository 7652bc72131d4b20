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
	__asm__(".text; .type " name ", @function;" name ":" body "; .size " name ", .-" name)
#define WITH_CFI(body)	".cfi_startproc;" body "; .cfi_endproc"

/* The return address of its call of give_up() is the first byte of neighbour(). */
FUNCTION("ends_in_call", WITH_CFI(ENDS_IN_CALL));
FUNCTION("neighbour", WITH_CFI("ret"));

FUNCTION("decoy", WITH_CFI(DECOY));
/* Fills its frame with what looks like a return address into decoy(). */
FUNCTION("no_data", NO_DATA);

/* Their unwind data puts the caller below them, and at their own place. */
FUNCTION("negative_offset", WITH_CFI(NEGATIVE_OFFSET));
FUNCTION("returns_to_itself", WITH_CFI(RETURNS_TO_ITSELF));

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
__asm__(".text; .balign 32");
FUNCTION("patchable", WITH_CFI(PATCHABLE));

static FRAME void run_patchable(void)
{
	for (long i = 0; i < count; i++)
		patchable();
}

MODES({ "deep", run_deep }, { "loop", run_loop }, { "negative", run_negative },
      { "no-data", run_no_data }, { "noreturn", run_noreturn }, { "plt", run_plt },
      { "patchable", run_patchable }, { "sizes", run_sizes }, { "vdso", run_vdso })
