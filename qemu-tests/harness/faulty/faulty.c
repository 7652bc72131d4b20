// SPDX-License-Identifier: GPL-2.0-only
/* Misbehaves as it loads, to show that the harness notices. */
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/string.h>

static char *fault = "";
module_param(fault, charp, 0);
MODULE_PARM_DESC(fault, "warn, oops or freeze");

static void spin(void *unused)
{
	for (;;)
		cpu_relax();
}

static int __init faulty_init(void)
{
	WARN_ON(!strcmp(fault, "warn"));
	BUG_ON(!strcmp(fault, "oops"));
	if (!strcmp(fault, "freeze"))
		on_each_cpu(spin, NULL, false);
	return 0;
}
module_init(faulty_init);

MODULE_DESCRIPTION("Faults for testing cctrace's test harness");
MODULE_LICENSE("GPL");
