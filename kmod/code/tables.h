/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Unwind tables are paged in on demand. A walk that misses a piece says that it
 * is wanted; the client compiles it and uploads it. A piece stays until the
 * session is closed, and no other session sees it.
 */
#ifndef CCTRACE_CODE_TABLES_H
#define CCTRACE_CODE_TABLES_H

#include "code/files.h"
#include "core/core.h"
#include "core/slots.h"
#include "unwind/walk.h"

/**
 * struct cct_tables - a session's unwind tables
 * @core: the session
 * @files: hold the pieces
 * @wanted: the frames at which the missing pieces start
 * @waiters: walks that wait for a piece
 * @answers: how many uploads there have been
 * @bytes: the memory that pieces take
 * @stalled: the client let a wait time out, and has not been heard since
 * @closed: there is no client any more
 */
struct cct_tables {
	struct cct_core *core;
	struct cct_files *files;
	struct cct_slots wanted;
	wait_queue_head_t waiters;
	atomic_t answers;
	atomic64_t bytes;
	bool stalled;
	bool closed;
};

/* How long one walk has waited. Start it as all zeroes. */
struct cct_wait_budget {
	u64 waited_ns;
	bool dying;
};

void cct_tables_setup(struct cct_tables *tables, struct cct_core *core, struct cct_files *files);
int cct_tables_alloc(struct cct_tables *tables);
void cct_tables_close(struct cct_tables *tables);
void cct_tables_free(struct cct_tables *tables);

/* Whether the client can be expected to answer. */
static inline bool cct_tables_are_served(const struct cct_tables *tables)
{
	return !READ_ONCE(tables->stalled) && !READ_ONCE(tables->closed);
}

void cct_piece_find(struct cct_tables *tables, struct cct_file *file,
		    struct cct_place *place);
void cct_piece_await(struct cct_tables *tables, struct cct_file *file,
		     struct cct_place *place, struct cct_wait_budget *budget);

/* The client's side. */
bool cct_tables_any_wanted(const struct cct_tables *tables);
bool cct_tables_take_wanted(struct cct_tables *tables, struct cctrace_piece_id *id);
int cct_tables_upload(struct cct_tables *tables, struct cctrace_piece_id id,
		      const void __user *data, u64 size);

#endif /* CCTRACE_CODE_TABLES_H */
