/* SPDX-License-Identifier: GPL-2.0-only */
/* Modules that differ only in their names, so that one loads where the other was. */
#include <linux/module.h>

#include "test.h"

static FRAME void VISIT(void)
{
	test_fire(1);
	barrier();
}

static int __init visitor_init(void)
{
	VISIT();
	return 0;
}
module_init(visitor_init);

static void __exit visitor_exit(void)
{
}
module_exit(visitor_exit);

MODULE_DESCRIPTION("A short-lived module, for testing cctrace");
MODULE_LICENSE("GPL");
