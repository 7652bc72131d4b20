/* SPDX-License-Identifier: GPL-2.0-only */
/* CPython's frames. struct cctrace_python says where its fields are. */
#ifndef CCTRACE_RUNTIME_PYTHON_H
#define CCTRACE_RUNTIME_PYTHON_H

#include "runtime/reader.h"

void cct_python_read(struct cct_runtime_walk *walk);

#endif /* CCTRACE_RUNTIME_PYTHON_H */
