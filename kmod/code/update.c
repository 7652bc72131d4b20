// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sizes.h>

#include "code/moved.h"
#include "code/update.h"

/* Changes this close share an entry of the log, up to this length. */
#define NEARBY		SZ_64K
#define MAX_JOINED	SZ_1M

/* Longer than a fork takes from its copy of the address space to its tracepoint. */
#define FORK_TIME	(10 * HZ)

/* The kinds of code that the rule cache can hold, or that only an update finds. */
#define FIXED_KINDS	(BIT(CCT_CODE_TABLE) | BIT(CCT_CODE_PROBE))

static const struct cct_interval everything = { 0, U64_MAX };

static DEFINE_PER_CPU(u64, last_tag);

static u64 new_tag(void)
{
	u64 tag;

	preempt_disable();
	tag = __this_cpu_inc_return(last_tag) * nr_cpu_ids + smp_processor_id();
	preempt_enable();
	return tag;
}

static bool join(struct cct_interval *entry, struct cct_interval changed, bool must)
{
	struct cct_interval both = { min(entry->start, changed.start), max(entry->end, changed.end) };
	u64 apart = (entry->end - entry->start) + (changed.end - changed.start) + NEARBY;

	if (!must && both.end - both.start > entry->end - entry->start &&
	    both.end - both.start > min_t(u64, apart, MAX_JOINED))
		return false;
	WRITE_ONCE(entry->start, both.start);
	WRITE_ONCE(entry->end, both.end);
	return true;
}

/* Returns whether the map has just become worth an update. */
static bool log_change(struct cct_map *map, struct cct_interval changed, bool stale)
{
	unsigned long flags;
	unsigned int i;
	bool due;

	raw_spin_lock_irqsave(&map->log_lock, flags);
	due = stale && !map->stale;
	if (due)
		WRITE_ONCE(map->stale, true);
	map->changes++;
	for (i = map->nr_logged; i && !join(&map->log[i - 1], changed, false); i--)
		;
	if (!i && map->nr_logged == CCT_LOG_ENTRIES) {
		join(&map->log[CCT_LOG_ENTRIES - 1], changed, true);
	} else if (!i) {
		map->log[map->nr_logged] = changed;
		/* Pairs with cct_map_doubts(). */
		smp_store_release(&map->nr_logged, map->nr_logged + 1);
		due |= map->nr_logged == CCT_LOG_ENTRIES / 2;
	}
	raw_spin_unlock_irqrestore(&map->log_lock, flags);
	return due;
}

bool cct_map_note_change(struct cct_map *map, struct vm_area_struct *vma,
			 struct cct_interval changed)
{
	bool is_code = vma->vm_flags & VM_EXEC;
	unsigned int kinds;

	rcu_read_lock();
	kinds = cct_ranges_kinds(rcu_dereference(map->view.ranges), changed.start, changed.end);
	rcu_read_unlock();
	if (!is_code && !kinds)
		return false;
	if (is_code)
		WRITE_ONCE(map->exec_limit, READ_ONCE(map->exec_limit) +
					    ((changed.end - changed.start) >> PAGE_SHIFT));
	return log_change(map, changed, kinds & FIXED_KINDS || (is_code && cct_may_be_program(vma)));
}

bool cct_map_doubts(const struct cct_map *map, u64 address)
{
	/* Pairs with log_change(). */
	unsigned int i = smp_load_acquire(&map->nr_logged);

	while (i--)
		if (address >= READ_ONCE(map->log[i].start) && address < READ_ONCE(map->log[i].end))
			return true;
	return false;
}

/* One update of a map, under its lock and the mmap lock. */
struct update {
	struct cct_maps *maps;
	struct cct_map *map;
	struct task_struct *task;
};

static void link_jit_dump(struct update *update)
{
	const struct cct_map *map = update->map;
	unsigned int i;

	for (i = 0; map->jit_dump && i < CCT_JIT_FILES && map->view.jit[i]; i++)
		cct_file_link_jit_dump(update->maps->files, map->view.jit[i] & CCTRACE_FRAME_OFFSET,
				       map->jit_dump);
}

static int add_jit_file(struct update *update, u64 address)
{
	u64 *jit = update->map->view.jit, base = address & ~CCTRACE_FRAME_OFFSET;
	unsigned int i;
	int id;

	for (i = 0; i < CCT_JIT_FILES; i++) {
		if (jit[i] && (jit[i] & ~CCTRACE_FRAME_OFFSET) == base)
			return 0;
		if (jit[i])
			continue;
		id = cct_file_for_jit(update->maps->files, update->task, base);
		if (id > 0)
			WRITE_ONCE(jit[i], base | id);
		link_jit_dump(update);
		return min(id, 0);
	}
	/* Code in yet another terabyte counts as unmapped. */
	return 0;
}

static bool is_special(struct vm_area_struct *vma, const char *name)
{
	return !vma->vm_file && vma->vm_ops && vma->vm_ops->name &&
	       !strcmp(vma->vm_ops->name(vma) ?: "", name);
}

static int describe(struct update *update, struct vm_area_struct *vma, struct cct_range *range)
{
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	struct file *file = vma->vm_file;
	int id = CCTRACE_VDSO_ID;

	if (is_special(vma, "[uprobes]") || is_special(vma, "[uprobes-trampoline]")) {
		range->kind = CCT_CODE_PROBE;
		return 0;
	}
	if (is_special(vma, "[vdso]")) {
		offset = 0;
	} else {
		if (!cct_may_be_program(vma) || cct_is_plain_memory(file_inode(file)))
			file = cct_origin_of_copy(vma, &offset);
		if (!file) {
			range->kind = CCT_CODE_JIT;
			return add_jit_file(update, range->start) ?:
			       add_jit_file(update, range->end - 1);
		}
		id = cct_file_for_mapping(update->maps->files, file, &update->map->switches_stacks);
		if (id > 0 && cct_file_is_jit_dump(update->maps->files, id)) {
			update->map->jit_dump = id;
			link_jit_dump(update);
		}
	}
	range->kind = CCT_CODE_TABLE;
	range->frame = (u64)id << CCTRACE_FRAME_FILE_SHIFT | (offset + range->start - vma->vm_start);
	return min(id, 0);
}

/* With @hiding, the layer also says where there is no code. */
static struct cct_ranges *read_layer(struct update *update, struct cct_interval in, bool hiding)
{
	VMA_ITERATOR(counting, update->map->mm, in.start);
	VMA_ITERATOR(filling, update->map->mm, in.start);
	unsigned int room = hiding;
	struct vm_area_struct *vma;
	struct cct_ranges *layer;
	struct cct_range *range;
	int err;

	for_each_vma_range(counting, vma, in.end)
		room += vma->vm_flags & VM_EXEC ? 1 + hiding : 0;
	layer = cct_ranges_alloc(&update->maps->core->held[CCTRACE_HELD_MAPS], room);
	if (IS_ERR(layer))
		return layer;

	range = layer->range;
	for_each_vma_range(filling, vma, in.end) {
		if (!(vma->vm_flags & VM_EXEC))
			continue;
		if (hiding && in.start < vma->vm_start)
			*range++ = (struct cct_range) { in.start, vma->vm_start };
		*range = (struct cct_range) {
			max_t(u64, in.start, vma->vm_start), min_t(u64, in.end, vma->vm_end)
		};
		err = describe(update, vma, range);
		if (err) {
			cct_ranges_put(layer);
			return ERR_PTR(err);
		}
		in.start = range++->end;
	}
	if (hiding && in.start < in.end)
		*range++ = (struct cct_range) { in.start, in.end };
	layer->nr = range - layer->range;
	return layer;
}

/* Reads some addresses again, and publishes the result. */
static int reread(struct update *update, struct cct_interval changed)
{
	struct cct_map *map = update->map;
	struct cct_ranges *old = rcu_dereference_protected(map->view.ranges, true), *new;
	struct cct_ranges *below = changed.end == everything.end ? NULL : old;
	unsigned int was = cct_ranges_kinds(old, changed.start, changed.end);
	bool files_changed;

	new = read_layer(update, changed, below && was);
	if (IS_ERR(new))
		return PTR_ERR(new);
	files_changed = (was | cct_ranges_kinds(new, changed.start, changed.end)) & FIXED_KINDS;
	if (below && !new->nr) {
		cct_ranges_put(new);
		return 0;
	}
	new = cct_ranges_stack(new, below);
	if (IS_ERR(new))
		return PTR_ERR(new);

	new->tag = old && !files_changed ? old->tag : new_tag();
	if (old)
		new->replaced_at = was & FIXED_KINDS ? (jiffies ?: 1) : old->replaced_at;
	rcu_assign_pointer(map->view.ranges, new);
	cct_ranges_put(old);
	return 0;
}

static int update_locked(struct update *update)
{
	struct cct_map *map = update->map;
	struct cct_ranges *ranges = rcu_dereference_protected(map->view.ranges, true);
	struct cct_interval log[CCT_LOG_ENTRIES];
	unsigned int changes, nr, i;
	int err = 0;

	raw_spin_lock_irq(&map->log_lock);
	changes = map->changes;
	nr = map->nr_logged;
	memcpy(log, map->log, nr * sizeof(*log));
	raw_spin_unlock_irq(&map->log_lock);

	/* Starting afresh also drops what munmap() has left behind. */
	if (!ranges || map->mm->exec_vm > READ_ONCE(map->exec_limit) ||
	    ranges->total > 8 * map->mm->map_count) {
		log[0] = everything;
		nr = 1;
	}
	for (i = 0; !err && i < nr; i++)
		err = reread(update, log[i]);
	if (err)
		return err;

	WRITE_ONCE(map->exec_limit, map->mm->exec_vm);
	raw_spin_lock_irq(&map->log_lock);
	/* In Linux 6.1, a stack grows under the read lock that we hold too. */
	if (changes == map->changes) {
		WRITE_ONCE(map->nr_logged, 0);
		/* Pairs with cct_map_is_fresh(). */
		smp_store_release(&map->stale, false);
	}
	raw_spin_unlock_irq(&map->log_lock);
	return 0;
}

/* @address is 0, or one to read again whatever the log says. */
static int lock_and_update(struct update *update, u64 address)
{
	struct cct_map *map = update->map;
	struct vm_area_struct *vma;
	int err;

	if (!cct_map_lock_mm(update->maps, map))
		return -EAGAIN;
	mutex_lock(&map->lock);
	vma = address ? vma_lookup(map->mm, address) : NULL;
	if (vma && vma->vm_flags & VM_EXEC)
		log_change(map, (struct cct_interval) { vma->vm_start, vma->vm_end }, false);
	err = update_locked(update);
	if (!err && address && !(vma && vma->vm_flags & VM_EXEC))
		err = -ENOENT;
	mutex_unlock(&map->lock);
	mmap_read_unlock(map->mm);
	return err;
}

int cct_map_update(struct cct_maps *maps, struct cct_map *map, struct task_struct *task)
{
	if (cct_map_is_fresh(map) && !READ_ONCE(map->nr_logged))
		return 0;
	return lock_and_update(&(struct update) { maps, map, task }, 0);
}

/* mremap() can grow a writable range in place without a trace. */
int cct_map_learn(struct cct_maps *maps, struct cct_map *map, struct task_struct *task,
		  u64 address)
{
	return lock_and_update(&(struct update) { maps, map, task }, address);
}

void cct_map_bequeath(struct cct_map *parent, struct cct_heritage *heritage)
{
	struct cct_ranges *ranges;
	unsigned int i;

	if (!cct_map_is_fresh(parent))
		return;
	heritage->switches_stacks = READ_ONCE(parent->switches_stacks);

	raw_spin_lock(&parent->log_lock);
	heritage->changed = parent->nr_logged ? parent->log[0] : (struct cct_interval) {};
	for (i = 1; i < parent->nr_logged; i++)
		join(&heritage->changed, parent->log[i], true);
	raw_spin_unlock(&parent->log_lock);

	ranges = rcu_dereference_sched(parent->view.ranges);
	/* Since the address space was copied, another thread may have replaced some code. */
	if (atomic_read(&parent->mm->mm_users) > 1 && ranges->replaced_at &&
	    time_before(jiffies, ranges->replaced_at + FORK_TIME))
		return;
	cct_view_copy(&heritage->view, &parent->view, ranges);
}

int cct_map_inherit(struct cct_maps *maps, struct cct_map *map, struct cct_heritage *heritage)
{
	struct update update = { maps, map, current };
	unsigned int i;
	int err = 0;

	mutex_lock(&map->lock);
	/* Generated code is named by each process's own perf map. */
	for (i = 0; !err && i < CCT_JIT_FILES && heritage->view.jit[i]; i++)
		err = add_jit_file(&update, heritage->view.jit[i]);
	if (!err && !rcu_access_pointer(map->view.ranges)) {
		rcu_assign_pointer(map->view.ranges,
				   rcu_replace_pointer(heritage->view.ranges, NULL, true));
		WRITE_ONCE(map->exec_limit, map->mm->exec_vm);
		WRITE_ONCE(map->switches_stacks, heritage->switches_stacks);
		if (heritage->changed.end)
			log_change(map, heritage->changed, false);
	}
	mutex_unlock(&map->lock);
	return err;
}
