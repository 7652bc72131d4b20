/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading an interpreter's frames from its heap, by the client's description of it.
 * The memory is untrusted, and other threads may be changing it. Like the walker,
 * this is freestanding.
 */
#ifndef CCTRACE_RUNTIME_RUNTIME_H
#define CCTRACE_RUNTIME_RUNTIME_H

#include "runtime/reading.h"

#ifdef __cplusplus
extern "C" {
#endif

bool cct_runtime_valid(const struct cctrace_runtime *runtime);
void cct_runtime_read(struct cct_runtime_walk *walk);

/* Whether a file's name is that of an interpreter. It is only a hint. */
bool cct_runtime_suspected(const char *name);

#ifdef __cplusplus
}
#endif

#endif /* CCTRACE_RUNTIME_RUNTIME_H */
