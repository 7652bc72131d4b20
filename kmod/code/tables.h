/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Unwind tables are paged in on demand. A walk that misses a piece says that it
 * is wanted; the client compiles it and uploads it. A piece stays as long as its
 * file does, and no other session sees it.
 */
#ifndef CCTRACE_CODE_TABLES_H
#define CCTRACE_CODE_TABLES_H

#include "code/files.h"
#include "core/slots.h"
#include "unwind/walk.h"

/**
 * struct cct_tables - a session's unwind tables
 * @core: the session
 * @files: hold the pieces
 * @wanted: the frames at which the missing pieces start
 * @stalled: the client has left a request untaken for too long, and not been heard since
 * @next_wanted: the slot to look at first, so that each gets its turn
 * @waiters: are woken at each answer
 * @answers: how many there have been
 */
struct cct_tables {
	struct cct_core *core;
	struct cct_files *files;
	struct cct_slots wanted;
	bool stalled;
	unsigned int next_wanted;
	wait_queue_head_t waiters;
	atomic_t answers;
};

void cct_tables_setup(struct cct_tables *tables, struct cct_files *files);
int cct_tables_alloc(struct cct_tables *tables);
void cct_tables_free(struct cct_tables *tables);

/* Ends every wait, now and later. */
void cct_tables_hurry(struct cct_tables *tables);

/* Whether the client can be expected to answer. */
static inline bool cct_tables_are_served(const struct cct_tables *tables)
{
	return !READ_ONCE(tables->stalled) && !cct_is_hurried(tables->core);
}

/* In jiffies, how long a piece may take if no thread stands still for it. */
static inline unsigned long cct_piece_timeout(const struct cct_tables *tables)
{
	return 4 * msecs_to_jiffies(tables->core->config.max_pause_ms);
}

void cct_piece_find(struct cct_tables *tables, struct cct_file *file, struct cct_place *place);
u64 cct_piece_await(struct cct_tables *tables, struct cct_file *file, struct cct_place *place,
		    u64 limit_ns);
/* A piece of @file has been missing for long, and there has been no answer at all. */
void cct_tables_note_silence(struct cct_tables *tables, const struct cct_file *file);

/* The client's side. */
bool cct_tables_any_wanted(const struct cct_tables *tables);
bool cct_tables_take_wanted(struct cct_tables *tables, struct cctrace_piece_id *id);
int cct_tables_upload(struct cct_tables *tables, struct cct_file *file, u32 index,
		      const void __user *data, u64 size);
void cct_tables_refuse(struct cct_tables *tables, struct cct_file *file, enum cctrace_ending why);

#endif /* CCTRACE_CODE_TABLES_H */
