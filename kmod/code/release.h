/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lets go of files that no process maps any more: first of the file and its mount,
 * once the client has named its frames, and later of its id and its pieces.
 */
#ifndef CCTRACE_CODE_RELEASE_H
#define CCTRACE_CODE_RELEASE_H

#include "code/files.h"
#include "ring/ring.h"

/* @dead files have no id any more, and wait for their last users. For one thread. */
struct cct_sweeper {
	struct cct_files *files;
	struct cct_ring __percpu *rings;
	struct hlist_head dead;
};

/*
 * Moves each file on, and returns how many there are. With @copies, walks of
 * processes that have ended may still need theirs. It can block on a file system.
 */
unsigned int cct_files_sweep(struct cct_sweeper *sweeper, bool copies);

/* The client's answer to an offer. */
void cct_file_release(struct cct_files *files, struct cct_file *file, u32 serial);

/* For a closed session. The first can block, and the second follows all other use. */
void cct_files_unpin(struct cct_files *files);
void cct_files_free(struct cct_sweeper *sweeper);

#endif /* CCTRACE_CODE_RELEASE_H */
