// SPDX-License-Identifier: GPL-2.0-only
#include <linux/elf.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "code/map.h"

/* The first range that ends above @address, or NULL. */
static const struct cct_range *range_from(const struct cct_map *map, u64 address)
{
	unsigned int low = 0, high = map->nr_ranges;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (map->ranges[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < map->nr_ranges ? &map->ranges[low] : NULL;
}

/**
 * cct_map_locate() - find what is mapped at an address
 * @map: the map
 * @address: the address
 * @place: receives its kind and its frame
 *
 * Context: Any.
 * Return: the file, if its unwind table is what describes the address.
 */
struct cct_file *cct_map_locate(const struct cct_map *map, u64 address,
				struct cct_place *place)
{
	const struct cct_range *range = range_from(map, address);

	if (!range || address < range->start) {
		place->kind = CCT_CODE_UNMAPPED;
		return NULL;
	}
	if (!range->file) {
		place->kind = CCT_CODE_PROBE;
		return NULL;
	}

	place->frame = range->frame + (address - range->start);
	if (range->file->kind == CCTRACE_FILE_JIT) {
		place->kind = CCT_CODE_JIT;
		return NULL;
	}
	place->kind = CCT_CODE_TABLE;
	return range->file;
}

/*
 * A task may wait for its own lock, as it would in a page fault. A client must
 * not hang on another process's, and a dying task cannot wait killably.
 */
bool cct_lock_mm(struct mm_struct *mm)
{
	/* Or each of a stuck process's threads would cost the whole wait. */
	static u64 last_stuck;
	bool stuck = READ_ONCE(last_stuck) == cct_mm_id(mm);
	unsigned long deadline = jiffies + HZ;

	if (mm == current->mm && !mmap_read_lock_killable(mm))
		return true;

	while (!mmap_read_trylock(mm)) {
		if (stuck || time_after(jiffies, deadline)) {
			WRITE_ONCE(last_stuck, cct_mm_id(mm));
			return false;
		}
		schedule_timeout_idle(1);
	}
	if (stuck)
		WRITE_ONCE(last_stuck, 0);
	return true;
}

static bool is_special(struct vm_area_struct *vma, const char *name)
{
	return !vma->vm_file && vma->vm_ops && vma->vm_ops->name &&
	       !strcmp(vma->vm_ops->name(vma) ?: "", name);
}

/* Tells a JIT's memfd from a program in one, without any I/O. */
static bool is_plain_memory(struct file *file)
{
	struct page *page;
	bool plain;

	if (file_inode(file)->i_sb->s_magic != TMPFS_MAGIC)
		return false;
	page = find_get_page(file->f_mapping, 0);
	if (!page)
		return false;
	plain = PageUptodate(page) && memcmp(page_address(page), ELFMAG, SELFMAG);
	put_page(page);
	return plain;
}

/* Loaders map privately; a JIT shares, to write through a second mapping, or wants huge pages. */
static bool is_program_text(struct vm_area_struct *vma)
{
	struct file *file = vma->vm_file;

	return file && S_ISREG(file_inode(file)->i_mode) &&
	       !(vma->vm_flags & (VM_MAYSHARE | VM_HUGETLB)) &&
	       vma->vm_pgoff + vma_pages(vma) < CCTRACE_FRAME_OFFSET >> PAGE_SHIFT &&
	       !is_plain_memory(file);
}

static int describe_range(struct cct_maps *maps, struct task_struct *task,
			  struct vm_area_struct *vma, struct cct_range *range)
{
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	struct cct_file *file;

	*range = (struct cct_range) { .start = vma->vm_start, .end = vma->vm_end };
	if (is_special(vma, "[uprobes]") || is_special(vma, "[uprobes-trampoline]"))
		return 0;

	if (is_special(vma, "[vdso]")) {
		file = cct_file_by_id(maps->files, CCTRACE_VDSO_ID);
		offset = 0;
	} else if (is_program_text(vma)) {
		file = cct_file_for_mapping(maps->files, vma->vm_file);
	} else {
		file = cct_file_for_jit(maps->files, task, vma->vm_mm, vma->vm_start);
		offset = vma->vm_start & CCTRACE_FRAME_OFFSET;
		/* What would overflow a frame's offset counts as unmapped. */
		range->end = min(range->end, range->start | CCTRACE_FRAME_OFFSET);
	}
	if (IS_ERR(file))
		return PTR_ERR(file);

	range->file = file;
	range->frame = (u64)file->id << CCTRACE_FRAME_FILE_SHIFT | offset;
	return 0;
}

static struct cct_map *build(struct cct_maps *maps, struct task_struct *task,
			     struct mm_struct *mm)
{
	struct vm_area_struct *vma;
	VMA_ITERATOR(counting, mm, 0);
	VMA_ITERATOR(filling, mm, 0);
	unsigned int room = 0;
	struct cct_map *map;
	int err;

	mmap_assert_locked(mm);
	for_each_vma(counting, vma)
		room += !!(vma->vm_flags & VM_EXEC);

	map = kvzalloc(struct_size(map, ranges, room), GFP_KERNEL);
	if (!map)
		return ERR_PTR(-ENOMEM);
	map->mm_id = cct_mm_id(mm);
	map->exec_vm = mm->exec_vm;
	refcount_set(&map->users, 1);

	for_each_vma(filling, vma) {
		if (!(vma->vm_flags & VM_EXEC) || map->nr_ranges == room)
			continue;
		err = describe_range(maps, task, vma, &map->ranges[map->nr_ranges++]);
		if (err) {
			kvfree(map);
			return ERR_PTR(err);
		}
	}
	return map;
}

/* Hooks run under the mmap lock too, so no change can fall between build() and this. */
static void publish(struct cct_maps *maps, struct cct_map *map, struct mm_struct *mm)
{
	struct cct_map *old;

	mmap_assert_locked(mm);
	refcount_inc(&map->users);

	rcu_read_lock();
	old = cct_map_of(maps, mm);
	if (old && old->nr_ranges == map->nr_ranges &&
	    !memcmp(old->ranges, map->ranges, flex_array_size(map, ranges, map->nr_ranges)))
		map->tag = old->tag;

	raw_spin_lock(&maps->lock);
	map->tag = map->tag ?: ++maps->last_tag;
	old = cct_map_of(maps, mm);
	if (old)
		hlist_replace_rcu(&old->node, &map->node);
	else
		hlist_add_head_rcu(&map->node, &maps->buckets[map->mm_id % CCT_MAP_BUCKETS]);
	raw_spin_unlock(&maps->lock);
	rcu_read_unlock();

	cct_map_put(old);
}

/**
 * cct_map_get() - get a fresh map, building one if need be
 * @maps: the session's maps
 * @task: a task that uses @mm
 * @mm: an address space that the caller keeps in use
 *
 * Context: Process context, with current->fs. Sleeps.
 * Return: a reference; or -ENOMEM, -EAGAIN if the mmap lock was not to be had,
 * or -EBUSY if the session has no room for another file.
 */
struct cct_map *cct_map_get(struct cct_maps *maps, struct task_struct *task, struct mm_struct *mm)
{
	struct cct_map *map;
	bool fresh;

	rcu_read_lock();
	map = cct_map_of(maps, mm);
	fresh = cct_map_is_fresh(map, mm) && cct_map_tryget(map);
	rcu_read_unlock();
	if (fresh)
		return map;

	if (!cct_lock_mm(mm))
		return ERR_PTR(-EAGAIN);
	map = build(maps, task, mm);
	if (!IS_ERR(map))
		publish(maps, map, mm);
	mmap_read_unlock(mm);
	return map;
}

void cct_map_put(struct cct_map *map)
{
	if (!IS_ERR_OR_NULL(map) && refcount_dec_and_test(&map->users))
		kvfree_rcu(map, rcu);
}

/**
 * cct_map_note_change() - a range was mapped, moved or given a new protection
 * @maps: the session's maps
 * @vma: the range, whose mmap lock is held
 *
 * Context: Any.
 * Return: whether the change concerns code, and no one has yet been told.
 */
bool cct_map_note_change(struct cct_maps *maps, const struct vm_area_struct *vma)
{
	bool news = vma->vm_flags & VM_EXEC;
	const struct cct_range *range;
	struct cct_map *map;

	rcu_read_lock();
	map = cct_map_of(maps, vma->vm_mm);
	if (map) {
		range = range_from(map, vma->vm_start);
		news |= range && range->start < vma->vm_end;
		news &= !READ_ONCE(map->dirty);
		if (news)
			WRITE_ONCE(map->dirty, true);
	}
	rcu_read_unlock();
	return news;
}

/*
 * A walk met an address that the map lacks. Returns whether it is code after
 * all: mremap() can grow a writable range in place without a trace.
 */
bool cct_map_note_miss(struct cct_maps *maps, struct mm_struct *mm, u64 address)
{
	struct vm_area_struct *vma;
	bool is_code;

	if (!cct_lock_mm(mm))
		return false;
	vma = vma_lookup(mm, address);
	is_code = vma && vma->vm_flags & VM_EXEC;
	if (is_code)
		cct_map_note_change(maps, vma);
	mmap_read_unlock(mm);
	return is_code;
}

/* @mm has no users left, so no one is building a map of it. */
void cct_map_forget(struct cct_maps *maps, const struct mm_struct *mm)
{
	struct cct_map *map;

	rcu_read_lock();
	map = cct_map_of(maps, mm);
	rcu_read_unlock();
	if (!map)
		return;

	raw_spin_lock(&maps->lock);
	hlist_del_rcu(&map->node);
	raw_spin_unlock(&maps->lock);
	cct_map_put(map);
}

int cct_maps_alloc(struct cct_maps *maps, struct cct_files *files)
{
	maps->files = files;
	raw_spin_lock_init(&maps->lock);
	maps->buckets = kvcalloc(CCT_MAP_BUCKETS, sizeof(*maps->buckets), GFP_KERNEL);
	return maps->buckets ? 0 : -ENOMEM;
}

void cct_maps_free(struct cct_maps *maps)
{
	struct hlist_node *next;
	struct cct_map *map;
	unsigned int i;

	for (i = 0; maps->buckets && i < CCT_MAP_BUCKETS; i++)
		hlist_for_each_entry_safe(map, next, &maps->buckets[i], node)
			kvfree(map);
	kvfree(maps->buckets);
}
