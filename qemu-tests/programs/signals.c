// SPDX-License-Identifier: GPL-2.0-only
/* Signal handlers, and the code that they interrupt. */
#include "scene.h"

#include <signal.h>
#include <sys/mman.h>

#define STACK_BYTES	(256 * KIB)

static long count;

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	sigaction(signal, &action, NULL);
}

#define HANDLER(name) static FRAME void name(__attribute__((unused)) int signal,	\
					     __attribute__((unused)) siginfo_t *info,	\
					     __attribute__((unused)) void *context)

INLINE void signal_self(int signal)
{
	system_call(SYS_tkill, gettid(), signal, 0);
}

HANDLER(inner_handler)
{
	mark();
}

HANDLER(outer_handler)
{
	signal_self(SIGUSR2);
}

static FRAME void interrupted(void)
{
	for (long i = 0; i < count; i++)
		signal_self(SIGUSR1);
}

static FRAME void *with_alternate_stack(void *memory)
{
	stack_t stack = { .ss_sp = memory, .ss_size = STACK_BYTES };

	if (memory && sigaltstack(&stack, NULL))
		err(1, "sigaltstack");
	handle(SIGUSR1, outer_handler, SA_ONSTACK);
	handle(SIGUSR2, inner_handler, SA_ONSTACK);
	interrupted();
	return NULL;
}

/* The alternate stack lies just above the thread's own (1) or below it (-1), or is none. */
static void nest(int where)
{
	char *memory = mmap(NULL, 3 * STACK_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *own = memory + STACK_BYTES, *alternate = where ? own + where * STACK_BYTES : NULL;

	pthread_join(spawn_on(own, STACK_BYTES, with_alternate_stack, (long)alternate), NULL);
}

static void run_nested(void)
{
	nest(0);
}

static void run_above(void)
{
	nest(1);
}

static void run_below(void)
{
	nest(-1);
}

/* The byte before traps_at_once() has another rule, and another name. */
void traps_at_once(void);
__asm__(".text; .type predecessor, @function; .type traps_at_once, @function;"
	"predecessor: .cfi_startproc; .cfi_def_cfa_offset 64; nop; .cfi_endproc;"
	".size predecessor, .-predecessor;"
	"traps_at_once: .cfi_startproc;" TRAP "; ret; .cfi_endproc;"
	".size traps_at_once, .-traps_at_once");

HANDLER(skip_trap)
{
	mark();
	SKIP_TRAP((ucontext_t *)context);
}

static FRAME void run_first(void)
{
	handle(SIGILL, skip_trap, 0);
	for (long i = 0; i < count; i++)
		traps_at_once();
}

/* For the timer: nothing but delivering signals and returning. */
static FRAME void run_storm(void)
{
	handle(SIGILL, skip_trap, 0);
	begin_phase();
	while (!has_input())
		for (int i = 0; i < 100; i++)
			traps_at_once();
	end_phase();
}

MODES({ "above", run_above }, { "below", run_below }, { "first", run_first },
      { "nested", run_nested }, { "storm", run_storm })
