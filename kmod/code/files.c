// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/jhash.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/sched/task.h>

#include "code/files.h"
#include "compat/fs.h"
#include "runtime/runtime.h"

#define NR_BUCKETS	1024
#define MAX_FILE_ID	CCTRACE_FRAME_FILE(CCTRACE_FRAME_PAYLOAD)

static struct cct_file_bucket *bucket_of(struct cct_files *files, const struct cct_file_key *key)
{
	return &files->buckets[jhash(key, sizeof(*key), 0) % NR_BUCKETS];
}

struct mutex *cct_file_lock(struct cct_files *files, const struct cct_file *file)
{
	return &bucket_of(files, &file->key)->lock;
}

struct cct_file *cct_file_get(struct cct_files *files, u32 id)
{
	struct cct_file *file;

	rcu_read_lock();
	file = cct_file_hold(cct_file_by_id(files, id));
	rcu_read_unlock();
	return file;
}

void cct_file_put(struct cct_file *file)
{
	if (file)
		atomic_dec_return_release(&file->users);
}

int cct_file_set_runtime(struct cct_files *files, struct cct_file *file,
			 struct cctrace_runtime *runtime)
{
	/* Cached rules would hide it from the walker. */
	if (!xa_empty(&file->pieces) && !cct_runtime_of(file))
		return -EBUSY;
	WRITE_ONCE(files->any_suspected, true);
	return cmpxchg(&file->runtime, NULL, runtime) ? -EEXIST : 0;
}

void cct_pin_take(struct cct_pin *pin, const struct path *path, const struct cred *cred)
{
	*pin = (struct cct_pin) { *path, get_cred(cred) };
	path_get(path);
}

void cct_pin_drop(struct cct_pin *pin)
{
	path_put(&pin->path);
	put_cred(pin->cred);
}

void cct_file_swap_pin(struct cct_file *file, struct cct_pin *pin)
{
	swap(file->path, pin->path);
	swap(file->cred, pin->cred);
}

/* Makes an entry like @model. It takes no references. */
static struct cct_file *add(struct cct_files *files, const struct cct_file *model,
			    const char *name)
{
	struct cct_quota *quota = &files->core->held[CCTRACE_HELD_FILES];
	size_t name_size = strlen(name) + 1, size = struct_size(model, name, name_size);
	struct cct_file *file = cct_quota_alloc(quota, size);
	int err;

	if (IS_ERR(file))
		return file;
	*file = *model;
	memcpy(file->name, name, name_size);
	xa_init(&file->pieces);

	err = xa_alloc_cyclic(&files->by_id, &file->id, file,
			      XA_LIMIT(CCTRACE_VDSO_ID, MAX_FILE_ID), &files->next_id, GFP_KERNEL);
	if (err >= 0)
		return file;
	kvfree(file);
	cct_quota_return(quota, size);
	return ERR_PTR(err);
}

static struct cct_file *find(struct cct_file_bucket *bucket, const struct cct_file_key *key)
{
	struct cct_file *file;

	hlist_for_each_entry_rcu(file, &bucket->files, node, lockdep_is_held(&bucket->lock))
		if (!memcmp(&file->key, key, sizeof(*key)))
			return file;
	return NULL;
}

static struct cct_file *add_mapping(struct cct_files *files, const struct cct_file_key *key,
				    struct file *mapped)
{
	struct cct_file model = {
		.kind = CCTRACE_FILE_REGULAR,
		.key = *key,
		.path = mapped->f_path,
		.cred = mapped->f_cred,
		/* A daemon chooses its inode numbers, so it could pass for one that came before. */
		.lasting = key->inode->i_sb->s_magic != FUSE_SUPER_MAGIC,
	};
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	struct cct_file *file;
	const char *name;

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	cct_contents_read(&model.contents, key->inode);
	name = d_path(file_user_path(mapped), buffer, PATH_MAX);
	model.suspected = cct_has_flag(files->core, CCTRACE_F_RUNTIMES) && !IS_ERR(name) &&
			  cct_runtime_suspected(kbasename(name));
	model.is_jit_dump = !IS_ERR(name) && str_has_prefix(kbasename(name), "jit-") &&
			    !strcmp(strrchr(name, '.') ?: "", ".dump");
	if (model.suspected)
		WRITE_ONCE(files->any_suspected, true);
	file = add(files, &model, IS_ERR(name) ? "[path too long]" : name);
	kfree(buffer);
	/* Whoever finds it by its id meanwhile waits for the bucket's lock. */
	if (!IS_ERR(file)) {
		path_get(&file->path);
		get_cred(file->cred);
		hlist_add_head_rcu(&file->node, &bucket_of(files, key)->files);
	}
	return file;
}

static struct cct_file *find_or_add(struct cct_files *files, const struct cct_file_key *key,
				    struct file *mapped)
{
	struct cct_file *file = find(bucket_of(files, key), key);
	struct cct_pin pin;

	if (file && (file->changed || cct_contents_compare(&file->contents, key->inode) != CCT_SAME))
		hlist_del_init_rcu(&file->node);
	if (!file || hlist_unhashed(&file->node))
		return add_mapping(files, key, mapped);

	if (file->state == CCT_FILE_RELEASED) {
		cct_pin_take(&pin, &mapped->f_path, mapped->f_cred);
		cct_file_swap_pin(file, &pin);
		WRITE_ONCE(file->retry_at, jiffies);
	}
	WRITE_ONCE(file->state, CCT_FILE_MAPPED);
	return file;
}

static int id_of(const struct cct_file *file, bool *is_go)
{
	if (IS_ERR(file))
		return PTR_ERR(file);
	if (is_go && file->contents.go)
		WRITE_ONCE(*is_go, true);
	return file->id;
}

int cct_file_for_mapping(struct cct_files *files, struct file *mapped, bool *is_go)
{
	/* A descriptor of an overlay's file is not yet what mmap() makes of it. */
	struct inode *inode = file_inode(mapped)->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC ?
			      d_real_inode(mapped->f_path.dentry) : file_inode(mapped);
	const struct cct_file_key key = {
		inode, inode->i_sb->s_type, inode->i_ino, inode->i_sb->s_dev, inode->i_generation
	};
	struct cct_file_bucket *bucket = bucket_of(files, &key);
	struct cct_file *file;
	int id = 0;

	/* Either a sweep sees the mapping, or we see the file idle: see become_idle(). */
	smp_mb();
	rcu_read_lock();
	file = find(bucket, &key);
	if (file && READ_ONCE(file->state) == CCT_FILE_MAPPED && !READ_ONCE(file->changed) &&
	    cct_contents_untouched(&file->contents, inode))
		id = id_of(file, is_go);
	rcu_read_unlock();
	if (id)
		return id;

	mutex_lock(&bucket->lock);
	id = id_of(find_or_add(files, &key, mapped), is_go);
	mutex_unlock(&bucket->lock);
	return id;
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
int cct_file_for_jit(struct cct_files *files, struct task_struct *task, u64 base)
{
	struct cct_file model = { .kind = CCTRACE_FILE_JIT, .base = base };
	char name[sizeof("tmp/perf-2147483647.map")];
	struct pid_namespace *ns;
	struct cct_pin unused = {};
	bool in_tmp;
	int id;

	rcu_read_lock();
	ns = task_active_pid_ns(task);
	model.pid = ns ? task_tgid_nr_ns(task, ns) : 0;
	rcu_read_unlock();
	/* This only spreads such files over the locks. */
	model.key.ino = task->tgid;

	task_lock(task);
	if (task->fs)
		get_fs_root(task->fs, &model.path);
	task_unlock(task);
	model.cred = get_task_cred(task);

	in_tmp = model.path.dentry && enter_tmp_mount(&model.path);
	snprintf(name, sizeof(name), "%sperf-%d.map", in_tmp ? "" : "tmp/", model.pid);
	id = id_of(add(files, &model, name), NULL);
	if (id < 0) {
		cct_file_swap_pin(&model, &unused);
		cct_pin_drop(&unused);
	}
	return id;
}

bool cct_file_is_jit_dump(struct cct_files *files, u32 id)
{
	struct cct_file *file = cct_file_get(files, id);
	bool is = file && file->is_jit_dump;

	cct_file_put(file);
	return is;
}

/* A child inherits the mapping of its parent's, which says nothing of its own code. */
void cct_file_link_jit_dump(struct cct_files *files, u32 jit_id, u32 dump_id)
{
	struct cct_file *jit = cct_file_get(files, jit_id), *dump = cct_file_get(files, dump_id);
	char name[sizeof("jit-2147483647.dump")];

	snprintf(name, sizeof(name), "jit-%d.dump", jit ? jit->pid : 0);
	if (jit && dump && !strcmp(kbasename(dump->name), name)) {
		WRITE_ONCE(dump->seen, true);
		WRITE_ONCE(jit->jit_dump, dump_id);
	}
	cct_file_put(dump);
	cct_file_put(jit);
}

static bool has_changed(struct cct_file *file, bool was_read)
{
	struct inode *inode = file->key.inode;
	enum cct_verdict verdict = cct_contents_compare(&file->contents, inode);
	struct timespec64 mtime = inode_get_mtime(inode);

	if (verdict != CCT_UNSURE)
		return verdict == CCT_CHANGED;
	/* Nobody can write to a program while it runs. */
	if (timespec64_to_ns(&mtime) == file->contents.mtime || atomic_read(&inode->i_writecount) < 0)
		return false;
	/* Reading it will bring in the page with the build id. */
	return was_read || !file->contents.build_id;
}

int cct_file_pin(struct cct_files *files, struct cct_file *file, bool was_read,
		 struct cct_pin *pin)
{
	int err = -ENOENT;

	mutex_lock(cct_file_lock(files, file));
	if (file->path.dentry && file->key.inode && !file->changed && !file->is_jit_dump &&
	    has_changed(file, was_read)) {
		WRITE_ONCE(file->changed, true);
		atomic_inc_return_release(&files->epoch);
	}
	if (file->changed) {
		err = -ESTALE;
	} else if (file->path.dentry) {
		err = 0;
		if (pin)
			cct_pin_take(pin, &file->path, file->cred);
	}
	mutex_unlock(cct_file_lock(files, file));
	return err;
}

int cct_file_verify(struct cct_files *files, struct cct_file *file, bool was_read)
{
	return cct_file_pin(files, file, was_read, NULL);
}

void cct_files_setup(struct cct_files *files, struct cct_core *core)
{
	files->core = core;
	xa_init_flags(&files->by_id, XA_FLAGS_ALLOC);
}

int cct_files_alloc(struct cct_files *files)
{
	static const struct cct_file vdso = { .kind = CCTRACE_FILE_VDSO };
	unsigned int i;

	files->buckets = kvcalloc(NR_BUCKETS, sizeof(*files->buckets), GFP_KERNEL);
	if (!files->buckets)
		return -ENOMEM;
	for (i = 0; i < NR_BUCKETS; i++)
		mutex_init(&files->buckets[i].lock);
	return PTR_ERR_OR_ZERO(add(files, &vdso, "[vdso]"));
}
