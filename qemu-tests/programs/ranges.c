// SPDX-License-Identifier: GPL-2.0-only
/* Processes with COUNT ranges of code. Each mode prints the CPU time of its work, in nanoseconds. */
#include "scene.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define ROUNDS	1000
#define RETURN	0xc3

static long count, began;

static void start_clock(void)
{
	began = now(CLOCK_PROCESS_CPUTIME_ID);
}

static void stop_clock(void)
{
	printf("%ld\n", now(CLOCK_PROCESS_CPUTIME_ID) - began);
}

/* Every other page is left out, or the ranges would be merged. */
static char *range(long number)
{
	static char *area;

	area = area ?: mmap(NULL, 2 * PAGE * (count + 1), 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return area + 2 * PAGE * number;
}

static FRAME void use(char *code)
{
	((void (*)(void))code)();
	for (volatile int i = 0; i < 2000; i++)
		;
}

static void fill_anonymous(void)
{
	for (long i = 1; i <= count; i++)
		if (mprotect(range(i), PAGE, PROT_READ | PROT_EXEC))
			err(1, "mprotect");
}

static FRAME void run_mprotect(void)
{
	fill_anonymous();
	start_clock();
	for (int round = 0; round < ROUNDS; round++) {
		mprotect(range(0), PAGE, PROT_READ | PROT_WRITE);
		*range(0) = RETURN;
		mprotect(range(0), PAGE, PROT_READ | PROT_EXEC);
		use(range(0));
	}
	stop_clock();
}

static void map_shared(int fd, long number)
{
	if (mmap(range(number), PAGE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd,
		 2 * PAGE * number) == MAP_FAILED)
		err(1, "mmap");
}

static FRAME void run_memfd(void)
{
	int fd = memfd_create("code", 0);

	if (write(fd, &(char){ RETURN }, 1) != 1 || ftruncate(fd, 2 * PAGE * (count + 1)))
		err(1, "memfd");
	for (long i = 1; i <= count; i++)
		map_shared(fd, i);
	start_clock();
	for (int round = 0; round < ROUNDS; round++) {
		map_shared(fd, 0);
		use(range(0));
	}
	stop_clock();
}

/* Loads ./0.so, ./1.so and so on. */
static FRAME void run_dlopen(void)
{
	char path[32];

	start_clock();
	for (long i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "./%ld.so", i);
		if (!dlopen(path, RTLD_NOW))
			errx(1, "%s", dlerror());
	}
	stop_clock();
}

/* By the wall clock, which has the time of the children too. */
static FRAME void run_fork(void)
{
	fill_anonymous();
	began = now(CLOCK_MONOTONIC);
	for (int round = 0; round < 20; round++) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
	printf("%ld\n", now(CLOCK_MONOTONIC) - began);
}

MODES({ "dlopen", run_dlopen }, { "fork", run_fork }, { "memfd", run_memfd },
      { "mprotect", run_mprotect })
