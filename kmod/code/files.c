// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/jhash.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "arch/port.h"
#include "code/files.h"
#include "compat/fs.h"

#define NR_BUCKETS	4096
/* A process can make new entries at will, by changing a file and mapping it again. */
#define MAX_BYTES	SZ_64M
#define MAX_FILE_ID	CCTRACE_FRAME_FILE(CCTRACE_FRAME_PAYLOAD)

static s64 to_ns(struct timespec64 time)
{
	return timespec64_to_ns(&time);
}

static struct hlist_head *bucket_of(struct cct_files *files, const struct cct_file_key *key)
{
	return &files->buckets[jhash(key, sizeof(*key), 0) % NR_BUCKETS];
}

static struct cct_file *find(struct cct_files *files, const struct cct_file_key *key)
{
	struct cct_file *file;

	lockdep_assert_held(&files->lock);
	hlist_for_each_entry(file, bucket_of(files, key), node)
		if (!memcmp(&file->key, key, sizeof(*key)))
			return file;
	return NULL;
}

/* Makes an entry like @model, with its own reference to the path. */
static struct cct_file *add(struct cct_files *files, const struct cct_file *model,
			    const char *name)
{
	size_t name_size = strlen(name) + 1;
	struct cct_file *file;
	int err;

	if (files->bytes > MAX_BYTES)
		return ERR_PTR(-EBUSY);
	file = kmalloc(struct_size(file, name, name_size), GFP_KERNEL);
	if (!file)
		return ERR_PTR(-ENOMEM);
	*file = *model;
	memcpy(file->name, name, name_size);
	xa_init(&file->pieces);

	err = xa_alloc(&files->by_id, &file->id, file,
		       XA_LIMIT(CCTRACE_VDSO_ID, MAX_FILE_ID), GFP_KERNEL);
	if (err) {
		kfree(file);
		return ERR_PTR(err);
	}
	files->bytes += struct_size(file, name, name_size);
	if (file->path.dentry)
		path_get(&file->path);
	hlist_add_head(&file->node, bucket_of(files, &file->key));
	return file;
}

static struct cct_file *add_mapping(struct cct_files *files, const struct cct_file *model,
				    struct file *mapped)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	struct cct_file *file;
	const char *name;

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	name = d_path(file_user_path(mapped), buffer, PATH_MAX);
	file = add(files, model, IS_ERR(name) ? "[path too long]" : name);
	kfree(buffer);
	return file;
}

struct cct_file *cct_file_for_mapping(struct cct_files *files, struct file *mapped)
{
	struct inode *inode = file_inode(mapped);
	const struct cct_file model = {
		.kind = CCTRACE_FILE_REGULAR,
		.key = {
			.inode = inode,
			.size = i_size_read(inode),
			.ctime = to_ns(inode_get_ctime(inode)),
		},
		.path = mapped->f_path,
		.mtime = to_ns(inode_get_mtime(inode)),
	};
	struct cct_file *file;

	mutex_lock(&files->lock);
	file = find(files, &model.key) ?: add_mapping(files, &model, mapped);
	mutex_unlock(&files->lock);
	return file;
}

/*
 * Moves @path from a root to what is mounted on its /tmp, if anything is. A
 * mount point is always in the dentry cache, so no file system is asked.
 */
static bool enter_tmp_mount(struct path *path)
{
	struct qstr name = QSTR_INIT("tmp", 3);
	struct path tmp;
	bool mounted = false;

	name.hash = full_name_hash(path->dentry, name.name, name.len);
	tmp.dentry = d_lookup(path->dentry, &name);
	if (!tmp.dentry)
		return false;
	tmp.mnt = mntget(path->mnt);
	while (follow_down_one(&tmp))
		mounted = true;
	if (mounted)
		swap(*path, tmp);
	path_put(&tmp);
	return mounted;
}

/*
 * A process's perf map is in its own /tmp, and named after its own pid. Holding
 * the root is not enough: a container's mounts come apart when it exits.
 */
static struct cct_file *add_jit(struct cct_files *files, struct cct_file *model,
				struct task_struct *task)
{
	char name[sizeof("tmp/perf-2147483647.map")];
	struct pid_namespace *ns;
	struct cct_file *file;
	bool in_tmp;

	rcu_read_lock();
	ns = task_active_pid_ns(task);
	model->pid = ns ? task_tgid_nr_ns(task, ns) : 0;
	rcu_read_unlock();

	task_lock(task);
	if (task->fs)
		get_fs_root(task->fs, &model->path);
	task_unlock(task);

	in_tmp = model->path.dentry && enter_tmp_mount(&model->path);
	snprintf(name, sizeof(name), "%sperf-%d.map", in_tmp ? "" : "tmp/", model->pid);
	file = add(files, model, name);
	path_put(&model->path);
	return file;
}

struct cct_file *cct_file_for_jit(struct cct_files *files, struct task_struct *task,
				  struct mm_struct *mm, unsigned long address)
{
	struct cct_file model = {
		.kind = CCTRACE_FILE_JIT,
		.key = {
			.mm_id = cct_mm_id(mm),
			.base = address & ~CCTRACE_FRAME_OFFSET,
		},
	};
	struct cct_file *file;

	mutex_lock(&files->lock);
	file = find(files, &model.key) ?: add_jit(files, &model, task);
	mutex_unlock(&files->lock);
	return file;
}

void cct_file_describe(const struct cct_file *file, struct cctrace_file *info)
{
	info->id = file->id;
	info->kind = file->kind;
	if (file->kind == CCTRACE_FILE_JIT) {
		info->pid = file->pid;
		info->base = file->key.base;
	}
	strscpy(info->path, file->name, sizeof(info->path));
}

/* After a copy-up, an overlay's path leads to another inode. */
static bool has_changed(const struct cct_file *file)
{
	struct inode *inode = file->key.inode;

	return d_real_inode(file->path.dentry) != inode ||
	       i_size_read(inode) != file->key.size ||
	       to_ns(inode_get_mtime(inode)) != file->mtime;
}

struct file *cct_file_open(const struct cct_file *file)
{
	if (!file->path.dentry)
		return ERR_PTR(-ENOENT);
	if (file->kind == CCTRACE_FILE_JIT)
		return dentry_open(&file->path, O_PATH, current_cred());
	if (has_changed(file))
		return ERR_PTR(-ESTALE);
	/* O_NONBLOCK: the holder of a lease must not be able to stall us. */
	return dentry_open(&file->path, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
}

void cct_files_setup(struct cct_files *files)
{
	xa_init_flags(&files->by_id, XA_FLAGS_ALLOC);
	mutex_init(&files->lock);
}

int cct_files_alloc(struct cct_files *files)
{
	static const struct cct_file vdso = { .kind = CCTRACE_FILE_VDSO };

	files->buckets = kvcalloc(NR_BUCKETS, sizeof(*files->buckets), GFP_KERNEL);
	if (!files->buckets)
		return -ENOMEM;
	return PTR_ERR_OR_ZERO(add(files, &vdso, "[vdso]"));
}

void cct_files_free(struct cct_files *files)
{
	struct cct_file *file;
	unsigned long id;

	xa_for_each(&files->by_id, id, file) {
		path_put(&file->path);
		kfree(file);
		cond_resched();
	}
	xa_destroy(&files->by_id);
	kvfree(files->buckets);
}
