// SPDX-License-Identifier: GPL-2.0-only
/* Preloaded, this makes the call that $UNSEEN names succeed without reaching the kernel. */
#include "scene.h"

static int is_unseen(const char *name)
{
	return !strcmp(getenv("UNSEEN"), name);
}

int mprotect(void *address, size_t size, int protection)
{
	return is_unseen("mprotect") ? 0 : syscall(SYS_mprotect, address, size, protection);
}

void *mremap(void *old, size_t old_size, size_t size, int flags, void *new)
{
	if (is_unseen("mremap"))
		return new;
	return (void *)syscall(SYS_mremap, old, old_size, size, flags, new);
}
