// SPDX-License-Identifier: GPL-2.0-only
// Functions of every shape that naming must get right. It is linked in many ways, and never run.
#include <stdlib.h>

volatile int sink;

static inline __attribute__((always_inline)) void inner(int n)
{
	sink = n * 3; /* line: inner */
}

static inline __attribute__((always_inline)) void middle(int n)
{
	inner(n + sink); /* line: middle */
	sink++;
}

void outer(int n)
{
	middle(n); /* line: outer */
	sink--;
}

static void hot_static(int n);

void exported(int n)
{
	hot_static(n);
	sink = 1;
}

static __attribute__((noinline, used)) void hot_static(int n)
{
	while (n-- > 0)
		sink += n;
}

void __implementation(void)
{
	sink = 2;
}
void plain_alias(void) __attribute__((weak, alias("__implementation")));

static void (*choose(void))(void)
{
	return __implementation;
}
void chosen(void) __attribute__((ifunc("choose")));

int main(int argc, char **argv)
{
	outer(argc);
	exported(argc);
	return argv == NULL;
}

#define BEGIN(name) ".globl " #name "\n.type " #name ",@function\n" #name ":\n"
#define END(name) ".size " #name ",.-" #name "\n"
#define FUNCTION(name, code) BEGIN(name) ".cfi_startproc\n" code ".cfi_endproc\n" END(name)

__asm__(".text\n"
	/* Each is one jump to a stub, which tells the tests where the linker put that. */
	FUNCTION(to_puts, "{disp32} jmp puts@PLT\n")
	FUNCTION(to_getpid, "{disp32} jmp getpid@PLT\n")
	FUNCTION(to_chosen, "{disp32} jmp chosen@PLT\n")
	/* With its address taken too, some linkers move the stub to .plt.got. */
	FUNCTION(to_free, "{disp32} jmp free@PLT\nmov free@GOTPCREL(%rip),%rax\n")

	FUNCTION(ends_in_call, "call abort@PLT\n")
	FUNCTION(neighbour, "ret\n")

	BEGIN(four_bytes) ".fill 4,1,0x90\n" END(four_bytes)
	".fill 12,1,0xcc\n"

	".globl unsized\nunsized:\n.cfi_startproc\n.fill 8,1,0x90\n.cfi_endproc\n"
	".cfi_startproc\n.fill 8,1,0x90\n.cfi_endproc\n"

	/* Like frame_dummy, and code without symbols after it. */
	".globl bare\nbare:\njz 1f\nret\n1: jmp neighbour\n.fill 8,1,0x50\n"

	BEGIN(whole) "nop\n" FUNCTION(part, "nop\n") "ret\n" END(whole));
