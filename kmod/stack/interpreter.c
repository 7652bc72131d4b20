// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/runtime.h"
#include "stack/interpreter.h"
#include "stack/pages.h"

/* What one reading may visit, and may send of code that is new. */
#define HANDLER_STEPS		2048
#define HANDLER_BYTES		sizeof(struct cct_code_buffer)
#define SLEEPABLE_STEPS		(1 << 17)
#define SLEEPABLE_BYTES		SZ_1M

#define KNOWN_CODE_SETS		4096

const struct cct_interpreted cct_nothing_interpreted = { .ending = CCTRACE_ENDING_INTERPRETER };

/* @key stands for a sighting of the code, or for its first frame. */
struct known_code {
	u64 key;
	u64 frame;
};

/* @known is code that this CPU's ring has a record of; in each set, the newer comes first. */
struct scratch {
	struct known_code known[KNOWN_CODE_SETS][2];
	struct cct_code_buffer buffer;
	struct cct_interpreted frames;
	u64 words[CCT_HANDLER_WORDS];
};

struct reading {
	struct cct_runtime_walk walk;
	struct cct_walker *walker;
};

static struct scratch *scratch_of(struct cct_runtime_walk *walk)
{
	cct_assert_guarded();
	return __this_cpu_read(*container_of(walk, struct reading, walk)->walker->interpreting);
}

/* It is part of each key, since a client that may have forgotten some code must be told again. */
static u64 epoch_of(struct cct_runtime_walk *walk)
{
	return READ_ONCE(container_of(walk, struct reading, walk)->walker->core->epoch);
}

static u64 recall(const struct scratch *scratch, u64 key)
{
	const struct known_code *set = scratch->known[key % KNOWN_CODE_SETS];

	if (set[0].key == key)
		return set[0].frame;
	return set[1].key == key ? set[1].frame : 0;
}

static void remember(struct scratch *scratch, u64 key, u64 frame)
{
	struct known_code *set = scratch->known[key % KNOWN_CODE_SETS];

	set[1] = set[0];
	set[0] = (struct known_code) { key, frame };
}

static u64 find(struct cct_runtime_walk *walk, u64 sighting)
{
	const struct scratch *scratch = scratch_of(walk);

	return scratch ? recall(scratch, sighting + epoch_of(walk)) : 0;
}

static bool announce(struct cct_runtime_walk *walk, u64 sighting, u32 size)
{
	struct cct_walker *walker = container_of(walk, struct reading, walk)->walker;
	const u64 epoch = epoch_of(walk), frame = walk->buffer->head.frame;
	struct cct_code_buffer *buffer = walk->buffer;
	struct scratch *scratch = scratch_of(walk);

	if (!scratch)
		goto dropped;
	/* Another process may have had the same code. */
	if (recall(scratch, frame + epoch) != frame) {
		if (!cct_ring_write(walker->rings, &buffer->head.record, sizeof(buffer->head),
				    buffer->body, size, NULL, 0))
			goto dropped;
		remember(scratch, frame + epoch, frame);
	}
	remember(scratch, sighting + epoch, frame);
	return true;
dropped:
	cct_count(walker->core, DROPPED_RECORDS);
	return false;
}

static u64 enter_and_find(struct cct_runtime_walk *walk, u64 sighting)
{
	unsigned long flags;
	u64 frame;

	if (WARN_ON_ONCE(!cct_guard_enter(&flags)))
		return 0;
	frame = find(walk, sighting);
	cct_guard_leave(flags);
	return frame;
}

static bool enter_and_announce(struct cct_runtime_walk *walk, u64 sighting, u32 size)
{
	unsigned long flags;
	bool sent;

	if (WARN_ON_ONCE(!cct_guard_enter(&flags)))
		return false;
	sent = announce(walk, sighting, size);
	cct_guard_leave(flags);
	return sent;
}

static void run(struct reading *reading, const struct cct_file *file, const struct mm_struct *mm,
		const struct task_struct *task, u64 frame, u64 address)
{
	struct cct_runtime_walk *walk = &reading->walk;

	walk->runtime = cct_runtime_of(file);
	walk->base = address - (frame & CCTRACE_FRAME_OFFSET);
	walk->thread = cct_thread_pointer(task);
	/* Another address space may have had this id. */
	walk->space = cct_digest_word(cct_mm_id(mm), (u64)task->tgid << 32 ^ task->self_exec_id);
	walk->may_cut = walk->room > reading->walker->core->config.max_stack;
	cct_runtime_read(walk);
}

const struct cct_interpreted *cct_interpret_nofault(struct cct_walker *walker,
						    struct cct_stack *memory, u64 frame, u64 address)
{
	struct cct_file *file = cct_file_by_id(walker->maps->files, CCTRACE_FRAME_FILE(frame));
	struct scratch *scratch = __this_cpu_read(*walker->interpreting);
	struct reading reading;

	if (!scratch || !file || !cct_runtime_of(file))
		return &cct_nothing_interpreted;
	scratch->frames.words = scratch->words;
	reading = (struct reading) { {
		.memory = memory,
		.find = find,
		.announce = announce,
		.buffer = &scratch->buffer,
		.steps = HANDLER_STEPS,
		.bytes = HANDLER_BYTES,
		.room = CCT_HANDLER_WORDS,
		.out = &scratch->frames,
	}, walker };
	run(&reading, file, current->mm, current, frame, address);
	return &scratch->frames;
}

void cct_interpret_sleepable(struct cct_walker *walker, struct cct_map *map, struct task_struct *task,
			     u64 frame, u64 address, struct cct_interpreted *out)
{
	struct cct_file *file = cct_file_get(walker->maps->files, CCTRACE_FRAME_FILE(frame));
	const gfp_t gfp = GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN;
	struct cct_paged_stack memory;
	struct reading reading = { {
		.memory = &memory.window,
		.find = enter_and_find,
		.announce = enter_and_announce,
		.buffer = kvmalloc(sizeof(struct cct_code_buffer), gfp),
		.steps = SLEEPABLE_STEPS,
		.bytes = SLEEPABLE_BYTES,
		.room = walker->core->config.max_stack + 1,
		.out = out,
	}, walker };

	*out = cct_nothing_interpreted;
	out->words = kvmalloc_array(reading.walk.room, sizeof(u64), gfp);
	if (!out->words || !reading.walk.buffer) {
		out->ending = CCTRACE_ENDING_NO_MEMORY;
	} else if (file && cct_runtime_of(file)) {
		cct_paged_stack_open(&memory, walker->maps, map);
		memory.own_file = file->lasting ? file->key.inode : NULL;
		run(&reading, file, map->mm, task, frame, address);
		cct_paged_stack_close(&memory);
		/* Here the other endings promise no better try. */
		if (out->ending != CCTRACE_ENDING_COMPLETE)
			out->ending = CCTRACE_ENDING_INTERPRETER;
	}
	kvfree(reading.walk.buffer);
	cct_file_put(file);
}

/* The client describes an interpreter before it gives any of its pieces. */
static bool awaits_verdict(struct cct_walker *walker, struct cct_file *file, u64 frame)
{
	struct cct_place place = { .frame = frame };

	if (!file->suspected || !xa_empty(&file->pieces))
		return false;
	cct_piece_find(walker->tables, file, &place);
	return !place.piece && place.missing == CCTRACE_ENDING_TABLE_LATE;
}

int cct_find_interpreter(struct cct_walker *walker, struct cct_map *map, u64 *frame, u64 *address)
{
	struct cct_files *files = walker->maps->files;
	const struct cct_ranges *ranges;
	const struct cct_range *range;
	struct cct_file *file;
	int err = -ENOENT;
	u64 from = 0;

	if (!READ_ONCE(files->any_suspected))
		return err;
	rcu_read_lock();
	ranges = rcu_dereference(map->view.ranges);
	while (err && (range = cct_ranges_next(ranges, &from))) {
		file = range->kind == CCT_CODE_TABLE ?
		       cct_file_by_id(files, CCTRACE_FRAME_FILE(range->frame)) : NULL;
		if (file && awaits_verdict(walker, file, range->frame))
			err = -EAGAIN;
		if (file && cct_runtime_of(file)) {
			*frame = range->frame;
			*address = range->start;
			err = 0;
		}
	}
	rcu_read_unlock();
	return err;
}

/* A session that meets no interpreter needs none of this memory. */
static int alloc_scratch(struct cct_walker *walker)
{
	void * __percpu *buffers;

	if (READ_ONCE(walker->interpreting))
		return 0;
	buffers = cct_cpu_buffers_alloc(sizeof(struct scratch));
	if (!buffers)
		return -ENOMEM;
	if (cmpxchg(&walker->interpreting, NULL, buffers))
		cct_cpu_buffers_free(buffers);
	return 0;
}

int cct_add_runtime(struct cct_walker *walker, const struct cctrace_runtime __user *user)
{
	struct cctrace_runtime *runtime = memdup_user(user, sizeof(*runtime));
	struct cct_files *files = walker->maps->files;
	struct cct_file *file;
	int err;

	if (IS_ERR(runtime))
		return PTR_ERR(runtime);
	file = cct_file_get(files, runtime->file);
	if (!cct_has_flag(walker->core, CCTRACE_F_RUNTIMES) || !cct_runtime_valid(runtime))
		err = -EINVAL;
	else if (!file || file->kind != CCTRACE_FILE_REGULAR)
		err = -ENOENT;
	else
		err = alloc_scratch(walker) ?: cct_file_set_runtime(files, file, runtime);
	cct_file_put(file);
	if (err)
		kfree(runtime);
	return err;
}
