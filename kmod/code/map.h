/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A map is one address space's executable ranges, which a handler can search
 * without a lock. Hooks log which addresses have changed, and whoever may sleep
 * reads just those again.
 *
 * munmap() has no hook. What it leaves behind does no harm: no code returns
 * there, and whatever is mapped there next is logged.
 */
#ifndef CCTRACE_CODE_MAP_H
#define CCTRACE_CODE_MAP_H

#include <linux/hash.h>
#include <linux/rculist.h>
#include <linux/spinlock.h>

#include "arch/port.h"
#include "code/files.h"
#include "code/ranges.h"

#define CCT_MAP_BUCKETS	4096
#define CCT_LOG_ENTRIES	16
#define CCT_JIT_FILES	16

/**
 * struct cct_view - what a walk needs of a map
 * @ranges: NULL until they are first read. A child shares its parent's.
 * @jit: for each terabyte with generated code, its address plus the id of its file
 */
struct cct_view {
	struct cct_ranges __rcu *ranges;
	u64 jit[CCT_JIT_FILES];
};

struct cct_interval {
	u64 start;
	u64 end;
};

/**
 * struct cct_map - the code of one address space; it lasts while that has users
 * @node: in the session's hash table
 * @mm_id: the address space
 * @mm: the same; its structure is held, but not its memory
 * @exec_limit: more executable pages than this show that mremap() has grown a range
 * @stale: the log has a change to the code of a file, so cached rules may be wrong
 * @switches_stacks: its chains can go from one stack to another
 * @stuck: the last wait for its mmap lock timed out
 * @jit_dump: the id of the last jitdump file that it has mapped, or 0
 * @view: the ranges, but for those in the log
 * @log_lock: serializes changes to @stale and the next three
 * @nr_logged: the length of @log
 * @changes: counts the hooks' changes to @log
 * @log: the addresses to read again
 * @lock: serializes changes to @view; it nests in the mmap lock
 * @rcu: for freeing it
 */
struct cct_map {
	struct hlist_node node;
	u64 mm_id;
	struct mm_struct *mm;
	unsigned long exec_limit;
	bool stale;
	bool switches_stacks;
	bool stuck;
	u32 jit_dump;
	struct cct_view view;

	raw_spinlock_t log_lock;
	unsigned int nr_logged;
	unsigned int changes;
	struct cct_interval log[CCT_LOG_ENTRIES];

	struct mutex lock;
	struct rcu_head rcu;
};

struct cct_map_bucket {
	struct hlist_head maps;
	raw_spinlock_t lock;
};

struct cct_maps {
	struct cct_core *core;
	struct cct_files *files;
	struct cct_map_bucket *buckets;
};

int cct_maps_alloc(struct cct_maps *maps, struct cct_files *files);
void cct_maps_free(struct cct_maps *maps);

/* Preemption is off, or RCU is held. The map may be stale. */
static inline struct cct_map *cct_map_by_id(const struct cct_maps *maps, u64 id)
{
	struct cct_map *map;

	hlist_for_each_entry_rcu(map, &maps->buckets[id % CCT_MAP_BUCKETS].maps, node)
		if (map->mm_id == id)
			return map;
	return NULL;
}

static inline struct cct_map *cct_map_of(const struct cct_maps *maps, const struct mm_struct *mm)
{
	return cct_map_by_id(maps, cct_mm_id(mm));
}

/* Any context. */
static inline bool cct_map_is_fresh(struct cct_map *map)
{
	unsigned long pages, limit;

	/* Pairs with the release that follows new ranges. */
	if (!map || smp_load_acquire(&map->stale))
		return false;
	limit = READ_ONCE(map->exec_limit);
	pages = READ_ONCE(map->mm->exec_vm);
	if (unlikely(pages < limit))
		WRITE_ONCE(map->exec_limit, pages);
	return pages <= limit;
}

/* The map of @mm, which the caller keeps in use; a stale one if it is new. Sleeps. */
struct cct_map *cct_map_get(struct cct_maps *maps, struct mm_struct *mm);
/* @mm has no users left. */
void cct_map_forget(struct cct_maps *maps, const struct mm_struct *mm);
/* Some kernels end an address space without telling, if it is empty. */
void cct_maps_sweep(struct cct_maps *maps);

/* Takes the mmap lock for reading, unless that takes too long. */
bool cct_map_lock_mm(struct cct_maps *maps, struct cct_map *map);

/* Under RCU. @copy gets a reference to @ranges, unless they have just been replaced. */
bool cct_view_copy(struct cct_view *copy, const struct cct_view *view, struct cct_ranges *ranges);
void cct_view_drop(struct cct_view *copy);

/* Any context. Fills in the kind and the frame of @place. */
void cct_view_locate(const struct cct_view *view, const struct cct_ranges *ranges, u64 address,
		     struct cct_place *place);

static inline u64 cct_view_tag(const struct cct_maps *maps, const struct cct_ranges *ranges)
{
	return ranges->tag + atomic_read_acquire(&maps->files->epoch) * GOLDEN_RATIO_64;
}

#endif /* CCTRACE_CODE_MAP_H */
