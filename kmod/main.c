// SPDX-License-Identifier: GPL-2.0-only
/* cctrace: whole kernel and user call chains. Documentation/how-it-works.md has a map. */
#include <linux/module.h>

#include "compat/symbols.h"
#include "compat/task_work.h"
#include "control/control.h"
#include "core/own_work.h"
#include "sample/modules.h"
#include "session.h"

static int __init cctrace_init(void)
{
	int err;

	err = cct_symbols_init() ?: cct_port_init() ?: cct_task_work_check() ?: cct_hooks_init();
	if (err)
		return err;

	err = cct_own_work_init();
	if (err)
		return err;
	err = cct_modules_init();
	if (err)
		goto exit_own_work;
	err = cct_perf_events_init();
	if (err)
		goto exit_modules;
	err = cct_sessions_init();
	if (err)
		goto exit_perf_events;
	err = cct_netlink_init();
	if (err)
		goto exit_sessions;
	err = cct_device_init();
	if (err)
		goto exit_netlink;
	return 0;

exit_netlink:
	cct_netlink_exit();
exit_sessions:
	cct_sessions_exit();
exit_perf_events:
	cct_perf_events_exit();
exit_modules:
	cct_modules_exit();
exit_own_work:
	cct_own_work_exit();
	return err;
}
module_init(cctrace_init);

static void __exit cctrace_exit(void)
{
	cct_device_exit();
	cct_netlink_exit();
	cct_sessions_exit();
	/* A task may still be in the last instructions of its task-work. */
	synchronize_rcu_tasks();
	cct_perf_events_exit();
	cct_modules_exit();
	cct_own_work_exit();
}
module_exit(cctrace_exit);

MODULE_DESCRIPTION("Whole kernel and user call chains");
MODULE_LICENSE("GPL");
MODULE_VERSION(CCTRACE_VERSION);
