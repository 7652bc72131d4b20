// SPDX-License-Identifier: GPL-2.0-only
/*
 * Process 1 of a guest. It runs jobs for the host, to which it talks over the
 * virtio port on its standard input. scripts/vmlib/agent.py is the other end.
 * It sleeps unless a job has something to say, so it stays out of recordings.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define PORT STDIN_FILENO
#define MAX_JOBS 128
#define MAX_PAYLOAD (256 * 1024)

enum kind {
	/* From the host */
	START,		/* strings: directory, environment..., "", arguments... */
	START_ON_TTY,
	INPUT,		/* at most PIPE_BUF bytes, or none for end of file */
	SIGNAL,		/* value: the signal for the job's process group */
	SWITCH_ROOT,	/* string: the new root */
	PING,
	/* To the host */
	STARTED,	/* value: the pid */
	INPUT_TAKEN,
	OUTPUT,		/* value: 1 or 2 */
	EXITED,		/* value: the status, as a shell reports it */
	PONG,
};

struct header {
	uint32_t kind, job, value, size;
};

/* A slot is free once its process is reaped and its streams are closed. */
struct job {
	uint32_t id;
	pid_t pid;
	int fd[3];	/* our ends of its standard streams; 0 when closed */
	size_t input_size;
	char input[PIPE_BUF];
};

static struct job jobs[MAX_JOBS];

#define for_each_job(job) for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)

/* The kernel panics when process 1 exits, and the host shows the console. */
static void die(const char *what)
{
	perror(what);
	exit(1);
}

/* The port fails for a moment when memory is short or a snapshot is restored. */
static void transfer(bool out, void *data, size_t size)
{
	while (size) {
		ssize_t done = out ? write(PORT, data, size) : read(PORT, data, size);

		if (done <= 0) {
			usleep(10000);
			continue;
		}
		data += done;
		size -= done;
	}
}

static void tell(enum kind kind, uint32_t job, uint32_t value)
{
	transfer(true, &(struct header){ kind, job, value, 0 }, sizeof(struct header));
}

static void close_stream(struct job *job, int stream)
{
	if (job->fd[stream])
		close(job->fd[stream]);
	job->fd[stream] = 0;
}

static ssize_t forward_output(struct job *job, int stream)
{
	static struct {
		struct header header;
		char data[64 * 1024];
	} message;
	ssize_t size;

	if (!job->fd[stream])
		return 0;
	size = read(job->fd[stream], message.data, sizeof(message.data));
	if (size > 0) {
		message.header = (struct header){ OUTPUT, job->id, stream, size };
		transfer(true, &message, sizeof(message.header) + size);
	} else if (size == 0 || errno != EAGAIN) {
		close_stream(job, stream);
	}
	return size;
}

static void feed_input(struct job *job)
{
	ssize_t done = write(job->fd[0], job->input, job->input_size);

	if (done < 0) {
		if (errno != EAGAIN)
			close_stream(job, 0);
		return;
	}
	job->input_size -= done;
	memmove(job->input, job->input + done, job->input_size);
	if (!job->input_size)
		tell(INPUT_TAKEN, job->id, 0);
}

static char *next_string(char *string)
{
	return string + strlen(string) + 1;
}

static void execute(char *directory, char *end)
{
	char **argv = calloc(end - directory, sizeof(*argv));
	char *string = next_string(directory);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	clearenv();
	for (; *string; string = next_string(string))
		putenv(string);
	for (int i = 0; (string = next_string(string)) < end; i++)
		argv[i] = string;
	if (chdir(directory)) {
		perror(directory);
		_exit(126);
	}
	execvp(argv[0], argv);
	perror(argv[0]);
	_exit(127);
}

static void open_streams(bool tty, int ours[3], int theirs[3])
{
	int ends[2];

	if (tty) {
		if (openpty(&ours[0], &theirs[0], NULL, NULL, NULL))
			die("openpty");
		ours[1] = dup(ours[0]);
		theirs[1] = dup(theirs[0]);
		theirs[2] = dup(theirs[0]);
		return;
	}
	for (int stream = 0; stream < 3; stream++) {
		if (pipe(ends))
			die("pipe");
		ours[stream] = ends[stream == 0];
		theirs[stream] = ends[stream != 0];
	}
}

static struct job *free_job(void)
{
	for_each_job(job)
		if (!job->pid && !job->fd[1] && !job->fd[2])
			return job;
	errno = EAGAIN;
	die("too many jobs");
	return NULL;
}

static void start(const struct header *header, char *payload)
{
	bool tty = header->kind == START_ON_TTY;
	struct job *job = free_job();
	int theirs[3];

	*job = (struct job){ .id = header->job };
	open_streams(tty, job->fd, theirs);
	job->pid = fork();
	if (job->pid < 0)
		die("fork");
	if (!job->pid) {
		setsid();
		for (int stream = 0; stream < 3; stream++)
			dup2(theirs[stream], stream);
		if (tty)
			ioctl(0, TIOCSCTTY, 0);
		closefrom(3);
		execute(payload, payload + header->size);
	}
	for (int stream = 0; stream < 3; stream++) {
		close(theirs[stream]);
		if (job->fd[stream])
			fcntl(job->fd[stream], F_SETFL, O_NONBLOCK);
	}
	tell(STARTED, job->id, job->pid);
}

static void control(struct job *job, const struct header *header, const char *payload)
{
	if (header->kind == SIGNAL) {
		/* A job that has not run yet has no group of its own. */
		if (kill(-job->pid, header->value))
			kill(job->pid, header->value);
	} else if (header->size && header->size <= sizeof(job->input)) {
		memcpy(job->input, payload, header->size);
		job->input_size = header->size;
	} else {
		close_stream(job, 0);
	}
}

static void serve_host(void)
{
	static char payload[MAX_PAYLOAD];
	struct header header;

	transfer(false, &header, sizeof(header));
	if (header.size > sizeof(payload)) {
		errno = E2BIG;
		die("request");
	}
	transfer(false, payload, header.size);

	switch (header.kind) {
	case START:
	case START_ON_TTY:
		start(&header, payload);
		break;
	case INPUT:
	case SIGNAL:
		for_each_job(job)
			if (job->pid && job->id == header.job)
				control(job, &header, payload);
		break;
	case SWITCH_ROOT:
		/* A plain chroot would forbid user namespaces. */
		if (chdir(payload) || mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
			die(payload);
		break;
	case PING:
		tell(PONG, 0, 0);
		break;
	}
}

static void finish(struct job *job, int status)
{
	/* One read empties a pipe; a terminal gives a line or a page at a time. */
	for (int stream = 1; stream < 3; stream++)
		for (int reads = 0; reads < 32 && forward_output(job, stream) > 0; reads++)
			;
	close_stream(job, 0);
	job->pid = 0;
	tell(EXITED, job->id, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		return;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for_each_job(job)
			if (job->pid == pid)
				finish(job, status);
}

static void serve_once(int signals)
{
	struct pollfd fds[2 + 3 * MAX_JOBS] = { { PORT, POLLIN, 0 }, { signals, POLLIN, 0 } };
	struct { struct job *job; int stream; } owners[2 + 3 * MAX_JOBS];
	int count = 2;

	for_each_job(job) {
		for (int stream = job->input_size ? 0 : 1; stream < 3; stream++) {
			if (!job->fd[stream])
				continue;
			owners[count].job = job;
			owners[count].stream = stream;
			fds[count++] = (struct pollfd){ job->fd[stream], stream ? POLLIN : POLLOUT, 0 };
		}
	}
	if (poll(fds, count, -1) < 0)
		return;
	for (int i = 2; i < count; i++) {
		if (fds[i].revents && owners[i].stream)
			forward_output(owners[i].job, owners[i].stream);
		else if (fds[i].revents)
			feed_input(owners[i].job);
	}
	if (fds[1].revents)
		reap(signals);
	if (fds[0].revents)
		serve_host();
}

int main(void)
{
	sigset_t children;
	int signals;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	signals = signalfd(-1, &children, SFD_NONBLOCK);
	if (signals < 0)
		die("signalfd");
	tell(PONG, 0, 0);
	for (;;)
		serve_once(signals);
}
