// SPDX-License-Identifier: GPL-2.0-only
/* One plain chain, for plain.mk to build in many ways. */
#include <unistd.h>

static __attribute__((noinline)) int inner(void)
{
	return getppid() + 1;
}

static __attribute__((noinline)) int outer(void)
{
	return inner() * 3;
}

int main(void)
{
	return outer() < 0;
}
