// SPDX-License-Identifier: GPL-2.0-only
/* Threads and processes that start, exec and exit. */
#include "scene.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

static long count;
static char *true_command[] = { "/bin/true", NULL };

static FRAME void *do_nothing(void *unused)
{
	return unused;
}

static FRAME void run_thread(void)
{
	for (long i = 0; i < count; i++)
		pthread_join(spawn(do_nothing, 0), NULL);
}

static FRAME void run_spawn(void)
{
	pid_t child;

	for (long i = 0; i < count; i++)
		if (posix_spawn(&child, *true_command, NULL, NULL, true_command, environ) ||
		    wait(NULL) != child)
			errx(1, "posix_spawn failed");
}

static FRAME void replace_program(void)
{
	system_call(SYS_execve, (long)*true_command, (long)true_command, (long)environ);
	_exit(1);
}

/* Writes other return addresses where a vfork() child had its own. */
static FRAME void overwrite_stack(int depth)
{
	if (depth)
		overwrite_stack(depth - 1);
	NO_TAIL_CALL();
}

static FRAME void run_vfork(void)
{
	for (volatile long i = 0; i < count; i++) {
		if (!vfork())
			replace_program();
		overwrite_stack(50);
		wait(NULL);
	}
}

static FRAME void run_exec(void)
{
	replace_program();
	NO_TAIL_CALL();
}

static FRAME void run_exit(void)
{
	begin_phase();
	system_call(SYS_exit_group, 0, 0, 0);
}

static FRAME void *survivor(void *first)
{
	pthread_join((pthread_t)first, NULL);
	for (long i = 0; i < count; i++)
		mark();
	return NULL;
}

static FRAME void run_orphan(void)
{
	spawn(survivor, (long)pthread_self());
	system_call(SYS_exit, 0, 0, 0);
}

static FRAME void run_mark(void)
{
	mark();
}

/* The go-ahead is a byte on the standard input. */
static FRAME void run_later(void)
{
	say("ready");
	getchar();
	mark();
}

static void copy_self(int to)
{
	int from = open("/proc/self/exe", O_RDONLY);

	if (from < 0 || to < 0 || sendfile(to, from, NULL, 1 << 30) < 0)
		err(1, "copying the program");
	close(from);
}

static void run_memfd(void)
{
	char *command[] = { "in-memory", "mark", NULL };
	int fd = memfd_create("in-memory", MFD_CLOEXEC);

	copy_self(fd);
	fexecve(fd, command, environ);
	err(1, "fexecve");
}

static FRAME __attribute__((constructor)) void construct(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "constructor")) {
		mark();
		_exit(0);
	}
}

/* Each copy runs once and is deleted at once. Every fourth never gets to main(). */
static void run_many(void)
{
	for (long i = 0; i < count; i++) {
		char path[32];
		char *command[] = { path, i % 4 ? "mark" : "constructor", NULL };
		pid_t child;
		int fd;

		snprintf(path, sizeof(path), "/tmp/copy-%ld", i);
		fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
		copy_self(fd);
		close(fd);
		if (posix_spawn(&child, path, NULL, NULL, command, NULL) || wait(NULL) != child)
			errx(1, "posix_spawn failed");
		unlink(path);
	}
}

/* Starts a worker thread, which polls an empty ring and never enters user mode. */
static void run_io_uring(void)
{
	struct io_uring_params parameters = { .flags = IORING_SETUP_SQPOLL,
					      .sq_thread_idle = 60000 };
	int ring = syscall(SYS_io_uring_setup, 8, &parameters);

	for (long i = 0; i < count; i++) {
		if (syscall(SYS_io_uring_enter, ring, 0, 0, IORING_ENTER_SQ_WAKEUP, NULL, 0) < 0)
			err(1, "io_uring");
		usleep(1000);
	}
}

MODES({ "exec", run_exec }, { "exit", run_exit }, { "io_uring", run_io_uring },
      { "later", run_later }, { "many", run_many }, { "mark", run_mark },
      { "memfd", run_memfd }, { "orphan", run_orphan }, { "spawn", run_spawn },
      { "thread", run_thread }, { "vfork", run_vfork })
