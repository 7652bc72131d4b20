// SPDX-License-Identifier: GPL-2.0-only
/*
 * main -> foo -> bar, and frames of the shapes that compilers make. It is built in many ways.
 * One argument gives both marks, and two give only the last.
 */
#include "mark.h"

#include <alloca.h>
#include <stdlib.h>
#include <unistd.h>

/* One build puts a function beyond the reach of a call. */
#ifndef DISTANT
#define DISTANT
#endif

static volatile int count = 3;

FUNCTION int bar(int n)
{
	volatile int local[8];

	local[n & 7] = n;
	return local[n & 7] + count;
}

DISTANT FUNCTION int foo(int n)
{
	int sum = 0;

	for (int i = 0; i < n; i++)
		sum += bar(i) * n;
	return sum;
}

FUNCTION void large_frame(void)
{
	char room[1100000];

	KEEP(room);
	KEEP(foo(count));
}

FUNCTION void realigned_frame(int n)
{
	char aligned[64] __attribute__((aligned(64)));

	KEEP(aligned);
	KEEP(alloca(n));
	KEEP(foo(n));
}

FUNCTION void growing_frame(int n)
{
	KEEP(alloca(n * 100));
	realigned_frame(n);
	KEEP(n);
}

FUNCTION __attribute__((noreturn)) void leave(void)
{
	KEEP(getppid());
	exit(0);
}

/* Its return address is the first byte of whatever comes next. */
FUNCTION void ends_in_a_call(void)
{
	leave();
}

__attribute__((constructor)) static void constructor(void)
{
	KEEP(foo(count));
}

static int (*volatile through_pointer)(int) = foo;

int main(int argc, char **argv)
{
	(void)argv;
	if (argc == 2)
		MARK();
	KEEP(through_pointer(count));
	large_frame();
	growing_frame(count);
	if (argc > 1)
		MARK();
	ends_in_a_call();
}
