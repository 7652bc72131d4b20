// SPDX-License-Identifier: GPL-2.0-only
/* Processes that say "ready", and wait for a byte of input before they raise their events. */
#include "scene.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/mman.h>

static long count;

/* From here on it needs nothing more from its own file. */
INLINE void await_start(void)
{
	mlockall(MCL_CURRENT);
	say("ready");
	getchar();
}

static FRAME void run_marks(void)
{
	await_start();
	begin_phase();
	for (long i = 0; i < count; i++)
		mark();
	end_phase();
	say("done");
	getchar();
}

/* Calls red() in ./library.so. */
static FRAME void run_library(void)
{
	void (*red)(void) = dlsym(dlopen("./library.so", RTLD_NOW), "red");

	await_start();
	begin_phase();
	for (long i = 0; i < count; i++)
		red();
	end_phase();
}

/* Calls red() in ./0.so, ./1.so and so on, from a stack that is too large to be copied. */
static FRAME void run_unparkable(void)
{
	void (*red[count])(void);
	char path[1 << 20];

	for (long i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "./%ld.so", i);
		red[i] = dlsym(dlopen(path, RTLD_NOW), "red");
	}
	await_start();
	for (long i = 0; i < count; i++)
		red[i]();
	say("done");
	getchar();
}

static int socket_with_unsent_data(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	static char data[1 << 16];

	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size) || connect(sender, (void *)&address, size))
		err(1, "connect");
	while (send(sender, data, sizeof(data), MSG_DONTWAIT) > 0)
		;
	return sender;
}

/* The socket is closed in task-work, which then blocks ahead of any that was queued earlier. */
static FRAME void run_linger(void)
{
	int fd = socket_with_unsent_data();

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 10000 }, sizeof(struct linger));
	await_start();
	system_call(SYS_dup3, STDIN_FILENO, fd, 0);
}

MODES({ "library", run_library }, { "linger", run_linger }, { "marks", run_marks },
      { "unparkable", run_unparkable })
