// SPDX-License-Identifier: GPL-2.0-only
#include <linux/elf.h>
#include <linux/jhash.h>
#include <linux/magic.h>
#include <linux/pagemap.h>

#include "code/contents.h"
#include "compat/fs.h"

#define NT_GNU_BUILD_ID	3
#define NT_GO_BUILD_ID	4
#define MAX_ID_BYTES	128

static s64 to_ns(struct timespec64 time)
{
	return timespec64_to_ns(&time);
}

static struct page *get_first_page(struct inode *inode)
{
	struct page *page = find_get_page(inode->i_mapping, 0);

	if (!page || PageUptodate(page))
		return page;
	put_page(page);
	return NULL;
}

bool cct_is_plain_memory(struct inode *inode)
{
	bool is_memfd = inode->i_sb->s_magic == TMPFS_MAGIC && !inode->i_nlink;
	struct page *page = is_memfd ? get_first_page(inode) : NULL;
	bool plain = page && memcmp(page_address(page), ELFMAG, SELFMAG);

	if (page)
		put_page(page);
	return plain;
}

/* The page can change as we read it, so each size is loaded once. */
static void read_notes(struct cct_contents *contents, const void *page, u64 at, u64 end)
{
	const size_t head = sizeof(Elf64_Nhdr) + sizeof("GNU");

	while (at + head <= end) {
		const Elf64_Nhdr *note = page + at;
		u64 name_size = READ_ONCE(note->n_namesz), size = READ_ONCE(note->n_descsz);
		bool go = note->n_type == NT_GO_BUILD_ID && !memcmp(note + 1, "Go", sizeof("Go"));
		bool gnu = note->n_type == NT_GNU_BUILD_ID && !memcmp(note + 1, "GNU", sizeof("GNU"));

		if ((go || gnu) && size <= MAX_ID_BYTES && at + head + size <= end)
			contents->build_id = jhash(page + at + head, size, contents->build_id) ?: 1;
		contents->go |= go;
		at += sizeof(*note) + ALIGN(name_size, 4) + ALIGN(size, 4);
	}
}

/* Linkers put program headers and notes in the first page. */
static void read_build_id(struct cct_contents *contents, const void *page)
{
	const Elf64_Ehdr *elf = page;
	const Elf64_Phdr *segment = page + sizeof(*elf);
	unsigned int left = READ_ONCE(elf->e_phnum);

	if (memcmp(elf->e_ident, ELFMAG, SELFMAG) || elf->e_phoff != sizeof(*elf))
		return;
	for (; left && (const void *)(segment + 1) <= page + PAGE_SIZE; left--, segment++) {
		u64 offset = READ_ONCE(segment->p_offset);

		if (segment->p_type == PT_NOTE && offset < PAGE_SIZE && IS_ALIGNED(offset, 4))
			read_notes(contents, page, offset,
				   offset + min_t(u64, READ_ONCE(segment->p_filesz), PAGE_SIZE - offset));
	}
}

bool cct_contents_read(struct cct_contents *contents, struct inode *inode)
{
	struct page *page = get_first_page(inode);

	*contents = (struct cct_contents) {
		.size = i_size_read(inode),
		.mtime = to_ns(inode_get_mtime(inode)),
		.ctime = to_ns(inode_get_ctime(inode)),
	};
	if (!page)
		return false;
	read_build_id(contents, page_address(page));
	put_page(page);
	return true;
}

bool cct_contents_untouched(const struct cct_contents *contents, struct inode *inode)
{
	return contents->size == i_size_read(inode) &&
	       READ_ONCE(contents->ctime) == to_ns(inode_get_ctime(inode)) &&
	       READ_ONCE(contents->mtime) == to_ns(inode_get_mtime(inode));
}

enum cct_verdict cct_contents_compare(struct cct_contents *contents, struct inode *inode)
{
	struct cct_contents now;
	bool cached = cct_contents_read(&now, inode);

	if (now.size != contents->size)
		return CCT_CHANGED;
	if (now.ctime == contents->ctime && now.mtime == contents->mtime) {
		/* The first page may have been absent until now. */
		contents->build_id = contents->build_id ?: now.build_id;
		return CCT_SAME;
	}
	if (!contents->build_id || !cached)
		return CCT_UNSURE;
	if (now.build_id != contents->build_id)
		return CCT_CHANGED;
	WRITE_ONCE(contents->mtime, now.mtime);
	WRITE_ONCE(contents->ctime, now.ctime);
	return CCT_SAME;
}
