/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * To get huge pages, some programs copy their text to other memory and put that in
 * its place. It is still the file's code, and has the file's names and rules.
 */
#ifndef CCTRACE_CODE_MOVED_H
#define CCTRACE_CODE_MOVED_H

#include <linux/fs.h>
#include <linux/mm.h>
#include <uapi/cctrace.h>

/* Loaders map privately; a JIT shares, to write through a second mapping, or wants huge pages. */
static inline bool cct_may_be_program(struct vm_area_struct *vma)
{
	return vma->vm_file && !(vma->vm_flags & (VM_MAYSHARE | VM_HUGETLB)) &&
	       S_ISREG(file_inode(vma->vm_file)->i_mode) &&
	       vma->vm_pgoff + vma_pages(vma) < CCTRACE_FRAME_OFFSET >> PAGE_SHIFT;
}

/*
 * Returns the file that @vma is a copy of, with the offset of its start; or NULL.
 * Under the mmap lock. It compares only what is in memory, and does no I/O.
 */
struct file *cct_origin_of_copy(struct vm_area_struct *vma, u64 *offset);

#endif /* CCTRACE_CODE_MOVED_H */
