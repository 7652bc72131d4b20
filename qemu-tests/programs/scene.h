/* SPDX-License-Identifier: GPL-2.0-only */
/* What the test programs share. A program has modes: PROGRAM MODE [COUNT]. */
#ifndef SCENE_H
#define SCENE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A function that stays one frame of its own, under its own name. */
#define FRAME __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))
/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

#define MILLISECOND	1000000L
#define KIB		1024L

#include "machine.h"

/* The event that tests record. Its first user frame is the caller. */
INLINE void mark(void)
{
	system_call(SYS_getppid, 0, 0, 0);
}

/*
 * A test picks its samples by the thread's name, which is "phase" between these
 * two. That leaves out the program's set-up, wherever a sample may fall in it.
 */
static __attribute__((unused)) char name_outside_phase[16];

INLINE void begin_phase(void)
{
	system_call(SYS_prctl, PR_GET_NAME, (long)name_outside_phase, 0);
	system_call(SYS_prctl, PR_SET_NAME, (long)"phase", 0);
}

INLINE void end_phase(void)
{
	system_call(SYS_prctl, PR_SET_NAME, (long)name_outside_phase, 0);
}

/* How many samples a time brings depends on the host, so the test says when there are enough. */
INLINE int has_input(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };

	return poll_for(&input, 1, 0) > 0;
}

INLINE void *write_code(void *to, const void *code, size_t size)
{
	memcpy(to, code, size);
	__builtin___clear_cache((char *)to, (char *)to + size);
	return to;
}

INLINE void say(const char *text)
{
	puts(text);
	fflush(stdout);
}

INLINE long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

INLINE void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");
}

/* With @stack NULL, the thread gets the usual one. */
INLINE pthread_t spawn_on(void *stack, size_t size, void *(*function)(void *), long argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	if (stack)
		pthread_attr_setstack(&attributes, stack, size);
	if (pthread_create(&thread, &attributes, function, (void *)argument))
		errx(1, "pthread_create failed");
	return thread;
}

INLINE pthread_t spawn(void *(*function)(void *), long argument)
{
	return spawn_on(NULL, 0, function, argument);
}

struct mode {
	const char *name;
	void (*run)(void);
};

#define RUN(mode) mode()

/* Defines main(), which sets the file's `count` and calls one of the modes. */
#define MODES(...)									\
	int main(int argc, char **argv)							\
	{										\
		static const struct mode modes[] = { __VA_ARGS__ };			\
											\
		count = argc > 2 ? atol(argv[2]) : 0;					\
		for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {	\
			if (!strcmp(argv[1], modes[i].name)) {				\
				RUN(modes[i].run);					\
				return 0;						\
			}								\
		}									\
		errx(2, "unknown mode");						\
	}

#endif /* SCENE_H */
