/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that traced code comes from. A frame names one by its id, and the
 * client gets it from here, wherever it has been moved or mounted. Maps hold
 * ids and no references: release.c lets a file go once nothing maps it.
 */
#ifndef CCTRACE_CODE_FILES_H
#define CCTRACE_CODE_FILES_H

#include <linux/mutex.h>
#include <linux/path.h>
#include <linux/xarray.h>

#include "code/contents.h"
#include "core/core.h"

/* Says which inode it is, also after we have stopped holding it. */
struct cct_file_key {
	struct inode *inode;
	const struct file_system_type *type;
	unsigned long ino;
	dev_t dev;
	u32 generation;
};

/* Mapping a file again takes it back to the first of these. */
enum cct_file_state {
	CCT_FILE_MAPPED,
	CCT_FILE_IDLE,		/* no process maps it */
	CCT_FILE_OFFERED,	/* and the client has been told so */
	CCT_FILE_DONE,		/* and has finished with it */
	CCT_FILE_RELEASED,	/* only its id and its pieces are left */
};

/**
 * struct cct_file - a regular file, the vDSO, or one process's generated code
 * @id: its number in frames
 * @kind: which of the three
 * @seen: the client may know the id
 * @changed: it no longer holds the code that was mapped
 * @is_jit_dump: its name is that of a runtime's log, which is mapped as a sign, and grows
 * @suspected: its name is that of an interpreter
 * @runtime: how to read its frames, if it is one; set at most once
 * @users: those that may sleep while they use it
 * @pieces: its unwind table. This and the next four are kept by tables.c.
 * @piece_bytes: their size
 * @asked_at: in jiffies, since when the client has owed a piece; or 0
 * @failure: the ending for a missing piece, until @retry_at
 * @retry_at: in jiffies
 * @node: in its bucket while new mappings can be this file
 * @grave: in the list of the dead
 * @key: for a regular file
 * @contents: likewise
 * @state: how far it is from being let go
 * @since: in jiffies, when it got there
 * @serial: counts its offers
 * @lasting: its pieces are worth keeping after it is released
 * @path: the file, or a folder above the perf map. Not a struct file, which
 *	would keep its locks and write access alive.
 * @cred: the rights of a process that mapped it; held while @path is
 * @pid: for generated code, the process's id as it sees it
 * @base: likewise, the address of offset 0
 * @jit_dump: likewise, the id of the file in which its runtime describes it, or 0
 * @orphan: likewise: its address space is gone
 * @name: its path when it was first seen, or the perf map's from @path
 *
 * It is freed after a grace period. Its bucket's lock guards @node to @cred.
 */
struct cct_file {
	u32 id;
	enum cctrace_file_kind kind;
	bool seen;
	bool changed;
	bool is_jit_dump;
	bool suspected;
	struct cctrace_runtime *runtime;
	atomic_t users;

	struct xarray pieces;
	atomic_long_t piece_bytes;
	unsigned long asked_at;
	enum cctrace_ending failure;
	unsigned long retry_at;

	struct hlist_node node;
	struct hlist_node grave;
	struct cct_file_key key;
	struct cct_contents contents;
	enum cct_file_state state;
	unsigned long since;
	u32 serial;
	bool lasting;
	struct path path;
	const struct cred *cred;

	pid_t pid;
	u64 base;
	u32 jit_dump;
	bool orphan;
	char name[];
};

struct cct_file_bucket {
	struct hlist_head files;
	struct mutex lock;
};

/*
 * @epoch moves on whenever a file changes, which makes cached rules stale. @buried
 * does when an id is given up, after which a frame may stand for other code.
 * @any_suspected says that some file has been, or has seemed to be, an interpreter.
 */
struct cct_files {
	struct cct_core *core;
	struct cct_file_bucket *buckets;
	atomic_t epoch;
	atomic_t buried;
	bool any_suspected;
	struct xarray by_id ____cacheline_aligned;
	u32 next_id;
};

/* What keeps a file and its mount in place. Letting go of it can block. */
struct cct_pin {
	struct path path;
	const struct cred *cred;
};

void cct_files_setup(struct cct_files *files, struct cct_core *core);
int cct_files_alloc(struct cct_files *files);

/*
 * These two sleep, and return the id or a negative errno. If @is_go is not NULL,
 * it is set for a Go program.
 */
int cct_file_for_mapping(struct cct_files *files, struct file *mapped, bool *is_go);
int cct_file_for_jit(struct cct_files *files, struct task_struct *task, u64 base);

bool cct_file_is_jit_dump(struct cct_files *files, u32 id);
/* Joins generated code to a jitdump file, if that is its process's. */
void cct_file_link_jit_dump(struct cct_files *files, u32 jit_id, u32 dump_id);

/* Preemption is off, or RCU is held. */
static inline struct cct_file *cct_file_by_id(struct cct_files *files, u32 id)
{
	return xa_load(&files->by_id, id);
}

/* For callers that sleep. These take or give NULL too. The first is for use under RCU. */
static inline struct cct_file *cct_file_hold(struct cct_file *file)
{
	if (file)
		atomic_inc(&file->users);
	return file;
}

struct cct_file *cct_file_get(struct cct_files *files, u32 id);
void cct_file_put(struct cct_file *file);

static inline const struct cctrace_runtime *cct_runtime_of(const struct cct_file *file)
{
	/* Pairs with cct_file_set_runtime(), and so also shows what was made ready before it. */
	return smp_load_acquire(&file->runtime);
}

/* On success the file owns @runtime. */
int cct_file_set_runtime(struct cct_files *files, struct cct_file *file,
			 struct cctrace_runtime *runtime);

struct mutex *cct_file_lock(struct cct_files *files, const struct cct_file *file);

/* Under that lock: exchanges the file's pin with @pin. */
void cct_file_swap_pin(struct cct_file *file, struct cct_pin *pin);
void cct_pin_take(struct cct_pin *pin, const struct path *path, const struct cred *cred);
void cct_pin_drop(struct cct_pin *pin);

/*
 * Gives @pin references of its own. Returns 0, -ENOENT if the file is released,
 * or -ESTALE if it has changed. With @was_read, one that may have counts as changed.
 */
int cct_file_pin(struct cct_files *files, struct cct_file *file, bool was_read,
		 struct cct_pin *pin);
int cct_file_verify(struct cct_files *files, struct cct_file *file, bool was_read);

#endif /* CCTRACE_CODE_FILES_H */
