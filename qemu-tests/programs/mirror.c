// SPDX-License-Identifier: GPL-2.0-only
/*
 * mirror FOLDER FUSE-ARGUMENTS...
 *
 * A file system that shows FOLDER. While FOLDER/stall exists it takes requests and answers none,
 * as sshfs does once its server is gone.
 */
#define FUSE_USE_VERSION 31
#include "scene.h"

#include <errno.h>
#include <fcntl.h>
#include <fuse.h>

static int folder;

static const char *when_ready(const char *path)
{
	while (!faccessat(folder, "stall", F_OK, 0))
		usleep(50000);
	return path[1] ? path + 1 : ".";
}

static int get_status(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	return fstatat(folder, when_ready(path), status, 0) ? -errno : 0;
}

static int open_file(const char *path, struct fuse_file_info *file)
{
	int fd = openat(folder, when_ready(path), O_RDONLY);

	file->fh = fd;
	file->keep_cache = 1;
	return fd < 0 ? -errno : 0;
}

static int read_file(const char *path, char *to, size_t size, off_t at, struct fuse_file_info *file)
{
	when_ready(path);
	return pread(file->fh, to, size, at);
}

static int close_file(const char *path, struct fuse_file_info *file)
{
	(void)path;
	return close(file->fh);
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.getattr = get_status,
		.open = open_file,
		.read = read_file,
		.release = close_file,
	};

	folder = argc > 1 ? open(argv[1], O_PATH) : -1;
	if (folder < 0)
		err(2, "the folder");
	return fuse_main(argc - 1, argv + 1, &operations, NULL);
}
