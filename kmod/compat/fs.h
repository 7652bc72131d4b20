/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels: files and inodes. */
#ifndef CCTRACE_COMPAT_FS_H
#define CCTRACE_COMPAT_FS_H

#include <linux/fs.h>

#ifndef CCT_HAVE_FILE_USER_PATH
#define file_user_path(file)	(&(file)->f_path)
#endif

#ifndef CCT_HAVE_INODE_GET_CTIME
#define inode_get_ctime(inode)	((inode)->i_ctime)
#endif

#ifndef CCT_HAVE_INODE_GET_MTIME
#define inode_get_mtime(inode)	((inode)->i_mtime)
#endif

#endif /* CCTRACE_COMPAT_FS_H */
