// SPDX-License-Identifier: GPL-2.0-only
/* Chains that come again and again, the same or nearly so. */
#include "scene.h"

#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

/* Often enough for the module to remember a chain. */
#define REPEATS	20

static long count;
static jmp_buf way_out;

static FRAME void marks(long times)
{
	volatile long total = times;

	for (long i = 0; i < total; i++)
		mark();
}

static FRAME void descend(long depth, long times)
{
	if (depth > 1)
		descend(depth - 1, times);
	else
		marks(times);
	NO_TAIL_CALL();
}

/* With marks(), the mode, main() and the three below it, the chain has DEPTH frames. */
static FRAME void deep(void)
{
	begin_phase();
	descend(atol(getenv("DEPTH")) - 6, count);
	end_phase();
}

static FRAME void repeat(void)
{
	descend(2, REPEATS);
	NO_TAIL_CALL();
}

/* These have frames of one size, so all that is inside them has the same addresses. */
#define CALLER(name)				\
	static FRAME void name(void)		\
	{					\
		repeat();			\
		NO_TAIL_CALL();			\
	}
CALLER(left)
CALLER(right)
CALLER(in_fiber)

static FRAME void in_handler(int signal)
{
	(void)signal;
	repeat();
	NO_TAIL_CALL();
}

static FRAME void jumps_out(void)
{
	repeat();
	longjmp(way_out, 1);
}

static FRAME void run_fiber(void (*entry)(void))
{
	static char stack[65536];
	ucontext_t fiber, home;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &home;
	makecontext(&fiber, entry, 0);
	swapcontext(&home, &fiber);
}

static FRAME void changes(void)
{
	signal(SIGUSR1, in_handler);
	for (volatile long round = 0; round < count; round++) {
		left();
		right();
		descend(1 + round % 3, REPEATS);
		if (!setjmp(way_out))
			jumps_out();
		raise(SIGUSR1);
		run_fiber(round % 2 ? in_fiber : left);
	}
}

/* It calls nothing, so the page that its stack pointer is in stays absent. */
static FRAME void hollow(void)
{
	char room[count];

	__asm__ volatile("" : : "r"(room));
	begin_phase();
	for (int i = 0; i < 100; i++)
		mark();
	while (!has_input())
		for (volatile long i = 0; i < 10000000; i++)
			;
	end_phase();
}

MODES({ "deep", deep }, { "changes", changes }, { "hollow", hollow })
