/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user walker takes from its surroundings: the kernel, or a host. */
#ifndef CCTRACE_USER_PORT_H
#define CCTRACE_USER_PORT_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#endif

#endif /* CCTRACE_USER_PORT_H */
