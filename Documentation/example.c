// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples a running process 99 times a second and prints its call chains, with
 * nothing but the uapi header. abi.md explains each step.
 *
 *	cc -I kmod/include/uapi -o example Documentation/example.c
 *	sudo ./example PID SECONDS
 *
 * It compiles no unwind tables, so the process needs frame pointers.
 */
#include <cctrace.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define RING_BYTES	(1U << 20)
#define KEPT_FILES	64
#define MAX_CPUS	8192

#define NAME(id, number, name) [number] = name,
static const char *const endings[] = { CCTRACE_ENDINGS(NAME) };

static int device, netlink, family;

static struct {
	struct nlmsghdr header;
	struct genlmsghdr command;
	char attributes[4096];
} message;

static void put(__u16 type, const void *data, size_t size)
{
	struct nlattr *attribute = (void *)((char *)&message + message.header.nlmsg_len);

	attribute->nla_type = type;
	attribute->nla_len = NLA_HDRLEN + size;
	memcpy(attribute + 1, data, size);
	message.header.nlmsg_len += NLA_ALIGN(attribute->nla_len);
}

static void put_u32(__u16 type, __u32 value)
{
	put(type, &value, sizeof(value));
}

static void begin(__u16 to, __u8 command)
{
	memset(&message, 0, sizeof(message));
	message.header.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN);
	message.header.nlmsg_type = to;
	message.header.nlmsg_flags = NLM_F_REQUEST;
	message.command.cmd = command;
	if (to == family) {
		message.header.nlmsg_flags |= NLM_F_ACK;
		put_u32(CCTRACE_ATTR_FD, device);
	}
}

/* Sends the message, and puts the last answer in its place. */
static void ask(const char *what)
{
	const struct nlmsgerr *outcome = NLMSG_DATA(&message.header);
	int until_ack = message.header.nlmsg_flags & NLM_F_ACK;

	if (send(netlink, &message, message.header.nlmsg_len, 0) < 0)
		err(1, "%s", what);
	do {
		if (recv(netlink, &message, sizeof(message), 0) < 0)
			err(1, "%s", what);
	} while (until_ack && message.header.nlmsg_type != NLMSG_ERROR);
	if (message.header.nlmsg_type == NLMSG_ERROR && outcome->error)
		errx(1, "%s: %s", what, strerror(-outcome->error));
}

static int find_family(void)
{
	const struct nlattr *attribute = (void *)message.attributes;

	begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	put(CTRL_ATTR_FAMILY_NAME, CCTRACE_FAMILY, sizeof(CCTRACE_FAMILY));
	ask("finding the netlink family");
	while (attribute->nla_type != CTRL_ATTR_FAMILY_ID)
		attribute = (void *)((char *)attribute + NLA_ALIGN(attribute->nla_len));
	return *(const __u16 *)(attribute + 1);
}

static void set_up(pid_t pid)
{
	const __u64 timer = PERF_COUNT_SW_CPU_CLOCK;

	begin(family, CCTRACE_CMD_CONFIGURE);
	put_u32(CCTRACE_ATTR_FLAGS, CCTRACE_F_FRAME_POINTERS);
	put_u32(CCTRACE_ATTR_RING_BYTES, RING_BYTES);
	ask("configuring");

	begin(family, CCTRACE_CMD_ADD_EVENT);
	put_u32(CCTRACE_ATTR_EVENT_TYPE, PERF_TYPE_SOFTWARE);
	put(CCTRACE_ATTR_EVENT_CONFIG, &timer, sizeof(timer));
	put_u32(CCTRACE_ATTR_EVENT_HZ, 99);
	ask("adding the timer");

	begin(family, CCTRACE_CMD_ADD_TARGET);
	put_u32(CCTRACE_ATTR_TARGET_PID, pid);
	ask("adding the process");
}

/* The request opens the file, so the latest answers are kept. */
static const char *path_of(__u32 id)
{
	static struct cctrace_file files[KEPT_FILES];
	struct cctrace_file *file = &files[id % KEPT_FILES];

	if (file->id != id) {
		file->id = id;
		if (ioctl(device, CCTRACE_IOC_FILE, file))
			err(1, "naming a file");
		if (file->fd >= 0)
			close(file->fd);
	}
	return file->path;
}

static void print_frame(__u64 frame)
{
	struct cctrace_symbol symbol = { .address = frame | ~CCTRACE_FRAME_PAYLOAD };

	switch (frame & CCTRACE_FRAME_KIND) {
	case CCTRACE_FRAME_KERNEL:
		symbol.address -= !(frame & CCTRACE_FRAME_EXACT);
		if (ioctl(device, CCTRACE_IOC_SYMBOL, &symbol))
			err(1, "naming a kernel address");
		printf("\t%s\n", symbol.text);
		break;
	case CCTRACE_FRAME_USER:
		printf("\t%s+%#llx\n", path_of(CCTRACE_FRAME_FILE(frame)),
		       frame & CCTRACE_FRAME_OFFSET);
		break;
	default:
		printf("\tkey %#llx\n", frame & CCTRACE_FRAME_PAYLOAD);
	}
}

static void print_half(const __u64 *frames, __u32 count, __u8 ending)
{
	for (__u32 i = 0; i < count; i++)
		print_frame(frames[i]);
	printf("\t[%s]\n", ending < CCTRACE_NR_ENDINGS ? endings[ending] : "unknown ending");
}

static void print_record(const struct cctrace_record *record)
{
	const struct cctrace_symbol_record *symbol = (const void *)record;
	const struct cctrace_sample *sample = (const void *)record;
	const struct cctrace_result *result = (const void *)record;
	const __u64 *frames = (const void *)(sample + 1);

	switch (record->type) {
	case CCTRACE_RECORD_SAMPLE:
		printf("sample of thread %u, cookie %llu\n", sample->thread.tid, sample->cookie);
		print_half(frames, sample->nr_kernel, sample->kernel_ending);
		print_half(frames + sample->nr_kernel, sample->nr_user, sample->user_ending);
		break;
	case CCTRACE_RECORD_RESULT:
		printf("result for cookie %llu\n", result->cookie);
		print_half((const void *)(result + 1), result->nr_frames, result->ending);
		break;
	case CCTRACE_RECORD_SYMBOL:
		printf("key %#llx is %s\n", symbol->frame & CCTRACE_FRAME_PAYLOAD,
		       (const char *)(symbol + 1));
	}
}

static void drain(struct cctrace_ring *ring)
{
	const char *data = (char *)ring + getpagesize();
	__u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE), tail = ring->tail;

	while (tail != head) {
		const struct cctrace_record *record = (const void *)(data + tail % RING_BYTES);

		print_record(record);
		tail += record->size;
	}
	__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
}

static int map_rings(struct cctrace_ring **rings)
{
	size_t size = getpagesize() + RING_BYTES;
	int count = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		rings[count] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, device,
				    cpu * size);
		if (rings[count] != MAP_FAILED)
			count++;
		else if (errno != ENXIO)
			err(1, "mapping a ring");
	}
	return count;
}

int main(int argc, char **argv)
{
	static struct cctrace_ring *rings[MAX_CPUS];
	int nr_rings, stopped;
	time_t end;

	if (argc != 3)
		errx(2, "usage: example PID SECONDS");
	device = open(CCTRACE_DEVICE, O_RDWR | O_CLOEXEC);
	if (device < 0)
		err(1, CCTRACE_DEVICE);
	netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	family = find_family();
	set_up(atoi(argv[1]));
	nr_rings = map_rings(rings);

	begin(family, CCTRACE_CMD_START);
	ask("starting");
	end = time(NULL) + atoi(argv[2]);
	do {
		poll(&(struct pollfd){ .fd = device, .events = POLLIN }, 1, 100);
		stopped = time(NULL) > end;
		if (stopped) {
			begin(family, CCTRACE_CMD_STOP);
			ask("stopping");
		}
		for (int i = 0; i < nr_rings; i++)
			drain(rings[i]);
	} while (!stopped);
	return 0;
}
