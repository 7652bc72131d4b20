// SPDX-License-Identifier: GPL-2.0-only
/* Processes that try to make the module use too much memory, or wait. */
#include "scene.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define THREADS		400

static long count;

/* Each round maps what the module must take for a new file, with a name of 3,840 bytes. */
static FRAME void run_files(void)
{
	char name[NAME_MAX + 1] = "";
	int fd;

	memset(name, 'x', NAME_MAX);
	for (int depth = 1; depth < 15; depth++)
		if (mkdir(name, 0700) || chdir(name))
			err(1, "mkdir");
	fd = open(name, O_RDWR | O_CREAT, 0700);

	for (long i = 0; i < count; i++) {
		void *code;

		if (ftruncate(fd, i + 1))
			err(1, "ftruncate");
		code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
		if (code == MAP_FAILED)
			err(1, "mmap");
		mark();
		/* While one mapping is left, the module can let go of none of them. */
		if (i)
			munmap(code, PAGE);
	}
}

static pthread_barrier_t barrier;

static FRAME void *bystander(void *unused)
{
	pthread_barrier_wait(&barrier);
	pause();
	return unused;
}

/* The standard output is the test module's hold_mmap_lock, and "ready" goes to the error stream. */
static FRAME void run_locked(void)
{
	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		spawn(bystander, 0);
	pthread_barrier_wait(&barrier);
	fputs("ready\n", stderr);
	getchar();
	say("1");
}

static void *as_code(void *address, size_t size, int flags)
{
	return mmap(address, size, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

/* COUNT children that stay, each with 30,000 ranges of code of its own. */
static FRAME void run_ranges(void)
{
	const size_t size = 60000L * PAGE;
	char *area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	for (size_t at = 0; at < size; at += 2 * PAGE)
		madvise(area + at, PAGE, MADV_DONTFORK);
	for (long i = 0; i < count; i++) {
		int status;

		if (!fork()) {
			for (size_t at = PAGE; at < size; at += 2 * PAGE)
				mprotect(area + at, PAGE, PROT_READ | PROT_EXEC);
			/* A file is mapped, so the next walk must have the ranges read. */
			mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
			mark();
			raise(SIGSTOP);
		}
		waitpid(-1, &status, WUNTRACED);
	}
	say("done");
}

/* COUNT children die with nothing mapped, which some kernels tell no tracepoint. */
static FRAME void run_vanish(void)
{
	for (long i = 0; i < count; i++) {
		if (!fork())
			system_call(SYS_munmap, 0, USER_END, 0);
		wait(NULL);
	}
}

/* Generated code, in COUNT different terabytes. */
static FRAME void run_scattered(void)
{
	static const unsigned char code[] = MARKING_CODE;

	for (long i = 1; i <= count; i++) {
		void *page = as_code((void *)(i << 40), PAGE, MAP_FIXED_NOREPLACE);

		((void (*)(void))write_code(page, code, sizeof(code)))();
	}
}

static FRAME void dive(long depth, void (*bottom)(void))
{
	if (depth)
		dive(depth - 1, bottom);
	else
		bottom();
	NO_TAIL_CALL();
}

static FRAME void burn(void)
{
	begin_phase();
	for (volatile long i = 0; i < 300000000; i++)
		;
	end_phase();
}

static FRAME void ten_marks(void)
{
	for (int i = 0; i < 10; i++)
		mark();
}

static FRAME void leave(void)
{
	system_call(SYS_exit_group, 0, 0, 0);
}

#define DEEP(name, bottom)			\
	static FRAME void name(void)		\
	{					\
		dive(count, bottom);		\
		NO_TAIL_CALL();			\
	}

DEEP(run_deep, burn)
DEEP(run_deep_marks, ten_marks)
DEEP(run_deep_exit, leave)

static FRAME void *large_frame(void *unused)
{
	volatile char room[400 << 10];

	room[0] = 0;
	mark();
	return room[0] ? NULL : unused;
}

static FRAME void run_stacks(void)
{
	say("ready");
	getchar();
	for (long i = 0; i < count; i++)
		pthread_join(spawn(large_frame, 0), NULL);
	say("done");
	getchar();
}

static FRAME void run_threads(void)
{
	const size_t size = 4 * PAGE;
	char *stacks = mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	pthread_barrier_init(&barrier, NULL, 1);
	for (long i = 1; i < count; i++)
		spawn_on(stacks + i * size, size, bystander, 0);
	say("ready");
	getchar();
}

MODES({ "deep", run_deep }, { "deep_exit", run_deep_exit }, { "deep_marks", run_deep_marks },
      { "files", run_files }, { "locked", run_locked }, { "ranges", run_ranges },
      { "scattered", run_scattered }, { "stacks", run_stacks }, { "threads", run_threads },
      { "vanish", run_vanish })
