/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A map is a snapshot of one address space's executable ranges, which a handler
 * can search without a lock. It is a cache: hooks mark it dirty, and whoever may
 * sleep replaces it.
 */
#ifndef CCTRACE_CODE_MAP_H
#define CCTRACE_CODE_MAP_H

#include <linux/rculist.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>

#include "arch/port.h"
#include "code/files.h"
#include "unwind/walk.h"

#define CCT_MAP_BUCKETS	4096

/* @frame is that of @start. Without a @file, this is a page of uprobes. */
struct cct_range {
	u64 start;
	u64 end;
	u64 frame;
	struct cct_file *file;
};

/**
 * struct cct_map - the code of one address space
 * @node: in the session's hash table
 * @mm_id: the address space; the map holds no reference to it
 * @exec_vm: its count of executable pages, which shows an munmap() without a hook
 * @dirty: its code has changed since the snapshot
 * @tag: for the rule cache; another map has the same only with the same ranges
 * @users: one for the hash table, and one for each walk that sleeps
 * @rcu: for freeing it
 * @nr_ranges: the length of @ranges
 * @ranges: in rising order
 */
struct cct_map {
	struct hlist_node node;
	u64 mm_id;
	unsigned long exec_vm;
	bool dirty;
	u64 tag;
	refcount_t users;
	struct rcu_head rcu;
	unsigned int nr_ranges;
	struct cct_range ranges[];
};

struct cct_maps {
	struct cct_files *files;
	struct hlist_head *buckets;
	/* Serializes changes to the buckets, and guards @last_tag. */
	raw_spinlock_t lock;
	u64 last_tag;
};

int cct_maps_alloc(struct cct_maps *maps, struct cct_files *files);
void cct_maps_free(struct cct_maps *maps);

/* The map of @mm, perhaps stale, or NULL. Preemption is off, or RCU is held. */
static inline struct cct_map *cct_map_of(const struct cct_maps *maps,
					 const struct mm_struct *mm)
{
	u64 id = cct_mm_id(mm);
	struct cct_map *map;

	hlist_for_each_entry_rcu(map, &maps->buckets[id % CCT_MAP_BUCKETS], node)
		if (map->mm_id == id)
			return map;
	return NULL;
}

static inline bool cct_map_is_fresh(const struct cct_map *map, const struct mm_struct *mm)
{
	return map && !READ_ONCE(map->dirty) && map->exec_vm == READ_ONCE(mm->exec_vm);
}

static inline bool cct_map_tryget(struct cct_map *map)
{
	return refcount_inc_not_zero(&map->users);
}

struct cct_map *cct_map_get(struct cct_maps *maps, struct task_struct *task, struct mm_struct *mm);
void cct_map_put(struct cct_map *map);

bool cct_map_note_change(struct cct_maps *maps, const struct vm_area_struct *vma);
bool cct_map_note_miss(struct cct_maps *maps, struct mm_struct *mm, u64 address);
void cct_map_forget(struct cct_maps *maps, const struct mm_struct *mm);

struct cct_file *cct_map_locate(const struct cct_map *map, u64 address,
				struct cct_place *place);

/* Takes the mmap lock for reading, unless that takes too long. */
bool cct_lock_mm(struct mm_struct *mm);

#endif /* CCTRACE_CODE_MAP_H */
