// SPDX-License-Identifier: GPL-2.0-only
/* COUNT events, each 30 user frames deep: the mode, 25 steps, main() and three below it. */
#include "scene.h"

#include <poll.h>
#include <sys/mman.h>

static long count;

static FRAME void syscalls(void)
{
	/* With nothing on its stack, a leaf gets no frame pointer even on request. */
	volatile long total = count;

	begin_phase();
	for (long i = 0; i < total; i++)
		mark();
	end_phase();
}

FRAME long called(long number)
{
	volatile long on_stack = number;

	return on_stack;
}

static FRAME void calls(void)
{
	begin_phase();
	for (long i = 0; i < count; i++)
		called(i);
	end_phase();
}

static FRAME void mallocs(void)
{
	begin_phase();
	for (long i = 0; i < count; i++) {
		void *volatile block = malloc(100);

		free(block);
	}
	end_phase();
}

/* For the timer: no event, but some 50,000 instructions for each. */
static FRAME void spins(void)
{
	for (volatile long i = 0; i < count * 10000; i++)
		;
}

static FRAME void faults(void)
{
	const long page = getpagesize();
	volatile char *memory = mmap(NULL, count * page + 1, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
	begin_phase();
	for (long i = 0; i < count; i++)
		memory[i * page] = 1;
	end_phase();
}

/* With so many descriptors, poll() allocates pages for its wait queue entries. */
static FRAME void polls(void)
{
	struct pollfd readers[20];
	int ends[2];

	if (pipe(ends))
		err(1, "pipe");
	for (int i = 0; i < 20; i++)
		readers[i] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
	for (long i = 0; i < count; i++)
		poll(readers, 20, 1);
}

/* Two processes on one CPU. Each round takes both off it. */
static FRAME void ping_pong(void)
{
	int there[2], back[2];
	char ball = 0;
	pid_t child;

	pin_to(0);
	if (pipe(there) || pipe(back))
		err(1, "pipe");
	child = fork();
	for (long i = 0; i < count / 2; i++) {
		if (child)
			system_call(SYS_write, there[1], (long)&ball, 1);
		system_call(SYS_read, child ? back[0] : there[0], (long)&ball, 1);
		if (!child)
			system_call(SYS_write, back[1], (long)&ball, 1);
	}
	if (child)
		system_call(SYS_wait4, child, 0, 0);
}

/* Never ends. COUNT is all over the stack, and once where a rule expects a return address. */
static FRAME void secret(void)
{
	volatile unsigned long words[64];

	for (int i = 0; i < 64; i++)
		words[i] = count;
	say("ready");
	for (;;) {
		mark_returning_to(words[0]);
		mark();
		usleep(1000);
	}
}

#define STEP(number, inner)				\
	static FRAME void step_##number(void (*mode)(void))	\
	{						\
		inner;					\
		NO_TAIL_CALL();				\
	}
#define FIVE_STEPS(before, a, b, c, d, e)						\
	STEP(a, before) STEP(b, step_##a(mode)) STEP(c, step_##b(mode))			\
	STEP(d, step_##c(mode)) STEP(e, step_##d(mode))

FIVE_STEPS(mode(), 1, 2, 3, 4, 5)
FIVE_STEPS(step_5(mode), 6, 7, 8, 9, 10)
FIVE_STEPS(step_10(mode), 11, 12, 13, 14, 15)
FIVE_STEPS(step_15(mode), 16, 17, 18, 19, 20)
FIVE_STEPS(step_20(mode), 21, 22, 23, 24, 25)

#undef RUN
#define RUN(mode) step_25(mode)

MODES({ "calls", calls }, { "faults", faults }, { "mallocs", mallocs }, { "ping_pong", ping_pong },
      { "polls", polls }, { "secret", secret }, { "spins", spins }, { "syscalls", syscalls })
