// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/python.h"
#include "runtime/runtime.h"

/* No offset can do harm: each load is checked, and each loop has a limit. */
bool cct_runtime_valid(const struct cctrace_runtime *runtime)
{
	size_t i;

	for (i = sizeof(runtime->python); i < sizeof(runtime->reserved); i++)
		if (runtime->reserved[i])
			return false;
	return runtime->kind == CCTRACE_RUNTIME_PYTHON && !runtime->python.reserved &&
	       runtime->loop_size && runtime->loop_size <= 1U << 30 &&
	       runtime->loop_start <= CCTRACE_FRAME_OFFSET - runtime->loop_size;
}

void cct_runtime_read(struct cct_runtime_walk *walk)
{
	struct cct_interpreted *out = walk->out;

	out->loop_start = (__u64)walk->runtime->file << CCTRACE_FRAME_FILE_SHIFT |
			  walk->runtime->loop_start;
	out->loop_size = walk->runtime->loop_size;
	out->ending = CCTRACE_ENDING_COMPLETE;
	out->nr_words = 0;
	walk->direct = !walk->memory->data && walk->memory->size == CCT_USER_END;
	cct_python_read(walk);
	if (cct_has_failed(walk))
		out->nr_words = 0;
}

bool cct_runtime_suspected(const char *name)
{
	return !strncmp(name, "python", 6) || !strncmp(name, "libpython", 9);
}
