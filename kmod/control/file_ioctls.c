// SPDX-License-Identifier: GPL-2.0-only
/* The requests on the device that are about one file. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>

#include "code/release.h"
#include "code/tables.h"
#include "control/control.h"

static struct user_namespace *user_ns_of(const struct cct_pin *pin)
{
	return pin->path.dentry->d_sb->s_user_ns;
}

static void describe_access(struct cctrace_file_access *access, const struct cct_pin *pin)
{
	const struct group_info *groups = pin->cred->group_info;
	unsigned int i;

	access->device = pin->path.dentry->d_sb->s_dev;
	access->user_ns = user_ns_of(pin) == &init_user_ns ? 0 : user_ns_of(pin)->ns.inum;
	access->uid = from_kuid(&init_user_ns, pin->cred->fsuid);
	access->gid = from_kgid(&init_user_ns, pin->cred->fsgid);
	access->nr_groups = min(groups->ngroups, CCTRACE_MAX_GROUPS);
	for (i = 0; i < access->nr_groups; i++)
		access->groups[i] = from_kgid(&init_user_ns, groups->gid[i]);
}

static struct file *describe_and_open(struct cct_files *files, struct cct_file *file,
				      struct cctrace_file_access *access, bool path_only)
{
	struct file *opened;
	struct cct_pin pin;
	int err;

	access->file.id = file->id;
	access->file.kind = file->kind;
	access->file.pid = file->pid;
	access->file.base = file->base;
	access->jit_dump = READ_ONCE(file->jit_dump);
	access->size = file->contents.size;
	strscpy(access->file.path, file->name, sizeof(access->file.path));

	/* A client that opens the file here will not ask again after reading it. */
	err = cct_file_pin(files, file, !path_only, &pin);
	if (err)
		return ERR_PTR(err);
	describe_access(access, &pin);
	/* After a copy-up, an overlay's path leads to another inode. */
	if (file->key.inode && d_real_inode(pin.path.dentry) != file->key.inode)
		opened = ERR_PTR(-ESTALE);
	else if (path_only || file->kind == CCTRACE_FILE_JIT)
		opened = dentry_open(&pin.path, O_PATH, current_cred());
	else	/* O_NONBLOCK: the holder of a lease must not be able to stall us. */
		opened = dentry_open(&pin.path, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
	cct_pin_drop(&pin);
	return opened;
}

/* The descriptor is installed last: once it is, nothing may fail. */
static long hand_over(struct cct_files *files, struct cct_file *file, void __user *user,
		      bool path_only)
{
	struct cctrace_file_access *access = kzalloc(sizeof(*access), GFP_KERNEL);
	struct file *opened;
	long err = 0;
	int fd;

	if (!access)
		return -ENOMEM;
	opened = describe_and_open(files, file, access, path_only);
	fd = IS_ERR(opened) ? PTR_ERR(opened) : get_unused_fd_flags(O_CLOEXEC);
	access->file.fd = fd;
	if (copy_to_user(user, access, path_only ? sizeof(*access) : sizeof(access->file)))
		err = -EFAULT;
	kfree(access);

	if (fd >= 0 && !err) {
		fd_install(fd, opened);
		return 0;
	}
	if (fd >= 0)
		put_unused_fd(fd);
	if (!IS_ERR(opened))
		fput(opened);
	return err;
}

static struct ns_common *hold_user_ns(struct ns_common *ns)
{
	return &get_user_ns(container_of(ns, struct user_namespace, ns))->ns;
}

static long open_user_ns(struct cct_files *files, struct cct_file *file)
{
	struct cct_pin pin;
	long ret = cct_file_pin(files, file, false, &pin);

	if (ret)
		return ret;
	ret = user_ns_of(&pin) == &init_user_ns ? -EINVAL :
	      open_related_ns(&user_ns_of(&pin)->ns, hold_user_ns);
	cct_pin_drop(&pin);
	return ret;
}

static long add_file(struct cct_files *files, unsigned int fd)
{
	struct file *opened = fget_raw(fd);
	struct cct_file *file;
	long id = -EINVAL;

	if (!opened)
		return -EBADF;
	if (S_ISREG(file_inode(opened)->i_mode))
		id = cct_file_for_mapping(files, opened, NULL);
	fput(opened);

	file = id > 0 ? cct_file_get(files, id) : NULL;
	if (file)
		WRITE_ONCE(file->seen, true);
	cct_file_put(file);
	return id;
}

static long on_file(struct cct_tables *tables, struct cct_file *file, unsigned int request,
		    void __user *user)
{
	struct cctrace_file_release release;
	struct cctrace_upload upload;

	switch (request) {
	case CCTRACE_IOC_FILE:
	case CCTRACE_IOC_LOCATE:
		return hand_over(tables->files, file, user, request == CCTRACE_IOC_LOCATE);
	case CCTRACE_IOC_UPLOAD:
		if (copy_from_user(&upload, user, sizeof(upload)))
			return -EFAULT;
		return cct_tables_upload(tables, file, upload.id.index, u64_to_user_ptr(upload.data),
					 upload.size);
	case CCTRACE_IOC_RELEASE:
		if (copy_from_user(&release, user, sizeof(release)))
			return -EFAULT;
		cct_file_release(tables->files, file, release.serial);
		return 0;
	case CCTRACE_IOC_USER_NS:
		return open_user_ns(tables->files, file);
	case CCTRACE_IOC_VERIFY:
		return cct_file_verify(tables->files, file, true);
	default:
		if (!cct_has_flag(tables->core, CCTRACE_F_FILE_EVENTS))
			return -EINVAL;
		cct_tables_refuse(tables, file, CCTRACE_ENDING_FILE_UNREADABLE);
		return 0;
	}
}

long cct_file_ioctl(struct cct_tables *tables, unsigned int request, unsigned long arg)
{
	struct cct_file *file;
	u32 id = arg;
	long ret;

	switch (request) {
	case CCTRACE_IOC_ADD_FILE:
		return add_file(tables->files, arg);
	case CCTRACE_IOC_FILE:
	case CCTRACE_IOC_LOCATE:
	case CCTRACE_IOC_UPLOAD:
	case CCTRACE_IOC_RELEASE:
		/* Each of their structures begins with the id. */
		if (get_user(id, (u32 __user *)arg))
			return -EFAULT;
		break;
	case CCTRACE_IOC_USER_NS:
	case CCTRACE_IOC_VERIFY:
	case CCTRACE_IOC_UNREADABLE:
		break;
	default:
		return -ENOTTY;
	}

	file = cct_file_get(tables->files, id);
	ret = file ? on_file(tables, file, request, (void __user *)arg) : -ENOENT;
	cct_file_put(file);
	return ret;
}
