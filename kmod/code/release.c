// SPDX-License-Identifier: GPL-2.0-only
#include "code/release.h"

/* How long a file stays in a state. */
#define IDLE_TIME		HZ
#define IDLE_TIME_FOR_COPIES	(10 * HZ)
#define OFFERED_TIME		(60 * HZ)
/* A build runs the same few programs again and again. */
#define RELEASED_TIME		(30 * HZ)

static void enter(struct cct_file *file, enum cct_file_state state)
{
	WRITE_ONCE(file->state, state);
	file->since = jiffies;
}

static bool has_waited(const struct cct_file *file, unsigned long time)
{
	return time_after_eq(jiffies, file->since + time);
}

static bool is_mapped(const struct cct_file *file)
{
	return file->key.inode ? mapping_mapped(file->key.inode->i_mapping) :
				 !READ_ONCE(file->orphan);
}

static bool is_deleted(const struct cct_file *file)
{
	return !file->key.inode || !READ_ONCE(file->key.inode->i_nlink);
}

/* Containers share a file, each through its own mount. Hold one that is in use anyway. */
static void follow_mappers(struct cct_file *file, struct cct_pin *old)
{
	struct address_space *mapping = file->key.inode->i_mapping;
	struct vm_area_struct *vma;
	struct file *mapped;

	if (!down_read_trylock(&mapping->i_mmap_rwsem))
		return;
	vma = rb_entry_safe(rb_first_cached(&mapping->i_mmap), struct vm_area_struct, shared.rb);
	mapped = vma ? vma->vm_file : NULL;
	if (mapped && mapped->f_path.mnt != file->path.mnt &&
	    d_real_inode(mapped->f_path.dentry) == file->key.inode) {
		cct_pin_take(old, &mapped->f_path, mapped->f_cred);
		cct_file_swap_pin(file, old);
	}
	i_mmap_unlock_read(mapping);
}

static void become_idle(struct cct_file *file)
{
	enter(file, CCT_FILE_IDLE);
	/* Pairs with cct_file_for_mapping(), which takes no lock for a file that is MAPPED. */
	smp_mb();
	if (is_mapped(file))
		enter(file, CCT_FILE_MAPPED);
}

static bool tell_client(struct cct_sweeper *sweeper, const struct cct_file *file, u16 type)
{
	struct cctrace_file_record record = { .record.type = type, .file = { file->id, file->serial } };
	unsigned long flags;
	bool told;

	if (!cct_guard_enter(&flags))
		return false;
	told = cct_ring_put(sweeper->rings, &record);
	cct_guard_leave(flags);
	return told;
}

static void offer(struct cct_sweeper *sweeper, struct cct_file *file)
{
	if (!READ_ONCE(file->seen)) {
		enter(file, CCT_FILE_DONE);
	} else if (cct_has_flag(sweeper->files->core, CCTRACE_F_FILE_EVENTS)) {
		file->serial++;
		if (tell_client(sweeper, file, CCTRACE_RECORD_FILE_IDLE))
			enter(file, CCT_FILE_OFFERED);
	}
}

static void bury(struct cct_sweeper *sweeper, struct cct_file *file)
{
	if (READ_ONCE(file->seen) && !tell_client(sweeper, file, CCTRACE_RECORD_FILE_GONE))
		return;
	atomic_inc(&sweeper->files->buried);
	hlist_del_init_rcu(&file->node);
	xa_erase(&sweeper->files->by_id, file->id);
	hlist_add_head(&file->grave, &sweeper->dead);
}

static void move_on(struct cct_sweeper *sweeper, struct cct_file *file, bool copies,
		    struct cct_pin *old)
{
	if (file->state != CCT_FILE_RELEASED && is_mapped(file)) {
		enter(file, CCT_FILE_MAPPED);
		if (file->key.inode)
			follow_mappers(file, old);
		return;
	}

	if (file->state == CCT_FILE_MAPPED)
		become_idle(file);
	/* A deleted file takes up space that its owner wants back. */
	if (file->state == CCT_FILE_IDLE &&
	    has_waited(file, copies ? IDLE_TIME_FOR_COPIES : is_deleted(file) ? 1 : IDLE_TIME))
		offer(sweeper, file);
	if (file->state == CCT_FILE_DONE ||
	    (file->state == CCT_FILE_OFFERED && has_waited(file, OFFERED_TIME))) {
		file->lasting &= !is_deleted(file) && !file->changed;
		cct_file_swap_pin(file, old);
		enter(file, CCT_FILE_RELEASED);
		cct_count(sweeper->files->core, FILES_RELEASED);
	}
	if (file->state == CCT_FILE_RELEASED &&
	    (!file->lasting || !READ_ONCE(file->seen) || has_waited(file, RELEASED_TIME)))
		bury(sweeper, file);
}

static void free_file(struct cct_core *core, struct cct_file *file)
{
	unsigned long index;
	void *piece;

	xa_for_each(&file->pieces, index, piece)
		kvfree(piece);
	xa_destroy(&file->pieces);
	kfree(file->runtime);
	cct_quota_return(&core->held[CCTRACE_HELD_TABLES], atomic_long_read(&file->piece_bytes));
	cct_quota_return(&core->held[CCTRACE_HELD_FILES],
			 struct_size(file, name, strlen(file->name) + 1));
	kvfree(file);
	cond_resched();
}

static void free_the_dead(struct cct_sweeper *sweeper)
{
	struct hlist_node *next;
	struct cct_file *file;

	hlist_for_each_entry_safe(file, next, &sweeper->dead, grave) {
		if (atomic_read_acquire(&file->users))
			continue;
		hlist_del(&file->grave);
		free_file(sweeper->files->core, file);
	}
}

unsigned int cct_files_sweep(struct cct_sweeper *sweeper, bool copies)
{
	struct cct_files *files = sweeper->files;
	unsigned int count = 0;
	struct cct_file *file;
	unsigned long id;

	xa_for_each_start(&files->by_id, id, file, CCTRACE_VDSO_ID + 1) {
		struct cct_pin old = {};
		bool touched;

		mutex_lock(cct_file_lock(files, file));
		touched = file->path.dentry && file->key.inode && !file->changed &&
			  !cct_contents_untouched(&file->contents, file->key.inode);
		move_on(sweeper, file, copies, &old);
		mutex_unlock(cct_file_lock(files, file));
		cct_pin_drop(&old);
		if (touched)
			cct_file_verify(files, file, false);
		count++;
		cond_resched();
	}
	if (!hlist_empty(&sweeper->dead)) {
		synchronize_rcu();
		free_the_dead(sweeper);
	}
	return count;
}

void cct_file_release(struct cct_files *files, struct cct_file *file, u32 serial)
{
	mutex_lock(cct_file_lock(files, file));
	if (file->state == CCT_FILE_OFFERED && file->serial == serial)
		enter(file, CCT_FILE_DONE);
	mutex_unlock(cct_file_lock(files, file));
}

void cct_files_unpin(struct cct_files *files)
{
	struct cct_file *file;
	unsigned long id;

	xa_for_each(&files->by_id, id, file) {
		struct cct_pin old = {};

		mutex_lock(cct_file_lock(files, file));
		cct_file_swap_pin(file, &old);
		enter(file, CCT_FILE_RELEASED);
		mutex_unlock(cct_file_lock(files, file));
		cct_pin_drop(&old);
		cond_resched();
	}
}

void cct_files_free(struct cct_sweeper *sweeper)
{
	struct cct_files *files = sweeper->files;
	struct cct_file *file;
	unsigned long id;

	free_the_dead(sweeper);
	xa_for_each(&files->by_id, id, file)
		free_file(files->core, file);
	xa_destroy(&files->by_id);
	kvfree(files->buckets);
}
