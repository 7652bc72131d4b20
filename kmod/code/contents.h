/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a file still holds what it held, told without any I/O. Times change with
 * touch, chmod and links too, so where there is a build id, that decides.
 */
#ifndef CCTRACE_CODE_CONTENTS_H
#define CCTRACE_CODE_CONTENTS_H

#include <linux/fs.h>

/**
 * struct cct_contents - one version of a file
 * @size: in bytes
 * @mtime: in nanoseconds
 * @ctime: likewise
 * @build_id: a hash of its build ids, or 0 if none was found
 * @go: one of them is Go's
 */
struct cct_contents {
	loff_t size;
	s64 mtime;
	s64 ctime;
	u32 build_id;
	bool go;
};

enum cct_verdict { CCT_SAME, CCT_UNSURE, CCT_CHANGED };

/* Returns whether the first page, where a build id would be, was in memory. */
bool cct_contents_read(struct cct_contents *contents, struct inode *inode);
bool cct_contents_untouched(const struct cct_contents *contents, struct inode *inode);
/* If they are the same, @contents gets the new times. */
enum cct_verdict cct_contents_compare(struct cct_contents *contents, struct inode *inode);

/* Tells a JIT's memfd from a program in one. */
bool cct_is_plain_memory(struct inode *inode);

#endif /* CCTRACE_CODE_CONTENTS_H */
