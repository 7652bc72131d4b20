// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family: commands in, state and statistics out. */
#include <linux/file.h>
#include <linux/log2.h>
#include <linux/module.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "compat/task_work.h"
#include "control/control.h"
#include "events/snapshot.h"
#include "session.h"
#include "spans/calls.h"
#include "spans/edges.h"
#include "spans/malloc.h"

#define fail(info, err, text)	({ GENL_SET_ERR_MSG(info, text); (err); })

static struct genl_family family;

static const struct nla_policy policy[CCTRACE_NR_ATTRS] = {
	[CCTRACE_ATTR_FD]		= { .type = NLA_U32 },
	[CCTRACE_ATTR_FLAGS]		= NLA_POLICY_MASK(NLA_U32, CCT_ALL_FLAGS),
	[CCTRACE_ATTR_MAX_STACK]	= NLA_POLICY_RANGE(NLA_U32, 1, CCTRACE_LIMIT_MAX_STACK),
	[CCTRACE_ATTR_RING_BYTES]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_TABLE_BYTES]	= { .type = NLA_U64 },
	[CCTRACE_ATTR_NOW_NS]		= { .type = NLA_U64 },
	[CCTRACE_ATTR_MAX_PAUSE_MS]	= NLA_POLICY_RANGE(NLA_U32, 1, CCTRACE_LIMIT_MAX_PAUSE_MS),
	[CCTRACE_ATTR_REQUESTS]		= NLA_POLICY_RANGE(NLA_U32, 1, CCTRACE_LIMIT_REQUESTS),
	[CCTRACE_ATTR_MIN_WAIT_NS]	= { .type = NLA_U64 },
	[CCTRACE_ATTR_EVENT_TYPE]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_EVENT_CONFIG]	= { .type = NLA_U64 },
	[CCTRACE_ATTR_EVENT_HZ]		= { .type = NLA_U32 },
	[CCTRACE_ATTR_TARGET_ALL]	= { .type = NLA_FLAG },
	[CCTRACE_ATTR_TARGET_PID]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_TARGET_EXEC]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_TARGET_CGROUP]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_CPUS]		= { .type = NLA_NUL_STRING },
	[CCTRACE_ATTR_MAX_OVERHEAD]	= NLA_POLICY_RANGE(NLA_U32, 1, 100),
	[CCTRACE_ATTR_TARGET_HELPER]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_EVENT_CONFIG1]	= { .type = NLA_U64 },
	[CCTRACE_ATTR_EVENT_CONFIG2]	= { .type = NLA_U64 },
	[CCTRACE_ATTR_EVENT_BP_TYPE]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_EVENT_PERIOD]	= { .type = NLA_U64 },
	[CCTRACE_ATTR_EVENT_FLAGS]	= NLA_POLICY_MASK(NLA_U32, CCT_ALL_EVENT_FLAGS),
	[CCTRACE_ATTR_EVENT_FILTER]	= { .type = NLA_BINARY },
	[CCTRACE_ATTR_EVENT_FILTER_TEXT] = { .type = NLA_BINARY },
	[CCTRACE_ATTR_EVENT_RESULT]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_TARGET_TID]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_TARGET_UID]	= { .type = NLA_U32 },
	[CCTRACE_ATTR_TARGET_COMM]	= { .type = NLA_NUL_STRING, .len = CCTRACE_LIMIT_COMM_GLOB },
	[CCTRACE_ATTR_SPAN_TABLE]	= NLA_POLICY_EXACT_LEN(sizeof(struct cctrace_span_table)),
	[CCTRACE_ATTR_EVENT_EDGE]	= NLA_POLICY_EXACT_LEN(sizeof(struct cctrace_span_edge)),
	[CCTRACE_ATTR_ALLOCATOR]	= NLA_POLICY_EXACT_LEN(sizeof(struct cctrace_allocator)),
	[CCTRACE_ATTR_CALL_SITE]	= NLA_POLICY_EXACT_LEN(sizeof(struct cctrace_call_site)),
	[CCTRACE_ATTR_FUNCTION]		= { .type = NLA_NUL_STRING, .len = KSYM_NAME_LEN },
};

static u32 u32_or(struct genl_info *info, enum cctrace_attribute type, u32 otherwise)
{
	return info->attrs[type] ? nla_get_u32(info->attrs[type]) : otherwise;
}

static u64 u64_or(struct genl_info *info, enum cctrace_attribute type, u64 otherwise)
{
	return info->attrs[type] ? nla_get_u64(info->attrs[type]) : otherwise;
}

static int reply(struct genl_info *info, int (*fill)(struct sk_buff *, void *), void *arg)
{
	struct sk_buff *message = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!message)
		return -ENOMEM;
	header = genlmsg_put_reply(message, info, &family, 0, info->genlhdr->cmd);
	if (!header || fill(message, arg)) {
		nlmsg_free(message);
		return -EMSGSIZE;
	}
	genlmsg_end(message, header);
	return genlmsg_reply(message, info);
}

static int fill_info(struct sk_buff *message, void *unused)
{
	return nla_put_u32(message, CCTRACE_ATTR_ABI_VERSION, CCTRACE_ABI_VERSION) ||
	       nla_put_string(message, CCTRACE_ATTR_VERSION, CCTRACE_VERSION) ||
	       nla_put_string(message, CCTRACE_ATTR_UNWINDER, cct_kernel_walker_name()) ||
	       nla_put_u32(message, CCTRACE_ATTR_FLAGS, CCT_ALL_FLAGS);
}

struct added_event {
	int id;
	cpumask_var_t refused;
};

static int fill_event(struct sk_buff *message, void *arg)
{
	struct added_event *event = arg;
	char list[256];

	scnprintf(list, sizeof(list), "%*pbl", cpumask_pr_args(event->refused));
	return nla_put_u32(message, CCTRACE_ATTR_EVENT_ID, event->id) ||
	       (*list && nla_put_string(message, CCTRACE_ATTR_REFUSED_CPUS, list));
}

/* Takes no lock, so that it answers while a long command runs. */
static int fill_status(struct sk_buff *message, void *arg)
{
	struct cct_session *session = arg;
	struct cct_core *core = &session->core;
	u64 held[CCTRACE_NR_HELD];
	struct cct_stats stats;
	unsigned int i;

	cct_sum_stats(core, &stats);
	for (i = 0; i < CCTRACE_NR_HELD; i++)
		held[i] = atomic_long_read(&core->held[i].used);
	return nla_put_u32(message, CCTRACE_ATTR_FLAGS, READ_ONCE(core->config.flags)) ||
	       nla_put_u32(message, CCTRACE_ATTR_SESSION_ID, core->id) ||
	       nla_put_u32(message, CCTRACE_ATTR_OWNER_PID, pid_vnr(core->owner)) ||
	       nla_put_u32(message, CCTRACE_ATTR_NR_EVENTS,
			   READ_ONCE(session->events.nr_events)) ||
	       nla_put_u64_64bit(message, CCTRACE_ATTR_START_NS,
				 READ_ONCE(core->start_ns), CCTRACE_ATTR_PAD) ||
	       nla_put_u64_64bit(message, CCTRACE_ATTR_STOP_NS,
				 READ_ONCE(core->stop_ns), CCTRACE_ATTR_PAD) ||
	       nla_put_64bit(message, CCTRACE_ATTR_COUNTERS, sizeof(stats), &stats,
			     CCTRACE_ATTR_PAD) ||
	       nla_put_u32(message, CCTRACE_ATTR_OWN_MAPPINGS,
			   READ_ONCE(session->hooks.own_mappings)) ||
	       nla_put_u64_64bit(message, CCTRACE_ATTR_NOW_NS, cct_now(), CCTRACE_ATTR_PAD) ||
	       nla_put_64bit(message, CCTRACE_ATTR_HELD, sizeof(held), held, CCTRACE_ATTR_PAD);
}

static int choose_cpus(struct cpumask *cpus, struct genl_info *info)
{
	struct nlattr *list = info->attrs[CCTRACE_ATTR_CPUS];
	int err;

	if (!list) {
		cpumask_copy(cpus, cpu_possible_mask);
		return 0;
	}
	err = cpulist_parse(nla_data(list), cpus);
	if (err == -EINVAL || (!err && cpumask_empty(cpus)))
		return fail(info, -EINVAL, "that is not a list of CPUs; give one such as 0-3,8");
	if (err || !cpumask_subset(cpus, cpu_present_mask))
		return fail(info, -ERANGE, "the list has a CPU that this machine lacks; see lscpu");
	return 0;
}

static u32 budget_rate(struct genl_info *info, u32 otherwise)
{
	return cct_budget_rate(u32_or(info, CCTRACE_ATTR_MAX_OVERHEAD, otherwise));
}

static int configure(struct cct_session *session, struct genl_info *info)
{
	struct cct_config config = {
		.flags = u32_or(info, CCTRACE_ATTR_FLAGS, 0),
		.max_stack = u32_or(info, CCTRACE_ATTR_MAX_STACK, CCTRACE_DEFAULT_MAX_STACK),
		.ring_bytes = u32_or(info, CCTRACE_ATTR_RING_BYTES, CCTRACE_DEFAULT_RING_BYTES),
		.table_bytes = u64_or(info, CCTRACE_ATTR_TABLE_BYTES, CCTRACE_DEFAULT_TABLE_BYTES),
		.max_pause_ms = u32_or(info, CCTRACE_ATTR_MAX_PAUSE_MS,
				       CCTRACE_DEFAULT_MAX_PAUSE_MS),
		.requests = u32_or(info, CCTRACE_ATTR_REQUESTS, CCTRACE_DEFAULT_REQUESTS),
		.min_wait_ns = u64_or(info, CCTRACE_ATTR_MIN_WAIT_NS, 0),
		.budget_rates = {
			[CCT_ALL_EVENTS] = budget_rate(info, CCTRACE_DEFAULT_OVERHEAD),
			[CCT_PERIODIC_EVENTS] = budget_rate(info, CCTRACE_DEFAULT_TIMER_OVERHEAD),
		},
	};
	int err;

	if (!is_power_of_2(config.ring_bytes) || config.ring_bytes < PAGE_SIZE ||
	    config.ring_bytes > CCTRACE_LIMIT_RING_BYTES)
		return fail(info, -EINVAL, "a ring's size is a power of two, from a page to 1 GiB");
	if (config.flags & CCTRACE_F_WAKERS && !(config.flags & CCTRACE_F_OFF_CPU))
		return fail(info, -EINVAL, "wakers need off-CPU recording");
	err = choose_cpus(&session->events.cpus, info);
	if (err)
		return err;

	err = cct_session_configure(session, &config);
	if (err == -ENOMEM)
		return fail(info, err, "no memory for the session; try smaller rings");
	if (err)
		return fail(info, err, "cannot follow mmap(); is kernel.ftrace_enabled 1?");
	return 0;
}

static int read_filter(struct cct_filter *filter, struct genl_info *info)
{
	struct nlattr *tests = info->attrs[CCTRACE_ATTR_EVENT_FILTER];
	struct nlattr *text = info->attrs[CCTRACE_ATTR_EVENT_FILTER_TEXT];

	if (tests && nla_len(tests) % sizeof(struct cctrace_test))
		return fail(info, -EINVAL, "the filter is malformed");
	filter->tests = tests ? nla_data(tests) : ZERO_SIZE_PTR;
	filter->nr_tests = tests ? nla_len(tests) / sizeof(struct cctrace_test) : 0;
	filter->text = text ? nla_data(text) : ZERO_SIZE_PTR;
	filter->text_size = text ? nla_len(text) : 0;
	return 0;
}

static int read_edge(struct cct_edge *edge, struct cct_spans *spans, struct genl_info *info)
{
	struct nlattr *attribute = info->attrs[CCTRACE_ATTR_EVENT_EDGE];
	struct cct_span_table *table;
	struct cctrace_span_edge how;

	if (!attribute)
		return 0;
	nla_memcpy(&how, attribute, sizeof(how));
	table = cct_spans_table(spans, how.table);
	if (!table || !cct_edge_init(edge, table, &how))
		return fail(info, -EINVAL, "the event does not fit that table of spans");
	return 0;
}

static int add_event(struct cct_session *session, struct genl_info *info)
{
	struct cct_event_spec spec = {
		.type = u32_or(info, CCTRACE_ATTR_EVENT_TYPE, 0),
		.bp_type = u32_or(info, CCTRACE_ATTR_EVENT_BP_TYPE, 0),
		.config = {
			u64_or(info, CCTRACE_ATTR_EVENT_CONFIG, 0),
			u64_or(info, CCTRACE_ATTR_EVENT_CONFIG1, 0),
			u64_or(info, CCTRACE_ATTR_EVENT_CONFIG2, 0),
		},
		.hz = u32_or(info, CCTRACE_ATTR_EVENT_HZ, 0),
		.period = u64_or(info, CCTRACE_ATTR_EVENT_PERIOD, 0),
		.flags = u32_or(info, CCTRACE_ATTR_EVENT_FLAGS, 0),
		.result = u32_or(info, CCTRACE_ATTR_EVENT_RESULT, 0),
	};
	struct added_event event;
	int err;

	if (!info->attrs[CCTRACE_ATTR_EVENT_TYPE] || !info->attrs[CCTRACE_ATTR_EVENT_CONFIG])
		return fail(info, -EINVAL, "an event needs a type and a config");
	err = read_filter(&spec.filter, info) ?: read_edge(&spec.edge, &session->spans, info);
	if (err)
		return err;

	if (!zalloc_cpumask_var(&event.refused, GFP_KERNEL))
		return -ENOMEM;
	event.id = cct_perf_events_add(&session->events, &spec, event.refused, info->extack);
	err = event.id < 0 ? event.id : reply(info, fill_event, &event);
	free_cpumask_var(event.refused);
	return err;
}

static int add_spans(struct cct_spans *spans, struct genl_info *info)
{
	struct cctrace_span_table config;
	int err;

	if (!info->attrs[CCTRACE_ATTR_SPAN_TABLE])
		return fail(info, -EINVAL, "describe the table");
	nla_memcpy(&config, info->attrs[CCTRACE_ATTR_SPAN_TABLE], sizeof(config));
	err = cct_spans_add_table(spans, &config);
	if (err == -ENOMEM)
		return fail(info, err, "no memory for so many spans");
	if (err == -EOPNOTSUPP)
		return fail(info, err, "this kernel has no events for block requests");
	return err ? fail(info, err, "the table is malformed, or one too many") : 0;
}

static int add_allocator(struct cct_spans *spans, struct genl_info *info)
{
	struct cctrace_allocator function;
	struct cct_span_table *table;
	int err;

	if (!info->attrs[CCTRACE_ATTR_ALLOCATOR])
		return fail(info, -EINVAL, "describe the allocator");
	nla_memcpy(&function, info->attrs[CCTRACE_ATTR_ALLOCATOR], sizeof(function));
	table = cct_spans_table(spans, function.table);
	err = table ? cct_add_allocator(&spans->probes, table, &spans->allocating, &function) : -EINVAL;
	return err ? fail(info, err, "the kernel cannot probe that function") : 0;
}

static int add_call_site(struct cct_spans *spans, struct genl_info *info)
{
	struct nlattr *name = info->attrs[CCTRACE_ATTR_FUNCTION];
	struct cctrace_call_site site;
	struct cct_span_table *table;
	int err;

	if (!info->attrs[CCTRACE_ATTR_CALL_SITE])
		return fail(info, -EINVAL, "describe the site");
	nla_memcpy(&site, info->attrs[CCTRACE_ATTR_CALL_SITE], sizeof(site));
	table = cct_spans_table(spans, site.table);
	err = table ? cct_add_call_site(&spans->probes, table, &site, name ? nla_data(name) : NULL) : -EINVAL;
	return err ? fail(info, err, "the kernel cannot probe that function") : 0;
}

/* NULL unless there is exactly one. */
static struct nlattr *find_target(struct genl_info *info)
{
	static const u8 types[] = {
		CCTRACE_ATTR_TARGET_ALL, CCTRACE_ATTR_TARGET_PID, CCTRACE_ATTR_TARGET_EXEC,
		CCTRACE_ATTR_TARGET_CGROUP, CCTRACE_ATTR_TARGET_HELPER, CCTRACE_ATTR_TARGET_TID,
		CCTRACE_ATTR_TARGET_UID, CCTRACE_ATTR_TARGET_COMM,
	};
	struct nlattr *target = NULL;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		if (target && info->attrs[types[i]])
			return NULL;
		target = target ?: info->attrs[types[i]];
	}
	return target;
}

static int add_target(struct cct_session *session, struct genl_info *info)
{
	struct cct_targets *targets = &session->targets;
	struct nlattr *target = find_target(info);
	int err;

	switch (target ? nla_type(target) : CCTRACE_ATTR_UNSPEC) {
	case CCTRACE_ATTR_TARGET_ALL:
		cct_targets_add_all(targets);
		return 0;
	case CCTRACE_ATTR_TARGET_CGROUP:
		err = cct_targets_add_cgroup(targets, nla_get_u32(target));
		if (err == -EEXIST)
			return fail(info, err, "a session can trace only one cgroup");
		return err ? fail(info, err, "not a folder of the cgroup2 hierarchy") : 0;
	case CCTRACE_ATTR_TARGET_UID:
		err = cct_targets_require_user(targets, nla_get_u32(target));
		return err ? fail(info, err, "a session takes one valid user") : 0;
	case CCTRACE_ATTR_TARGET_COMM:
		err = cct_targets_allow_comm(targets, nla_data(target));
		return err ? fail(info, err, "a session takes at most 8 names") : 0;
	case CCTRACE_ATTR_TARGET_TID:
		err = cct_targets_add_thread(targets, nla_get_u32(target));
		return err ? fail(info, err, "no such thread") : 0;
	case CCTRACE_ATTR_TARGET_PID:
		err = cct_targets_add_process(targets->processes, nla_get_u32(target));
		break;
	case CCTRACE_ATTR_TARGET_EXEC:
		err = cct_targets_add_process(targets->after_exec, nla_get_u32(target));
		break;
	case CCTRACE_ATTR_TARGET_HELPER:
		err = cct_targets_add_process(targets->helpers, nla_get_u32(target));
		break;
	default:
		return fail(info, -EINVAL, "give exactly one target");
	}
	return err ? fail(info, err, "no such process") : 0;
}

/* Returns why the session cannot take the command now, or NULL. */
static const char *out_of_order(const struct cct_session *session, u8 command)
{
	switch (cct_phase(&session->core)) {
	case CCT_OPENED:
		return command == CCTRACE_CMD_CONFIGURE ? NULL : "the session is not configured";
	case CCT_BROKEN:
		return "configuring the session failed; open a new one";
	default:
		if (command == CCTRACE_CMD_CONFIGURE)
			return "the session is already configured";
	}
	if (cct_phase(&session->core) == CCT_STOPPED)
		return "the session has stopped";
	if (command == CCTRACE_CMD_CHECKPOINT || command == CCTRACE_CMD_FORGET)
		return cct_recording(&session->core) ? NULL : "the session has not started";
	if (cct_recording(&session->core) && command != CCTRACE_CMD_SNAPSHOT &&
	    command != CCTRACE_CMD_STOP)
		return "the session has already started";
	return NULL;
}

/* A command that can be slow may have no @info. @time is the one attribute that any takes. */
struct command {
	u8 id;
	u64 time;
	struct genl_info *info;
};

static int dispatch(struct cct_session *session, const struct command *command)
{
	struct genl_info *info = command->info;

	switch (command->id) {
	case CCTRACE_CMD_CONFIGURE:
		return configure(session, info);
	case CCTRACE_CMD_ADD_EVENT:
		return add_event(session, info);
	case CCTRACE_CMD_ADD_TARGET:
		return add_target(session, info);
	case CCTRACE_CMD_ADD_SPANS:
		return add_spans(&session->spans, info);
	case CCTRACE_CMD_ADD_ALLOCATOR:
		return add_allocator(&session->spans, info);
	case CCTRACE_CMD_ADD_CALL_SITE:
		return add_call_site(&session->spans, info);
	case CCTRACE_CMD_START:
		return cct_session_start(session);
	case CCTRACE_CMD_SNAPSHOT:
		return cct_snapshot(&session->targets, &session->sampler);
	case CCTRACE_CMD_CHECKPOINT:
		return cct_session_checkpoint(session, command->time);
	case CCTRACE_CMD_FORGET:
		cct_session_forget(session);
		return 0;
	default:
		return cct_session_stop(session);
	}
}

static int run(struct cct_session *session, const struct command *command,
	       struct netlink_ext_ack *extack)
{
	int err;

	if (mutex_lock_killable(&session->lock))
		return -EINTR;
	extack->_msg = out_of_order(session, command->id);
	err = extack->_msg ? -EBADFD : dispatch(session, command);
	mutex_unlock(&session->lock);
	return err;
}

/*
 * Generic netlink holds a lock around each command. A family that registers waits
 * for it, and every other command then waits too. So the sender runs a command
 * that can be slow just afterwards, on its way back to user space.
 */
struct slow_command {
	struct callback_head work;
	struct file *file;
	struct sk_buff *request;
	struct nlmsghdr *header;
	struct command command;
};

static void run_slow(struct callback_head *work)
{
	struct slow_command *slow = container_of(work, struct slow_command, work);
	struct netlink_ext_ack extack = {};
	int err = run(cct_session_of(slow->file), &slow->command, &extack);

	if (err || slow->header->nlmsg_flags & NLM_F_ACK)
		netlink_ack(slow->request, slow->header, err, &extack);
	sock_put(NETLINK_CB(slow->request).sk);
	consume_skb(slow->request);
	/* This takes effect in later task-work, so the module outlasts us. */
	fput(slow->file);
	kfree(slow);
}

static bool is_slow(u8 command)
{
	return command == CCTRACE_CMD_START || command == CCTRACE_CMD_STOP ||
	       command == CCTRACE_CMD_SNAPSHOT || command == CCTRACE_CMD_CHECKPOINT ||
	       command == CCTRACE_CMD_FORGET;
}

static bool put_off(struct file *file, struct sk_buff *request, const struct command *command)
{
	const struct genl_info *info = command->info;
	struct slow_command *slow;

	if (!is_slow(command->id))
		return false;
	/* It must not be overtaken by the next message, nor hold up a walk of its sender's. */
	if (request->len > NLMSG_ALIGN(info->nlhdr->nlmsg_len) || READ_ONCE(current->task_works) ||
	    current->flags & (PF_KTHREAD | PF_EXITING))
		return false;
	slow = kmalloc(sizeof(*slow), GFP_KERNEL);
	if (!slow)
		return false;

	*slow = (struct slow_command) {
		.work.func = run_slow,
		.file = get_file(file),
		.request = skb_get(request),
		.header = (struct nlmsghdr *)info->nlhdr,
		.command = { command->id, command->time },
	};
	sock_hold(NETLINK_CB(request).sk);
	cct_task_work_add(current, &slow->work);
	return true;
}

/* Both the opener of the socket and the sender need the privilege. */
static int check_sender(struct sk_buff *request, struct netlink_ext_ack *extack)
{
	const char *refusal = cct_refusal();

	if (!refusal && netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	if (extack)
		extack->_msg = refusal ?: "the socket was opened without CAP_SYS_ADMIN";
	return -EPERM;
}

static int info_doit(struct sk_buff *request, struct genl_info *info)
{
	return check_sender(request, info->extack) ?: reply(info, fill_info, NULL);
}

static int session_doit(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *now = info->attrs[CCTRACE_ATTR_NOW_NS];
	const struct command command = { info->genlhdr->cmd, now ? nla_get_u64(now) : U64_MAX, info };
	struct cct_session *session;
	struct file *file;
	int err;

	err = check_sender(request, info->extack);
	if (err)
		return err;

	file = fget(u32_or(info, CCTRACE_ATTR_FD, U32_MAX));
	session = file ? cct_session_of(file) : NULL;
	if (!session)
		err = fail(info, -EBADF, "not a descriptor of " CCTRACE_DEVICE);
	else if (command.id == CCTRACE_CMD_STATUS)
		err = reply(info, fill_status, session);
	else if (put_off(file, request, &command))
		err = -EINTR;	/* which keeps netlink from acknowledging it */
	else
		err = run(session, &command, info->extack);
	if (file)
		fput(file);
	return err;
}

struct dump {
	struct sk_buff *message;
	struct netlink_callback *callback;
};

static int dump_session(struct cct_core *core, void *arg)
{
	struct cct_session *session = container_of(core, struct cct_session, core);
	struct dump *dump = arg;
	struct netlink_callback *callback = dump->callback;
	void *header;

	header = genlmsg_put(dump->message, NETLINK_CB(callback->skb).portid,
			     callback->nlh->nlmsg_seq, &family, NLM_F_MULTI,
			     CCTRACE_CMD_STATUS);
	if (!header || fill_status(dump->message, session)) {
		genlmsg_cancel(dump->message, header);
		return -EMSGSIZE;
	}
	genlmsg_end(dump->message, header);
	callback->args[0] = core->id + 1;
	return 0;
}

static int status_start(struct netlink_callback *callback)
{
	return check_sender(callback->skb, callback->extack);
}

static int status_dumpit(struct sk_buff *message, struct netlink_callback *callback)
{
	struct dump dump = { message, callback };

	cct_for_each_core(callback->args[0], dump_session, &dump);
	return message->len;
}

static const struct genl_ops operations[] = {
	{ .cmd = CCTRACE_CMD_INFO,	 .doit = info_doit },
	{ .cmd = CCTRACE_CMD_CONFIGURE,	 .doit = session_doit },
	{ .cmd = CCTRACE_CMD_ADD_EVENT,	 .doit = session_doit },
	{ .cmd = CCTRACE_CMD_ADD_TARGET, .doit = session_doit },
	{ .cmd = CCTRACE_CMD_ADD_SPANS,	 .doit = session_doit },
	{ .cmd = CCTRACE_CMD_ADD_ALLOCATOR, .doit = session_doit },
	{ .cmd = CCTRACE_CMD_ADD_CALL_SITE, .doit = session_doit },
	{ .cmd = CCTRACE_CMD_START,	 .doit = session_doit },
	{ .cmd = CCTRACE_CMD_STOP,	 .doit = session_doit },
	{ .cmd = CCTRACE_CMD_SNAPSHOT,	 .doit = session_doit },
	{ .cmd = CCTRACE_CMD_CHECKPOINT, .doit = session_doit },
	{ .cmd = CCTRACE_CMD_FORGET,	 .doit = session_doit },
	{
		.cmd	= CCTRACE_CMD_STATUS,
		.doit	= session_doit,
		.start	= status_start,
		.dumpit	= status_dumpit,
	},
};

static struct genl_family family __ro_after_init = {
	.name		= CCTRACE_FAMILY,
	.version	= CCTRACE_ABI_VERSION,
	.module		= THIS_MODULE,
	.maxattr	= CCTRACE_NR_ATTRS - 1,
	.policy		= policy,
	.ops		= operations,
	.n_ops		= ARRAY_SIZE(operations),
	.resv_start_op	= CCTRACE_CMD_INFO,
	.netnsok	= true,
	/* A slow stop must not hold the lock of every family. */
	.parallel_ops	= true,
};

int __init cct_netlink_init(void)
{
	return genl_register_family(&family);
}

void cct_netlink_exit(void)
{
	genl_unregister_family(&family);
}
