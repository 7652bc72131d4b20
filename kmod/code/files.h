/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that traced code comes from. A frame names one by its id, and the
 * client gets it from here, wherever it has been moved or mounted. An entry
 * lives, unchanged but for its pieces, until the session is closed.
 */
#ifndef CCTRACE_CODE_FILES_H
#define CCTRACE_CODE_FILES_H

#include <linux/mutex.h>
#include <linux/path.h>
#include <linux/xarray.h>
#include <uapi/cctrace.h>

struct cct_file_key {
	union {
		/* A file that is overwritten in place keeps its inode. */
		struct {
			struct inode *inode;
			loff_t size;
			s64 ctime;
		};
		/* JIT code, for which @no_inode is NULL. */
		struct {
			struct inode *no_inode;
			u64 mm_id;
			u64 base;
		};
	};
};

/**
 * struct cct_file - a regular file, the vDSO, or one process's generated code
 * @id: its number in frames
 * @kind: which of the three
 * @pieces: its unwind table, kept by code/tables.c
 * @key: what makes it this file
 * @node: in the hash table
 * @path: the file, or a folder above the perf map. Not a struct file, which
 *	would keep its locks and write access alive.
 * @mtime: to notice new contents; ctime also changes when a file is deleted
 * @pid: for generated code, the process's id as it sees it
 * @name: its path when it was first seen, or the perf map's from @path
 */
struct cct_file {
	u32 id;
	enum cctrace_file_kind kind;
	struct xarray pieces;
	struct cct_file_key key;
	struct hlist_node node;
	struct path path;
	s64 mtime;
	pid_t pid;
	char name[];
};

struct cct_files {
	struct xarray by_id;
	/* Serializes additions, and guards the rest. */
	struct mutex lock;
	struct hlist_head *buckets;
	size_t bytes;
};

void cct_files_setup(struct cct_files *files);
int cct_files_alloc(struct cct_files *files);
void cct_files_free(struct cct_files *files);

/* These two find or add an entry. They sleep, and fail with an ERR_PTR(). */
struct cct_file *cct_file_for_mapping(struct cct_files *files, struct file *mapped);
struct cct_file *cct_file_for_jit(struct cct_files *files, struct task_struct *task,
				  struct mm_struct *mm, unsigned long address);

static inline struct cct_file *cct_file_by_id(struct cct_files *files, u32 id)
{
	return xa_load(&files->by_id, id);
}

void cct_file_describe(const struct cct_file *file, struct cctrace_file *info);
struct file *cct_file_open(const struct cct_file *file);

#endif /* CCTRACE_CODE_FILES_H */
