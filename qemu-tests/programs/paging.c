// SPDX-License-Identifier: GPL-2.0-only
/* Threads DEPTH frames down, whose outer stack pages are not there to be read. */
#include "scene.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define DEPTH		300
#define STACK_BYTES	(480 * KIB)
/* Whole pages of any size, below the thread's descriptor and above its innermost frames. */
#define OUTER_START	(384 * KIB)
#define OUTER_BYTES	(64 * KIB)

static long count;
static void (*at_bottom)(char *stack);
static pthread_barrier_t barrier;

static FRAME void descend(int depth, char *stack)
{
	volatile char room[512];

	room[0] = 0;
	if (depth > 1)
		descend(depth - 1, stack);
	else
		at_bottom(stack);
	room[1] = room[0];
}

/* Ends the chain of frame pointers, where the C library may not. */
static FRAME void *diver(void *stack)
{
	void *volatile *link = __builtin_frame_address(0), *callers = *link;

	*link = END_OF_FRAME_CHAIN(callers);
	descend(DEPTH, stack);
	*link = callers;
	return NULL;
}

static pthread_t dive_in(int fd, void (*leaf)(char *), int flags)
{
	char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (stack == MAP_FAILED)
		err(1, "mmap");
	at_bottom = leaf;
	return spawn_on(stack, STACK_BYTES, diver, (long)stack);
}

static pthread_t dive(void (*leaf)(char *), int sharing)
{
	return dive_in(-1, leaf, sharing | MAP_ANONYMOUS);
}

static FRAME void spin(char *stack)
{
	pthread_barrier_wait(&barrier);
	for ((void)stack;;)
		NO_TAIL_CALL();
}

/* NUMA balancing takes away the pages that the threads do not touch. */
static void run_numa(void)
{
	pthread_barrier_init(&barrier, NULL, 3);
	dive(spin, MAP_PRIVATE);
	dive(spin, MAP_PRIVATE);
	pthread_barrier_wait(&barrier);
	say("ready");
	pause();
}

INLINE void evict(char *stack)
{
	unsigned char present[OUTER_BYTES / PAGE];

	/* A page leaves the swap cache only once it has been written. */
	do {
		if (madvise(stack + OUTER_START, OUTER_BYTES, MADV_PAGEOUT) ||
		    mincore(stack + OUTER_START, OUTER_BYTES, present))
			err(1, "paging out");
	} while (!memchr(present, 0, sizeof(present)));
}

static FRAME void page_out(char *stack)
{
	for (long i = 0; i < count; i++) {
		evict(stack);
		mark();
	}
}

static void run_swap(void)
{
	pthread_t first;

	/* Pages that wait in another CPU's batch cannot be paged out. */
	pin_to(0);
	first = dive(page_out, MAP_PRIVATE);
	pthread_join(dive(page_out, MAP_PRIVATE), NULL);
	pthread_join(first, NULL);
}

static void ignore(int number)
{
	(void)number;
}

static FRAME void signal_paged_out(char *stack)
{
	for (long i = 0; i < count; i++) {
		evict(stack);
		system_call(SYS_tkill, gettid(), SIGUSR1, 0);
	}
}

static void run_signal(void)
{
	pin_to(0);
	signal(SIGUSR1, ignore);
	pthread_join(dive(signal_paged_out, MAP_PRIVATE), NULL);
}

/* A child gets no page tables for shared memory. Neither side writes to the stack. */
static FRAME void mark_in_children(char *stack)
{
	(void)stack;
	for (long i = 0; i < count; i++) {
		long child = system_call(SYS_clone, SIGCHLD, 0, 0);

		if (!child) {
			mark();
			system_call(SYS_exit_group, 0, 0, 0);
		}
		system_call(SYS_wait4, child, 0, 0);
	}
}

static void run_fork(void)
{
	pthread_join(dive(mark_in_children, MAP_SHARED), NULL);
}

static FRAME void leave_to_the_file(char *stack)
{
	for (long i = 0; i < count; i++) {
		if (madvise(stack + OUTER_START, OUTER_BYTES, MADV_DONTNEED))
			err(1, "madvise");
		mark();
	}
}

/* The stack is the file that is open as the standard input. */
static void run_file(void)
{
	pthread_join(dive_in(STDIN_FILENO, leave_to_the_file, MAP_SHARED), NULL);
}

/* Whoever touches the outer pages now waits for ever, so this cannot return. */
static FRAME void hand_to_nobody(char *stack)
{
	struct uffdio_register range = {
		.range = { (unsigned long)stack + OUTER_START, OUTER_BYTES },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	struct uffdio_api api = { .api = UFFD_API };
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	if (fd < 0 || ioctl(fd, UFFDIO_API, &api) || ioctl(fd, UFFDIO_REGISTER, &range) ||
	    madvise(stack + OUTER_START, OUTER_BYTES, MADV_DONTNEED))
		err(1, "userfaultfd");
	begin_phase();
	for (long i = 0; i < count; i++) {
		mark();
		usleep(1000);
	}
	end_phase();
	_exit(0);
}

static void run_userfaultfd(void)
{
	pthread_join(dive(hand_to_nobody, MAP_PRIVATE), NULL);
}

MODES({ "file", run_file }, { "fork", run_fork }, { "numa", run_numa }, { "signal", run_signal },
      { "swap", run_swap }, { "userfaultfd", run_userfaultfd })
