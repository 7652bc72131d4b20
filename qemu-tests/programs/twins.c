// SPDX-License-Identifier: GPL-2.0-only
/* Two functions that a linker can fold into one. */
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) void apples(void)
{
	getppid();
	__asm__ volatile("");
}

__attribute__((noinline)) void pears(void)
{
	getppid();
	__asm__ volatile("");
}

int main(void)
{
	apples();
	pears();
	return puts("fed") < 0;
}
