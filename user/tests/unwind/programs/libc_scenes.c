// SPDX-License-Identifier: GPL-2.0-only
/* Usage: libc_scenes NAME. Runs one use of the C library between two marks. */
#define _GNU_SOURCE
#include "mark.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define STACK_SIZE (64 << 10)

static volatile double number = 1.2345;
static char *stacks[2];

/* A mapping of its own, full of addresses that a careless walker would take for callers. */
static char *new_stack(void)
{
	char *guard = mmap(NULL, STACK_SIZE + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void **words = (void **)(guard + 4096);

	mprotect(words, STACK_SIZE, PROT_READ | PROT_WRITE);
	for (size_t i = 0; i < STACK_SIZE / sizeof(*words); i++)
		words[i] = __builtin_return_address(0);
	return (char *)words;
}

static void use_malloc(void)
{
	void *blocks[24];

	for (int i = 0; i < 24; i++)
		KEEP(blocks[i] = malloc((size_t)9 << i % 18));
	for (int i = 0; i < 24; i += 2)
		KEEP(blocks[i] = realloc(blocks[i], 3000));
	for (int i = 0; i < 24; i++)
		free(blocks[i]);
}

static void use_libm(void)
{
	volatile double sum = sin(number * 1e22) + pow(number, 7.7) + exp(number) + log(number) +
			      tgamma(number) + atan2(number, 3) + j0(number);
	volatile long double wide = powl(number, 2.5L) + expl(number) + logl(number) + sinl(number);

	sum += wide;
}

static void use_printf(void)
{
	char text[400];

	snprintf(text, sizeof(text), "%s %d %.30f %g", "text", 42, number * 1e100, number / 1e200);
	number = strtod("1.234567890123456789012345678901234567890123456789e-200", NULL);
	KEEP(text);
}

static void use_vdso(void)
{
	struct timespec now;

	/* Stepping is too slow for the clocks that retry when a tick comes between. */
	clock_getres(CLOCK_MONOTONIC, &now);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	KEEP(time(NULL));
}

#ifdef __GLIBC__
static void use_dlopen(void)
{
	dlclose(dlopen("libdl.so.2", RTLD_NOW));
}
#endif

FUNCTION void inner_handler(int signal)
{
	KEEP(getppid() + signal);
}

FUNCTION void outer_handler(int signal)
{
	KEEP(raise(SIGUSR2) + signal);
}

FUNCTION void allow_reading(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	KEEP(mprotect(info->si_addr, 1, PROT_READ));
}

void reads_at_once(void *address);
__asm__(".text; reads_at_once: .cfi_startproc;" READ_ARGUMENT "; ret; .cfi_endproc");

static void use_signals(void)
{
	struct sigaction action = { .sa_handler = outer_handler };

	sigaction(SIGUSR1, &action, NULL);
	action = (struct sigaction){ .sa_handler = inner_handler, .sa_flags = SA_ONSTACK };
	sigaction(SIGUSR2, &action, NULL);
	action = (struct sigaction){ .sa_sigaction = allow_reading, .sa_flags = SA_SIGINFO };
	sigaction(SIGSEGV, &action, NULL);

	raise(SIGUSR1);
	sigaltstack(&(stack_t){ .ss_sp = stacks[0], .ss_size = STACK_SIZE }, NULL);
	raise(SIGUSR1);
	reads_at_once(stacks[1] - 4096);
	KEEP(0);
}

static jmp_buf landing;

FUNCTION void jump_back(void)
{
	longjmp(landing, 1);
}

static void use_longjmp(void)
{
	if (!setjmp(landing))
		jump_back();
}

FUNCTION void *thread_main(void *argument)
{
	KEEP(getppid());
	return argument;
}

static void use_pthread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	KEEP(thread);
}

FUNCTION int clone_main(void *argument)
{
	return argument != NULL;
}

static void use_clone(void)
{
	KEEP(clone(clone_main, stacks[0] + STACK_SIZE - 64, CLONE_VM | CLONE_VFORK, NULL));
}

static void use_vfork(void)
{
	if (!vfork())
		_exit(0);
}

static void use_posix_spawn(void)
{
	char *words[] = { "true", NULL };
	pid_t child;

	KEEP(posix_spawn(&child, "/bin/true", NULL, NULL, words, words + 1));
}

#ifdef __GLIBC__
static ucontext_t home, fiber;

FUNCTION void fiber_main(void)
{
	swapcontext(&fiber, &home);
	KEEP(getppid());
}

static void use_makecontext(void)
{
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stacks[1], .ss_size = STACK_SIZE };
	fiber.uc_link = &home;
	makecontext(&fiber, fiber_main, 0);
	swapcontext(&home, &fiber);
	KEEP(swapcontext(&home, &fiber));
}
#endif

/* Assembly without unwind data, with a stale return address where a lazy guess would look. */
void bare_assembly(void (*callee)(int));
__asm__(".text; .p2align 4; bare_assembly:" BARE_ASSEMBLY);

static void use_bare_assembly(void)
{
	bare_assembly(inner_handler);
	KEEP(0);
}

/* Assembly whose unwind data forgets its second push. */
void wrong_assembly(void);
__asm__(".text; wrong_assembly: .cfi_startproc;" WRONG_ASSEMBLY "; .cfi_endproc");

static void use_wrong_assembly(void)
{
	wrong_assembly();
	KEEP(0);
}

#define SCENE(name) { #name, use_##name }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenes[] = {
		SCENE(malloc), SCENE(libm), SCENE(printf), SCENE(vdso), SCENE(signals),
		SCENE(longjmp), SCENE(pthread), SCENE(clone), SCENE(vfork), SCENE(posix_spawn),
		SCENE(bare_assembly), SCENE(wrong_assembly),
#ifdef __GLIBC__
		SCENE(dlopen), SCENE(makecontext),
#endif
	};
	sigset_t child_exits;

	sigemptyset(&child_exits);
	sigaddset(&child_exits, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_exits, NULL);
	stacks[0] = new_stack();
	stacks[1] = new_stack();

	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name))
			continue;
		MARK();
		scenes[i].run();
		MARK();
		return 0;
	}
	return 1;
}
