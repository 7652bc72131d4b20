// SPDX-License-Identifier: GPL-2.0-only
/* Stripped, this has a symbol for exported() and none for the function right after it. */
#include "scene.h"

static void hidden(void);

FRAME void (*exported(void))(void)
{
	return hidden;
}

static FRAME void hidden(void)
{
	mark();
}
