// SPDX-License-Identifier: GPL-2.0-only
/* Processes that try to make the module use too much memory, or wait. */
#include "scene.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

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

MODES({ "files", run_files }, { "locked", run_locked })
