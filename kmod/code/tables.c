// SPDX-License-Identifier: GPL-2.0-only
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/string.h>

#include "code/tables.h"

#define MAX_WANTED	128

/* After a failure, a file's pieces are not wanted for this long. */
#define RETRY_TIME	(5 * HZ)

static u32 index_of(u64 frame)
{
	return (frame & CCTRACE_FRAME_OFFSET) >> CCTRACE_PIECE_SHIFT;
}

/* If there is no room, a waiter asks again after the next answer. */
static void want(struct cct_tables *tables, u64 frame)
{
	struct cct_slots *wanted = &tables->wanted;
	unsigned long key = round_down(frame, CCTRACE_PIECE_SIZE);

	if (cct_slots_find(wanted, key) < 0 && cct_slots_add(wanted, key) >= 0)
		irq_work_queue(&tables->core->wake_server);
}

static bool knows_file_endings(const struct cct_tables *tables)
{
	return cct_has_flag(tables->core, CCTRACE_F_FILE_EVENTS);
}

static bool is_overdue(const struct cct_tables *tables, const struct cct_file *file)
{
	unsigned long asked_at = READ_ONCE(file->asked_at);

	/* A client that is leaving has waited as long as it will. */
	return asked_at && time_after_eq(jiffies, asked_at + (cct_is_hurried(tables->core) ? HZ :
							       cct_piece_timeout(tables)));
}

/**
 * cct_piece_find() - look up the piece for a place, and want it if it is missing
 * @tables: the session's tables
 * @file: the file of @place->frame
 * @place: receives the piece, or the ending to give without it
 *
 * Context: Any.
 */
void cct_piece_find(struct cct_tables *tables, struct cct_file *file, struct cct_place *place)
{
	if (unlikely(READ_ONCE(file->changed)) && knows_file_endings(tables)) {
		place->piece = NULL;
		place->missing = CCTRACE_ENDING_FILE_CHANGED;
		return;
	}
	place->piece = xa_load(&file->pieces, index_of(place->frame));
	if (place->piece)
		return;

	place->missing = READ_ONCE(file->failure);
	if (place->missing && time_before(jiffies, READ_ONCE(file->retry_at)))
		return;
	want(tables, place->frame);
	place->missing = is_overdue(tables, file) && knows_file_endings(tables) ?
			 CCTRACE_ENDING_FILE_STALLED : CCTRACE_ENDING_TABLE_LATE;
}

/* If the client has taken the request, it is the file that is slow, and others need not suffer. */
void cct_tables_note_silence(struct cct_tables *tables, const struct cct_file *file)
{
	if (READ_ONCE(file->asked_at) || READ_ONCE(tables->stalled))
		return;
	cct_count(tables->core, PAUSE_TIMEOUTS);
	WRITE_ONCE(tables->stalled, true);
	wake_up_all(&tables->waiters);
}

/**
 * cct_piece_await() - like cct_piece_find(), but wait for the piece
 * @tables: the session's tables
 * @file: the file of @place->frame
 * @place: receives the piece, or the ending to give without it
 * @limit_ns: how long to wait; SIGKILL ends the wait sooner
 *
 * Context: Process context, without locks. Not freezable: task-work can run
 * with its caller's locks held.
 * Return: how long it has waited.
 */
u64 cct_piece_await(struct cct_tables *tables, struct cct_file *file, struct cct_place *place,
		    u64 limit_ns)
{
	const u64 max_pause = (u64)tables->core->config.max_pause_ms * NSEC_PER_MSEC;
	u64 waited = 0, timeout, began;
	DEFINE_WAIT(wait);
	long left = 1;
	int answers;

	for (;;) {
		answers = atomic_read_acquire(&tables->answers);
		cct_piece_find(tables, file, place);
		if (place->piece || place->missing != CCTRACE_ENDING_TABLE_LATE ||
		    !cct_tables_are_served(tables) || waited >= limit_ns ||
		    fatal_signal_pending(current))
			return waited;

		/* On PREEMPT_RT, the irq_work of want() waits for the next tick. */
		wake_up_poll(&tables->core->pollers, EPOLLPRI);
		began = cct_now();
		timeout = min(max_pause, limit_ns - waited);
		prepare_to_wait(&tables->waiters, &wait, TASK_KILLABLE | TASK_NOLOAD);
		if (atomic_read(&tables->answers) == answers && cct_tables_are_served(tables))
			left = schedule_timeout(nsecs_to_jiffies(timeout) + 1);
		finish_wait(&tables->waiters, &wait);
		waited += cct_now() - began + 1;
		if (!left && timeout == max_pause && atomic_read(&tables->answers) == answers)
			cct_tables_note_silence(tables, file);
	}
}

bool cct_tables_any_wanted(const struct cct_tables *tables)
{
	unsigned int slot;

	for (slot = 0; slot < tables->wanted.nr; slot++)
		if (READ_ONCE(tables->wanted.keys[slot]))
			return true;
	return false;
}

/* A piece may have been wanted again while it was being compiled, or its file be gone. */
static bool ask(struct cct_tables *tables, struct cctrace_piece_id id)
{
	struct cct_file *file = cct_file_get(tables->files, id.file);
	bool missing = file && !xa_load(&file->pieces, id.index);

	if (missing && !READ_ONCE(file->asked_at))
		WRITE_ONCE(file->asked_at, jiffies ?: 1);
	cct_file_put(file);
	return missing;
}

bool cct_tables_take_wanted(struct cct_tables *tables, struct cctrace_piece_id *id)
{
	struct cct_slots *wanted = &tables->wanted;
	unsigned int first = READ_ONCE(tables->next_wanted), i, slot;
	u64 frame;

	for (i = 0; i < wanted->nr; i++) {
		slot = (first + i) % wanted->nr;
		frame = READ_ONCE(wanted->keys[slot]) ? cct_slots_remove(wanted, slot) : 0;
		*id = (struct cctrace_piece_id) { CCTRACE_FRAME_FILE(frame), index_of(frame) };
		if (frame && ask(tables, *id)) {
			WRITE_ONCE(tables->next_wanted, slot + 1);
			return true;
		}
	}
	return false;
}

static void note_answer(struct cct_tables *tables, struct cct_file *file)
{
	WRITE_ONCE(file->asked_at, 0);
	WRITE_ONCE(tables->stalled, false);
	atomic_inc_return_release(&tables->answers);
	wake_up_all(&tables->waiters);
}

void cct_tables_refuse(struct cct_tables *tables, struct cct_file *file, enum cctrace_ending why)
{
	WRITE_ONCE(file->retry_at, jiffies + RETRY_TIME);
	WRITE_ONCE(file->failure, why);
	note_answer(tables, file);
}

/* On success the file owns @piece. */
static int store(struct cct_tables *tables, struct cct_file *file, u32 index,
		 struct cctrace_piece *piece, size_t size)
{
	struct cct_quota *quota = &tables->core->held[CCTRACE_HELD_TABLES];
	/* In a sparse file, each piece takes a node of its own. */
	size_t cost = size + sizeof(struct xa_node);
	int err;

	if (knows_file_endings(tables) && cct_file_verify(tables->files, file, true) == -ESTALE)
		return -ESTALE;
	if (!cct_quota_take(quota, cost))
		return xa_load(&file->pieces, index) ? -EEXIST : -ENOSPC;
	err = xa_insert(&file->pieces, index, piece, GFP_KERNEL);
	if (err) {
		cct_quota_return(quota, cost);
		return err == -EBUSY ? -EEXIST : err;
	}

	atomic_long_add(cost, &file->piece_bytes);
	cct_count(tables->core, TABLE_PIECES);
	cct_count_add(tables->core, TABLE_BYTES, size);
	return 0;
}

int cct_tables_upload(struct cct_tables *tables, struct cct_file *file, u32 index,
		      const void __user *data, u64 size)
{
	struct cctrace_piece *piece;
	int err;

	if (index > index_of(CCTRACE_FRAME_OFFSET) || size < sizeof(*piece) ||
	    size > CCTRACE_PIECE_MAX_BYTES)
		return -EINVAL;

	/* Only our own copy is validated: the client could change its. */
	piece = vmemdup_user(data, size);
	if (IS_ERR(piece))
		return PTR_ERR(piece);
	err = cct_piece_valid(piece, size) ? store(tables, file, index, piece, size) : -EINVAL;
	if (err)
		kvfree(piece);

	if (err == -ENOSPC)
		cct_tables_refuse(tables, file, CCTRACE_ENDING_TABLE_MEMORY);
	else
		note_answer(tables, file);
	return err;
}

void cct_tables_setup(struct cct_tables *tables, struct cct_files *files)
{
	tables->core = files->core;
	tables->files = files;
	init_waitqueue_head(&tables->waiters);
}

int cct_tables_alloc(struct cct_tables *tables)
{
	struct cct_core *core = tables->core;

	core->held[CCTRACE_HELD_TABLES].limit = min_t(u64, core->config.table_bytes, LONG_MAX / 2);
	return cct_slots_init(&tables->wanted, MAX_WANTED);
}

void cct_tables_hurry(struct cct_tables *tables)
{
	WRITE_ONCE(tables->core->hurried, true);
	wake_up_all(&tables->waiters);
}

void cct_tables_free(struct cct_tables *tables)
{
	cct_slots_free(&tables->wanted);
}
