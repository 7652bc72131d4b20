// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pagemap.h>
#include <linux/sizes.h>

#include "code/moved.h"
#include "compat/mm.h"

/* From one segment to the next, linkers move addresses ahead of offsets by one of these. */
static const long shifts[] = { 0, SZ_4K, -SZ_4K, SZ_2M, -SZ_2M, SZ_64K, -SZ_64K };

enum likeness { UNKNOWN, SAME, DIFFERENT };

static enum likeness compare_page(struct mm_struct *mm, unsigned long address, struct file *file,
				  pgoff_t index)
{
	struct page *original = find_get_page(file->f_mapping, index), *copy;
	enum likeness likeness = UNKNOWN;

	if (!original)
		return UNKNOWN;
	if (PageUptodate(original) && cct_get_remote_page(mm, address, FOLL_NOFAULT, &copy) == 1) {
		likeness = memcmp(page_address(copy), page_address(original), PAGE_SIZE) ? DIFFERENT :
											    SAME;
		put_page(copy);
	}
	put_page(original);
	return likeness;
}

static bool is_copy_of(struct vm_area_struct *vma, struct file *file, loff_t offset)
{
	loff_t size = i_size_read(file_inode(file));
	enum likeness likeness = UNKNOWN;
	unsigned long at;

	if (offset < 0 || !PAGE_ALIGNED(offset) ||
	    offset + (vma->vm_end - vma->vm_start) > PAGE_ALIGN(size))
		return false;
	for (at = vma->vm_start; at < vma->vm_end && likeness != DIFFERENT; at += PAGE_SIZE) {
		likeness = compare_page(vma->vm_mm, at, file,
					(offset + (at - vma->vm_start)) >> PAGE_SHIFT) ?: likeness;
		cond_resched();
	}
	return likeness == SAME;
}

/*
 * The rest of the program is still mapped from its file, on one side or the other. With large pages
 * in mind, a linker can leave a gap before the data.
 */
struct file *cct_origin_of_copy(struct vm_area_struct *vma, u64 *offset)
{
	struct vm_area_struct *neighbours[] = {
		vma_lookup(vma->vm_mm, vma->vm_start - 1), find_vma(vma->vm_mm, vma->vm_end)
	};
	unsigned int side, i;

	for (side = 0; !(vma->vm_flags & VM_WRITE) && side < ARRAY_SIZE(neighbours); side++) {
		struct vm_area_struct *near = neighbours[side];

		for (i = 0; near && cct_may_be_program(near) && i < ARRAY_SIZE(shifts); i++) {
			*offset = ((u64)near->vm_pgoff << PAGE_SHIFT) + vma->vm_start - near->vm_start +
				  shifts[i];
			if (is_copy_of(vma, near->vm_file, *offset))
				return near->vm_file;
		}
	}
	return NULL;
}
