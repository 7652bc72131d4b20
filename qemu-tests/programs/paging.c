// SPDX-License-Identifier: GPL-2.0-only
/* Threads DEPTH frames down, whose outer stack pages are not there to be read. */
#include "scene.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define DEPTH		300
#define STACK_BYTES	(128 * PAGE)
/* Below the thread's descriptor, and above its innermost frames. */
#define OUTER_START	(104 * PAGE)
#define OUTER_BYTES	(16 * PAGE)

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

static FRAME void *diver(void *stack)
{
	descend(DEPTH, stack);
	return NULL;
}

static pthread_t dive(void (*leaf)(char *), int sharing)
{
	char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	at_bottom = leaf;
	return spawn_on(stack, STACK_BYTES, diver, (long)stack);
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

static FRAME void page_out(char *stack)
{
	unsigned char present[OUTER_BYTES / PAGE];

	for (long i = 0; i < count; i++) {
		/* A page leaves the swap cache only once it has been written. */
		do {
			if (madvise(stack + OUTER_START, OUTER_BYTES, MADV_PAGEOUT) ||
			    mincore(stack + OUTER_START, OUTER_BYTES, present))
				err(1, "paging out");
		} while (!memchr(present, 0, sizeof(present)));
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

/* A child gets no page tables for shared memory. Neither side writes to the stack. */
static FRAME void mark_in_children(char *stack)
{
	(void)stack;
	for (long i = 0; i < count; i++) {
		long child = system_call(SYS_fork, 0, 0, 0);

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
	for (long i = 0; i < count; i++) {
		mark();
		usleep(1000);
	}
	_exit(0);
}

static void run_userfaultfd(void)
{
	pthread_join(dive(hand_to_nobody, MAP_PRIVATE), NULL);
}

MODES({ "fork", run_fork }, { "numa", run_numa }, { "swap", run_swap },
      { "userfaultfd", run_userfaultfd })
