// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: waits MODE [COUNT]
 *
 * Threads that wait in known ways. Modes that need a go-ahead print "ready" and
 * read a byte from the standard input.
 */
#include "scene.h"

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define DEPTH		300
#define STACK_PAGES	128

static long count;
static char byte;

static FRAME void await_input(void)
{
	if (read(STDIN_FILENO, &byte, 1) != 1)
		err(1, "read");
}

static FRAME void nap(long nanoseconds)
{
	struct timespec time = { nanoseconds / (1000 * MILLISECOND),
				 nanoseconds % (1000 * MILLISECOND) };

	if (nanosleep(&time, NULL))
		err(1, "nanosleep");
}

static FRAME void run_read(void)
{
	say("ready");
	await_input();
	NO_TAIL_CALL();
}

/* Unlike read(), this fails with EINTR after any wake-up that looks like a signal. */
static FRAME void run_epoll(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	say("ready");
	if (epoll_wait(epoll, &event, 1, -1) != 1)
		err(1, "epoll_wait");
}

static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

static FRAME void *lock_a_then_b(void *unused)
{
	pthread_mutex_lock(&a);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&b); /* wants b */
	return unused;
}

static FRAME void *lock_b_then_a(void *unused)
{
	pthread_mutex_lock(&b);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&a); /* wants a */
	return unused;
}

static FRAME void run_deadlock(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	spawn(lock_a_then_b, 0);
	spawn(lock_b_then_a, 0);
	run_read();
	NO_TAIL_CALL();
}

static FRAME void *idle_worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	pause();
	return unused;
}

static FRAME void run_pool(void)
{
	for (long i = 0; i < count; i++)
		spawn(idle_worker, 0);
	run_read();
	NO_TAIL_CALL();
}

static FRAME void spin_forever(void)
{
	for (;;)
		NO_TAIL_CALL();
}

static FRAME void run_spin(void)
{
	say("ready");
	spin_forever();
	NO_TAIL_CALL();
}

/* The parent of a vfork() is in state D until its child exits. */
static FRAME void run_vfork(void)
{
	say("ready");
	if (!vfork())
		_exit(read(STDIN_FILENO, &byte, 1) != 1);
	NO_TAIL_CALL();
}

static FRAME void descend(int depth)
{
	volatile char room[512];

	room[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		pause();
	room[1] = room[0];
}

static FRAME void *deep_sleeper(void *unused)
{
	descend(DEPTH);
	return unused;
}

/* At the go-ahead, swaps out the stack of a thread that sleeps DEPTH frames down. */
static FRAME void run_swapped(void)
{
	unsigned char present[STACK_PAGES];
	int resident;
	char *stack;

	stack = mmap(NULL, STACK_PAGES * PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	/* Pages that wait in another CPU's batch cannot be paged out. */
	pin_to(0);
	spawn_on(stack, STACK_PAGES * PAGE, deep_sleeper, 0);
	run_read();
	do {
		if (madvise(stack, STACK_PAGES * PAGE, MADV_PAGEOUT) ||
		    mincore(stack, STACK_PAGES * PAGE, present))
			err(1, "paging out");
		resident = 0;
		for (int page = 0; page < STACK_PAGES; page++)
			resident += present[page] & 1;
		nap(10 * MILLISECOND);
	} while (resident);
	say("swapped");
	pause();
	NO_TAIL_CALL();
}

static int there[2], back[2];

static FRAME void *pong(void *unused)
{
	char ball;

	prctl(PR_SET_NAME, "pong");
	while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
		;
	return unused;
}

static FRAME void ping(void)
{
	for (long i = 0; i < count; i++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			err(1, "ping");
}

/* On one CPU, so that each round takes both threads off it. */
static FRAME void run_ping_pong(void)
{
	if (pipe(there) || pipe(back))
		err(1, "pipe");
	pin_to(0);
	spawn(pong, 0);
	run_read();
	ping();
	say("done");
	await_input();
	NO_TAIL_CALL();
}

static FRAME void *listener(void *socket)
{
	prctl(PR_SET_NAME, "listener");
	for (long i = 0; i < count; i++)
		if (read((long)socket, &byte, 1) != 1)
			err(1, "read");
	return NULL;
}

/* Each byte goes through the network's softirq, and finds the listener asleep. */
static FRAME void run_loopback(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	pthread_t thread;

	if (bind(server, (void *)&address, size) || listen(server, 1) ||
	    getsockname(server, (void *)&address, &size) || connect(client, (void *)&address, size))
		err(1, "connecting");
	thread = spawn(listener, accept(server, NULL, NULL));
	for (long i = 0; i < count; i++) {
		nap(50 * MILLISECOND);
		if (write(client, &byte, 1) != 1)
			err(1, "write");
	}
	pthread_join(thread, NULL);
	NO_TAIL_CALL();
}

/* On a slow kernel a nap can be over before the thread has left its CPU, so naps go by this. */
static long times_blocked(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static FRAME void run_naps(void)
{
	for (long end = times_blocked() + count; times_blocked() < end;)
		nap(2 * MILLISECOND);
	nap(1500 * MILLISECOND);
	NO_TAIL_CALL();
}

/* The wall and CPU time that a thread knows to have passed. */
static struct journey {
	pid_t tid;
	long wall, cpu;
} journeys[4];

static FRAME void *wanderer(void *number)
{
	long begin = now(CLOCK_MONOTONIC);

	for (long i = 0; i < count; i++) {
		long until = now(CLOCK_THREAD_CPUTIME_ID) + 5 * MILLISECOND;

		pin_to(((long)number + i) % 2);
		while (now(CLOCK_THREAD_CPUTIME_ID) < until)
			;
		for (long before = times_blocked(); times_blocked() == before;)
			nap(5 * MILLISECOND);
	}
	journeys[(long)number] = (struct journey){ gettid(), now(CLOCK_MONOTONIC) - begin,
						   now(CLOCK_THREAD_CPUTIME_ID) };
	/* Whatever follows is recorded but not measured, so it leaves without libc's clean-up. */
	system_call(SYS_exit, 0, 0, 0);
	return NULL;
}

/* More threads than CPUs, so that they also wait for one. Last comes the time that all took. */
static FRAME void run_migrate(void)
{
	long begin = now(CLOCK_MONOTONIC);
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = spawn(wanderer, i);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 4; i++)
		printf("%d %ld %ld\n", journeys[i].tid, journeys[i].wall, journeys[i].cpu);
	printf("%ld\n", now(CLOCK_MONOTONIC) - begin);
}

MODES({ "deadlock", run_deadlock }, { "epoll", run_epoll }, { "loopback", run_loopback },
      { "migrate", run_migrate }, { "naps", run_naps }, { "ping-pong", run_ping_pong },
      { "pool", run_pool }, { "read", run_read }, { "spin", run_spin },
      { "swapped", run_swapped }, { "vfork", run_vfork })
