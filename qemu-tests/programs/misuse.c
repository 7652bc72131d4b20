// SPDX-License-Identifier: GPL-2.0-only
/* A careless client of the module. Each request prints its name and what became of it. */
#include "scene.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <uapi/cctrace.h>

#define RING_BYTES	(1 << 16)
#define RING_SPAN	(PAGE + RING_BYTES)

struct attribute {
	int type, size;
	__u64 value;
};

#define U32(name, value)	{ CCTRACE_ATTR_##name, 4, value }
#define U64(name, value)	{ CCTRACE_ATTR_##name, 8, value }
#define FLAG(name)		{ CCTRACE_ATTR_##name, 0, 0 }
#define OURS			U32(FD, device)
#define TIMER(hz)		U32(EVENT_TYPE, PERF_TYPE_SOFTWARE), U64(EVENT_CONFIG, 0), U32(EVENT_HZ, hz)
#define ASK(command, ...)	ask(CCTRACE_CMD_##command, (struct attribute[]){ __VA_ARGS__, {} })

static long count;
static int device, family, refusal;
static struct nl_sock *netlink;

static int note_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *unused)
{
	(void)from, (void)unused;
	refusal = -error->error;
	return NL_STOP;
}

/* Returns -1 and sets errno, as a system call would. */
static int ask(int command, const struct attribute *attributes)
{
	struct nl_msg *message = nlmsg_alloc();

	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, command, 1);
	for (; attributes->type; attributes++)
		nla_put(message, attributes->type, attributes->size, &attributes->value);
	refusal = 0;
	nl_send_auto(netlink, message);
	nl_wait_for_ack(netlink);
	nlmsg_free(message);
	errno = refusal;
	return refusal ? -1 : 0;
}

static void show(const char *what, long result)
{
	printf("%s: %s\n", what, result == -1 ? strerrorname_np(errno) : "ok");
}

static void must(long result)
{
	if (result == -1)
		err(1, "a sound request");
}

static void connect_to_module(void)
{
	netlink = nl_socket_alloc();
	nl_socket_disable_seq_check(netlink);
	genl_connect(netlink);
	family = genl_ctrl_resolve(netlink, CCTRACE_FAMILY);
	nl_socket_modify_err_cb(netlink, NL_CB_CUSTOM, note_error, NULL);
	device = open(CCTRACE_DEVICE, O_RDWR);
}

static void *map(long size, int flags, long offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, device, offset);
}

static void configure(void)
{
	connect_to_module();
	must(ASK(CONFIGURE, OURS, U32(RING_BYTES, RING_BYTES), U64(TABLE_BYTES, 1 << 20),
		 U32(FLAGS, CCTRACE_F_RUNTIMES)));
}

static void anything(void)
{
	connect_to_module();
	show("open", device);
	show("info", ASK(INFO, OURS));
	show("status", ASK(STATUS, OURS));
	show("configure", ASK(CONFIGURE, OURS));
}

static void commands(void)
{
	connect_to_module();
	show("no descriptor", ASK(START, U32(FLAGS, 0)));
	show("another file", ASK(START, U32(FD, STDOUT_FILENO)));
	show("unknown command", ask(99, (struct attribute[]){ OURS, {} }));
	show("unknown attribute", ASK(CONFIGURE, OURS, { 99, 4, 0 }));
	show("short attribute", ASK(CONFIGURE, OURS, U32(TABLE_BYTES, 1)));
	show("unknown flag", ASK(CONFIGURE, OURS, U32(FLAGS, 1U << 31)));
	show("wakers alone", ASK(CONFIGURE, OURS, U32(FLAGS, CCTRACE_F_WAKERS)));
	show("no frames", ASK(CONFIGURE, OURS, U32(MAX_STACK, 0)));
	show("too many frames", ASK(CONFIGURE, OURS, U32(MAX_STACK, 1U << 31)));
	show("odd ring", ASK(CONFIGURE, OURS, U32(RING_BYTES, 5000)));
	show("huge ring", ASK(CONFIGURE, OURS, U32(RING_BYTES, 1U << 31)));
	show("endless pause", ASK(CONFIGURE, OURS, U32(MAX_PAUSE_MS, 60000)));
	show("no requests", ASK(CONFIGURE, OURS, U32(REQUESTS, 0)));
	show("early start", ASK(START, OURS));
	show("early checkpoint", ASK(CHECKPOINT, OURS));
	show("early mmap", (long)map(RING_SPAN, MAP_SHARED, 0));
	show("early ioctl", ioctl(device, CCTRACE_IOC_ADD_FILE, 0));

	must(ASK(CONFIGURE, OURS));
	show("second configure", ASK(CONFIGURE, OURS));
	show("half an event", ASK(ADD_EVENT, OURS, U32(EVENT_TYPE, 1)));
	show("timer without rate", ASK(ADD_EVENT, OURS, TIMER(0)));
	show("frantic timer", ASK(ADD_EVENT, OURS, TIMER(1U << 31)));
	show("breakpoint", ASK(ADD_EVENT, OURS, U32(EVENT_TYPE, 5), U64(EVENT_CONFIG, 0)));
	show("half a test", ASK(ADD_EVENT, OURS, TIMER(100), U64(EVENT_FILTER, 0)));
	show("open glob", ASK(ADD_EVENT, OURS, TIMER(100), U32(EVENT_FILTER_TEXT, ~0U)));
	show("two rates", ASK(ADD_EVENT, OURS, TIMER(100), U64(EVENT_PERIOD, 1000000)));
	show("frantic period", ASK(ADD_EVENT, OURS, TIMER(0), U64(EVENT_PERIOD, 1)));
	show("unknown tracepoint", ASK(ADD_EVENT, OURS, U32(EVENT_TYPE, 2), U64(EVENT_CONFIG, 65000)));
	show("two targets", ASK(ADD_TARGET, OURS, FLAG(TARGET_ALL), U32(TARGET_PID, 1)));
	show("no such process", ASK(ADD_TARGET, OURS, U32(TARGET_PID, ~0U)));
	show("no cgroup", ASK(ADD_TARGET, OURS, U32(TARGET_CGROUP, STDOUT_FILENO)));

	must(ASK(START, OURS));
	show("late event", ASK(ADD_EVENT, OURS, TIMER(100)));
	must(ASK(CHECKPOINT, OURS, U64(NOW_NS, ~0ULL)));
	must(ASK(FORGET, OURS));
	must(ASK(STOP, OURS));
	show("late forget", ASK(FORGET, OURS));
	show("second stop", ASK(STOP, OURS));
}

static struct {
	struct cctrace_piece head;
	struct cctrace_row row;
	struct cctrace_rule rule;
} piece = { .head = { CCTRACE_PIECE_VERSION, 1, 1, {}, { .machine = PIECE_MACHINE } } };

static int upload(__u32 file, __u32 index, const void *data, __u64 size)
{
	struct cctrace_upload request = { { file, index }, (long)data, size };

	return ioctl(device, CCTRACE_IOC_UPLOAD, &request);
}

static long describe(__u32 file, __u32 kind)
{
	return ioctl(device, CCTRACE_IOC_RUNTIME,
		     &(struct cctrace_runtime){ .file = file, .kind = kind, .loop_size = 1 });
}

static void requests(void)
{
	int file;

	configure();
	show("unknown request", ioctl(device, _IO(CCTRACE_IOC_TYPE, 0)));
	show("bad pointer", ioctl(device, CCTRACE_IOC_FILE, NULL));
	show("unknown file", ioctl(device, CCTRACE_IOC_FILE, &(struct cctrace_file){ .id = 77 }));
	show("folder", ioctl(device, CCTRACE_IOC_ADD_FILE, open("/", O_RDONLY)));
	show("closed file", ioctl(device, CCTRACE_IOC_ADD_FILE, 999));
	show("short ring", (long)map(PAGE, MAP_SHARED, 0));
	show("private ring", (long)map(RING_SPAN, MAP_PRIVATE, 0));
	show("absent CPU", (long)map(RING_SPAN, MAP_SHARED, 9999L * RING_SPAN));

	must(file = ioctl(device, CCTRACE_IOC_ADD_FILE, open("/proc/self/exe", O_RDONLY)));
	show("piece of no file", upload(77, 0, &piece, sizeof(piece)));
	show("piece from nowhere", upload(file, 0, NULL, sizeof(piece)));
	show("cut piece", upload(file, 0, &piece, sizeof(piece) - 4));
	show("huge piece", upload(file, 0, &piece, 1UL << 40));
	piece.row.rule = 1;
	show("row without a rule", upload(file, 0, &piece, sizeof(piece)));
	piece.row.rule = 0;
	piece.rule.kind = CCTRACE_NR_RULE_KINDS;
	show("unknown rule", upload(file, 0, &piece, sizeof(piece)));
	piece.rule.kind = CCTRACE_RULE_NONE;
	show("sound piece", upload(file, 0, &piece, sizeof(piece)));
	show("same piece", upload(file, 0, &piece, sizeof(piece)));

	show("late runtime", describe(file, CCTRACE_RUNTIME_PYTHON));
	must(file = ioctl(device, CCTRACE_IOC_ADD_FILE, open("/bin/sh", O_RDONLY)));
	show("runtime from nowhere", ioctl(device, CCTRACE_IOC_RUNTIME, NULL));
	show("runtime of no file", describe(77, CCTRACE_RUNTIME_PYTHON));
	show("unknown runtime", describe(file, 77));
	show("sound runtime", describe(file, CCTRACE_RUNTIME_PYTHON));
	show("same runtime", describe(file, CCTRACE_RUNTIME_PYTHON));
}

/* Samples itself on one CPU, and writes noise all over that CPU's ring for two seconds. */
static void scribble(void)
{
	struct cctrace_ring *ring;
	__u64 *words, head;

	pin_to(0);
	configure();
	must((long)(words = (void *)(ring = map(RING_SPAN, MAP_SHARED, 0))));
	must(ASK(ADD_EVENT, OURS, TIMER(2000)));
	must(ASK(ADD_TARGET, OURS, U32(TARGET_PID, getpid())));
	must(ASK(START, OURS));
	for (long end = now(CLOCK_MONOTONIC) + 2000 * MILLISECOND; now(CLOCK_MONOTONIC) < end;) {
		head = ring->head;
		for (size_t i = 1; i < RING_SPAN / sizeof(*words); i += 7)
			words[i] = (__u64)random() << 33 | random();
		ring->tail = head + random() % (4 * RING_BYTES) - 2 * RING_BYTES;
		poll(&(struct pollfd){ .fd = device, .events = POLLIN }, 1, 0);
	}

	/* The module has kept its own place, and goes on from there. */
	for (int i = 0; i < 100; i++) {
		ring->tail = head = ring->head;
		ring->head = ~0ULL;
		while (__atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) == ~0ULL)
			;
		if (ring->head - head > RING_BYTES)
			errx(1, "the module believed the head");
	}
	show("stop", ASK(STOP, OURS));
}

MODES({ "anything", anything }, { "commands", commands }, { "requests", requests },
      { "scribble", scribble })
