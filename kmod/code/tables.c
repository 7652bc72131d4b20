// SPDX-License-Identifier: GPL-2.0-only
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/string.h>

#include "code/tables.h"

#define MAX_WANTED	256

/* One walk waits at most this many times as long as it does for one answer. */
#define MAX_TIMEOUTS	4

/* Stands for a piece that did not fit under the cap, so that no one waits for it. */
#define REFUSED		xa_mk_value(0)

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

/**
 * cct_piece_find() - look up the piece for a place, and want it if it is missing
 * @tables: the session's tables
 * @file: the file of @place->frame
 * @place: receives the piece, or the ending to give without it
 *
 * Context: Any.
 */
void cct_piece_find(struct cct_tables *tables, struct cct_file *file,
		    struct cct_place *place)
{
	void *entry = xa_load(&file->pieces, index_of(place->frame));

	place->piece = entry == REFUSED ? NULL : entry;
	place->missing = entry ? CCTRACE_ENDING_TABLE_MEMORY : CCTRACE_ENDING_TABLE_LATE;
	if (!entry)
		want(tables, place->frame);
}

/* Returns false if the client has said nothing by the end of @timeout. */
static bool await_answer(struct cct_tables *tables, int answers, unsigned int state,
			 long timeout)
{
	DEFINE_WAIT(wait);

	for (;;) {
		prepare_to_wait(&tables->waiters, &wait, state);
		if (!timeout || atomic_read(&tables->answers) != answers ||
		    !cct_tables_are_served(tables) || signal_pending_state(state, current))
			break;
		timeout = schedule_timeout(timeout);
	}
	finish_wait(&tables->waiters, &wait);
	return timeout || atomic_read(&tables->answers) != answers;
}

static void stall(struct cct_tables *tables)
{
	cct_count(tables->core, PAUSE_TIMEOUTS);
	WRITE_ONCE(tables->stalled, true);
	wake_up_all(&tables->waiters);
}

/**
 * cct_piece_await() - like cct_piece_find(), but wait for the piece
 * @tables: the session's tables
 * @file: the file of @place->frame
 * @place: receives the piece, or the ending to give without it
 * @budget: shared by all the waits of one walk
 *
 * SIGKILL ends the wait. But exit_group() and exec kill the other threads that
 * way, and their chains count too: a task that is already dying waits for one answer.
 *
 * Context: Process context, without locks. Not freezable: task-work can run
 * with its caller's locks held.
 */
void cct_piece_await(struct cct_tables *tables, struct cct_file *file,
		     struct cct_place *place, struct cct_wait_budget *budget)
{
	const u64 max_pause = (u64)tables->core->config.max_pause_ms * NSEC_PER_MSEC;
	u64 limit, timeout, began;
	int answers;

	if (!budget->waited_ns)
		budget->dying = fatal_signal_pending(current);
	limit = budget->dying ? max_pause : MAX_TIMEOUTS * max_pause;

	for (;;) {
		answers = atomic_read_acquire(&tables->answers);
		cct_piece_find(tables, file, place);
		if (place->missing != CCTRACE_ENDING_TABLE_LATE ||
		    !cct_tables_are_served(tables) || budget->waited_ns >= limit ||
		    (fatal_signal_pending(current) && !budget->dying))
			return;

		/* On PREEMPT_RT, the irq_work of want() waits for the next tick. */
		wake_up_poll(&tables->core->pollers, EPOLLPRI);
		began = cct_now();
		timeout = min(max_pause, limit - budget->waited_ns);
		if (!await_answer(tables, answers,
				  budget->dying ? TASK_IDLE : TASK_KILLABLE | TASK_NOLOAD,
				  nsecs_to_jiffies(timeout) + 1) && timeout == max_pause)
			stall(tables);
		budget->waited_ns += cct_now() - began + 1;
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

bool cct_tables_take_wanted(struct cct_tables *tables, struct cctrace_piece_id *id)
{
	struct cct_slots *wanted = &tables->wanted;
	unsigned int slot;
	u64 frame;

	for (slot = 0; slot < wanted->nr; slot++) {
		frame = READ_ONCE(wanted->keys[slot]) ? cct_slots_remove(wanted, slot) : 0;
		if (!frame)
			continue;
		id->file = CCTRACE_FRAME_FILE(frame);
		id->index = index_of(frame);
		/* It may have been wanted again while it was being compiled. */
		if (!xa_load(&cct_file_by_id(tables->files, id->file)->pieces, id->index))
			return true;
	}
	return false;
}

/* On success the file owns @piece. */
static int store(struct cct_tables *tables, struct cct_file *file, u32 index,
		 struct cctrace_piece *piece, size_t size)
{
	atomic64_t *bytes = &tables->bytes;
	int err;

	if (atomic64_add_return(size, bytes) > tables->core->config.table_bytes)
		err = xa_insert(&file->pieces, index, REFUSED, GFP_KERNEL) ?: -ENOSPC;
	else
		err = xa_insert(&file->pieces, index, piece, GFP_KERNEL);
	if (err) {
		atomic64_sub(size, bytes);
		return err == -EBUSY ? -EEXIST : err;
	}

	cct_count(tables->core, TABLE_PIECES);
	cct_count_add(tables->core, TABLE_BYTES, size);
	return 0;
}

int cct_tables_upload(struct cct_tables *tables, struct cctrace_piece_id id,
		      const void __user *data, u64 size)
{
	struct cct_file *file = cct_file_by_id(tables->files, id.file);
	struct cctrace_piece *piece;
	int err;

	if (!file)
		return -ENOENT;
	if (id.index > index_of(CCTRACE_FRAME_OFFSET) || size < sizeof(*piece) ||
	    size > CCTRACE_PIECE_MAX_BYTES)
		return -EINVAL;

	/* Only our own copy is validated: the client could change its. */
	piece = vmemdup_user(data, size);
	if (IS_ERR(piece))
		return PTR_ERR(piece);
	err = cct_piece_valid(piece, size) ? store(tables, file, id.index, piece, size) : -EINVAL;
	if (err)
		kvfree(piece);

	WRITE_ONCE(tables->stalled, false);
	atomic_inc_return_release(&tables->answers);
	wake_up_all(&tables->waiters);
	return err;
}

void cct_tables_setup(struct cct_tables *tables, struct cct_core *core, struct cct_files *files)
{
	tables->core = core;
	tables->files = files;
	init_waitqueue_head(&tables->waiters);
}

int cct_tables_alloc(struct cct_tables *tables)
{
	return cct_slots_init(&tables->wanted, MAX_WANTED);
}

void cct_tables_close(struct cct_tables *tables)
{
	WRITE_ONCE(tables->closed, true);
	wake_up_all(&tables->waiters);
}

void cct_tables_free(struct cct_tables *tables)
{
	unsigned long id, index;
	struct cct_file *file;
	void *entry;

	xa_for_each(&tables->files->by_id, id, file) {
		xa_for_each(&file->pieces, index, entry)
			if (entry != REFUSED)
				kvfree(entry);
		xa_destroy(&file->pieces);
		cond_resched();
	}
	cct_slots_free(&tables->wanted);
}
