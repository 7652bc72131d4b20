// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/workqueue.h>

#include "code/map.h"

#define LOCK_TIMEOUT	HZ

void cct_view_locate(const struct cct_view *view, const struct cct_ranges *ranges, u64 address,
		     struct cct_place *place)
{
	const struct cct_range *range = cct_ranges_find(ranges, address);
	unsigned int i;
	u64 jit;

	place->kind = range ? range->kind : CCT_CODE_UNMAPPED;
	if (place->kind == CCT_CODE_TABLE)
		place->frame = range->frame + (address - range->start);
	if (place->kind != CCT_CODE_JIT)
		return;

	for (i = 0; i < CCT_JIT_FILES && (jit = READ_ONCE(view->jit[i])); i++) {
		if (!((jit ^ address) & ~CCTRACE_FRAME_OFFSET)) {
			place->frame = jit << CCTRACE_FRAME_FILE_SHIFT |
				       (address & CCTRACE_FRAME_OFFSET);
			return;
		}
	}
	place->kind = CCT_CODE_UNMAPPED;
}

bool cct_view_copy(struct cct_view *copy, const struct cct_view *view, struct cct_ranges *ranges)
{
	if (!refcount_inc_not_zero(&ranges->users))
		return false;
	RCU_INIT_POINTER(copy->ranges, ranges);
	memcpy(copy->jit, view->jit, sizeof(copy->jit));
	return true;
}

void cct_view_drop(struct cct_view *copy)
{
	cct_ranges_put(rcu_replace_pointer(copy->ranges, NULL, true));
}

struct lock_alarm {
	struct delayed_work work;
	struct task_struct *task;
};

static void interrupt_wait(struct work_struct *work)
{
	struct task_struct *task = container_of(work, struct lock_alarm, work.work)->task;

	set_tsk_thread_flag(task, TIF_NOTIFY_SIGNAL);
	wake_up_process(task);
}

/*
 * An rwsem has no timed wait, and its trylock fails for as long as anyone queues.
 * So join the queue, and have that interrupted. With a true signal pending, poll.
 */
static bool lock_with_timeout(struct mm_struct *mm)
{
	unsigned long deadline = jiffies + LOCK_TIMEOUT;
	struct lock_alarm alarm = { .task = current };
	int err;

	INIT_DELAYED_WORK_ONSTACK(&alarm.work, interrupt_wait);
	schedule_delayed_work(&alarm.work, LOCK_TIMEOUT);
	while ((err = down_read_interruptible(&mm->mmap_lock)) && time_before(jiffies, deadline))
		schedule_timeout_idle(1);

	if (!cancel_delayed_work_sync(&alarm.work)) {
		clear_thread_flag(TIF_NOTIFY_SIGNAL);
		/* Someone else may have set it too, for task-work. */
		set_thread_flag(TIF_NOTIFY_RESUME);
	}
	destroy_delayed_work_on_stack(&alarm.work);
	return !err;
}

/*
 * A task may wait for its own lock, as it would in a page fault. A client must
 * not hang on another process's, nor wait again for each of its threads.
 */
bool cct_map_lock_mm(struct cct_maps *maps, struct cct_map *map)
{
	struct mm_struct *mm = map->mm;
	bool locked = mmap_read_trylock(mm) || (mm == current->mm && !mmap_read_lock_killable(mm));

	if (!locked && !READ_ONCE(map->stuck) && !cct_is_hurried(maps->core))
		locked = lock_with_timeout(mm);
	if (READ_ONCE(map->stuck) == locked)
		WRITE_ONCE(map->stuck, !locked);
	return locked;
}

/* Once it is out of its bucket. This never sleeps. */
static void free_map(struct cct_maps *maps, struct cct_map *map)
{
	struct cct_file *file;
	unsigned int i;

	rcu_read_lock();
	for (i = 0; i < CCT_JIT_FILES && map->view.jit[i]; i++) {
		file = cct_file_by_id(maps->files, map->view.jit[i] & CCTRACE_FRAME_OFFSET);
		if (file)
			WRITE_ONCE(file->orphan, true);
	}
	rcu_read_unlock();
	cct_view_drop(&map->view);
	mmdrop(map->mm);
	cct_quota_return(&maps->core->held[CCTRACE_HELD_MAPS], sizeof(*map));
	kvfree_rcu(map, rcu);
}

struct cct_map *cct_map_get(struct cct_maps *maps, struct mm_struct *mm)
{
	struct cct_map_bucket *bucket = &maps->buckets[cct_mm_id(mm) % CCT_MAP_BUCKETS];
	struct cct_map *map, *new;

	rcu_read_lock();
	map = cct_map_of(maps, mm);
	rcu_read_unlock();
	if (map)
		return map;

	new = cct_quota_alloc(&maps->core->held[CCTRACE_HELD_MAPS], sizeof(*new));
	if (IS_ERR(new))
		return new;
	mmgrab(mm);
	new->mm = mm;
	new->mm_id = cct_mm_id(mm);
	new->stale = true;
	raw_spin_lock_init(&new->log_lock);
	mutex_init(&new->lock);

	rcu_read_lock();
	raw_spin_lock(&bucket->lock);
	map = cct_map_of(maps, mm);
	if (!map)
		hlist_add_head_rcu(&new->node, &bucket->maps);
	raw_spin_unlock(&bucket->lock);
	rcu_read_unlock();
	if (map)
		free_map(maps, new);
	return map ?: new;
}

/* Takes a map whose address space has no users out of @bucket: that of @mm, or any. */
static struct cct_map *take_unused(struct cct_map_bucket *bucket, const struct mm_struct *mm)
{
	struct cct_map *map;

	if (hlist_empty(&bucket->maps))
		return NULL;
	raw_spin_lock(&bucket->lock);
	hlist_for_each_entry(map, &bucket->maps, node) {
		if (mm ? map->mm == mm : !atomic_read(&map->mm->mm_users)) {
			hlist_del_rcu(&map->node);
			break;
		}
	}
	raw_spin_unlock(&bucket->lock);
	return map;
}

/* The caller's own reference keeps mmdrop() from freeing anything here. */
void cct_map_forget(struct cct_maps *maps, const struct mm_struct *mm)
{
	struct cct_map *map = take_unused(&maps->buckets[cct_mm_id(mm) % CCT_MAP_BUCKETS], mm);

	if (map)
		free_map(maps, map);
}

void cct_maps_sweep(struct cct_maps *maps)
{
	struct cct_map *map;
	unsigned int i;

	for (i = 0; i < CCT_MAP_BUCKETS; i++)
		while ((map = take_unused(&maps->buckets[i], NULL)))
			free_map(maps, map);
}

int cct_maps_alloc(struct cct_maps *maps, struct cct_files *files)
{
	unsigned int i;

	maps->core = files->core;
	maps->files = files;
	maps->buckets = kvcalloc(CCT_MAP_BUCKETS, sizeof(*maps->buckets), GFP_KERNEL);
	for (i = 0; maps->buckets && i < CCT_MAP_BUCKETS; i++)
		raw_spin_lock_init(&maps->buckets[i].lock);
	return maps->buckets ? 0 : -ENOMEM;
}

void cct_maps_free(struct cct_maps *maps)
{
	struct hlist_node *next;
	struct cct_map *map;
	unsigned int i;

	for (i = 0; maps->buckets && i < CCT_MAP_BUCKETS; i++) {
		hlist_for_each_entry_safe(map, next, &maps->buckets[i].maps, node)
			free_map(maps, map);
		cond_resched();
	}
	kvfree(maps->buckets);
}
