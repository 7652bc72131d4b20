// SPDX-License-Identifier: GPL-2.0-only
/* Calls of which a test wants some, and not others. */
#include "scene.h"

#include <fcntl.h>
#include <sys/wait.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

static long count;

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;
volatile long watched[2];
long total;

static FRAME void write_small(int fd)
{
	system_call(SYS_write, fd, (long)"", 1);
}

static FRAME void write_large(int fd)
{
	static char buffer[777];

	system_call(SYS_write, fd, (long)buffer, sizeof(buffer));
}

static FRAME void writes(void)
{
	int fd = open("/dev/null", O_WRONLY);

	for (long i = 0; i < count; i++) {
		write_small(fd);
		write_large(fd);
		write_small(fd);
	}
}

static FRAME int try_open(const char *path, long serial)
{
	int fd = system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY);

	__asm__ volatile("" : : "r"(serial));
	return fd;
}

static FRAME void open_missing(long serial)
{
	try_open("/missing", serial);
	NO_TAIL_CALL();
}

static FRAME void open_present(long serial)
{
	close(try_open("/dev/null", serial));
	NO_TAIL_CALL();
}

static FRAME void opens(void)
{
	begin_phase();
	for (long i = 0; i < count; i++) {
		open_present(i);
		open_missing(i);
	}
	end_phase();
}

/* The marker is reached only if someone has raised its semaphore. */
static FRAME void sell(const char *item, int change)
{
	total += change;
	if (shop_sale_semaphore)
		STAP_PROBE4(shop, sale, item, change, 42, total);
}

static FRAME void sales(void)
{
	for (long i = 0; i < count; i++) {
		sell("apple", 3);
		sell("pear", -1);
	}
}

static FRAME void store(volatile long *place)
{
	*place = 1;
}

static FRAME void look(volatile long *place)
{
	(void)*place;
}

static FRAME void touches(void)
{
	for (long i = 0; i < count; i++) {
		store(&watched[0]);
		store(&watched[1]);
		look(&watched[0]);
	}
}

static FRAME void *mark_on_input(void *unused)
{
	while (!has_input())
		usleep(1000);
	for (long i = 0; i < count; i++)
		mark();
	return unused;
}

/* Two threads and a child, which all exist before any of them marks. */
static FRAME void family(void)
{
	pid_t child = fork();
	pthread_t thread;

	if (!child) {
		prctl(PR_SET_NAME, "child");
		mark_on_input(NULL);
		_exit(0);
	}
	thread = spawn(mark_on_input, 0);
	pthread_setname_np(thread, "thread");
	say("ready");
	mark_on_input(NULL);
	pthread_join(thread, NULL);
	waitpid(child, NULL, 0);
}

MODES({ "writes", writes }, { "opens", opens }, { "sales", sales }, { "touches", touches },
      { "family", family })
