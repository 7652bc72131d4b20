// SPDX-License-Identifier: GPL-2.0-only
/* /dev/cctrace: rings, unwind tables and files. */
#include <linux/file.h>
#include <linux/kallsyms.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/uaccess.h>

#include "compat/mm.h"
#include "control/control.h"
#include "session.h"

/*
 * CAP_PERFMON would be too little: a table steers reads of other processes'
 * memory, and files are handed over whatever their permissions.
 */
const char *cct_refusal(void)
{
	if (!capable(CAP_SYS_ADMIN))
		return "cctrace needs CAP_SYS_ADMIN";
	if (security_locked_down(LOCKDOWN_PERF))
		return "the kernel is locked down";
	return NULL;
}

static int device_open(struct inode *inode, struct file *file)
{
	if (cct_refusal())
		return -EPERM;

	file->private_data = cct_session_open();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	cct_session_close(file->private_data);
	return 0;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct cct_session *session = file->private_data;
	unsigned long pages, cpu;
	struct cctrace_ring *ring;

	if (cct_phase(&session->core) < CCT_CONFIGURED)
		return -EBADFD;

	pages = 1 + session->core.config.ring_bytes / PAGE_SIZE;
	if (vma->vm_pgoff % pages || vma_pages(vma) != pages ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	cpu = vma->vm_pgoff / pages;
	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return -ENXIO;
	ring = per_cpu_ptr(session->rings, cpu)->shared;
	if (!ring)
		return -ENXIO;

	/* A child's copy would keep the session open. */
	vm_flags_set(vma, VM_DONTCOPY);
	return remap_vmalloc_range(vma, ring, 0);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct cct_session *session = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &session->core.pollers, table);
	if (cct_phase(&session->core) < CCT_CONFIGURED)
		return 0;

	if (cct_rings_are_ready(session->rings))
		events |= EPOLLIN | EPOLLRDNORM;
	if (poll_requested_events(table) & EPOLLPRI &&
	    cct_tables_any_wanted(&session->tables))
		events |= EPOLLPRI;
	return events;
}

/* The descriptor is installed last: once it is, nothing may fail. */
static long ioctl_file(struct cct_session *session, struct cctrace_file __user *user)
{
	struct cctrace_file *info;
	struct cct_file *file;
	struct file *opened;
	long err = 0;
	u32 id;

	if (get_user(id, &user->id))
		return -EFAULT;
	file = cct_file_by_id(&session->files, id);
	if (!file)
		return -ENOENT;
	info = kzalloc(sizeof(*info), GFP_KERNEL);
	if (!info)
		return -ENOMEM;

	cct_file_describe(file, info);
	opened = cct_file_open(file);
	info->fd = IS_ERR(opened) ? PTR_ERR(opened) : get_unused_fd_flags(O_CLOEXEC);
	if (copy_to_user(user, info, sizeof(*info)))
		err = -EFAULT;

	if (info->fd >= 0 && !err) {
		fd_install(info->fd, opened);
	} else {
		if (info->fd >= 0)
			put_unused_fd(info->fd);
		if (!IS_ERR(opened))
			fput(opened);
	}
	kfree(info);
	return err;
}

static long ioctl_add_file(struct cct_session *session, unsigned int fd)
{
	struct file *opened = fget(fd);
	struct cct_file *file = ERR_PTR(-EINVAL);

	if (!opened)
		return -EBADF;
	if (S_ISREG(file_inode(opened)->i_mode))
		file = cct_file_for_mapping(&session->files, opened);
	fput(opened);
	return IS_ERR(file) ? PTR_ERR(file) : file->id;
}

static long ioctl_wanted(struct cct_session *session, struct cctrace_piece_id __user *user)
{
	struct cctrace_piece_id id;

	if (!cct_tables_take_wanted(&session->tables, &id))
		return -EAGAIN;
	return copy_to_user(user, &id, sizeof(id)) ? -EFAULT : 0;
}

static long ioctl_upload(struct cct_session *session, struct cctrace_upload __user *user)
{
	struct cctrace_upload upload;

	if (copy_from_user(&upload, user, sizeof(upload)))
		return -EFAULT;
	return cct_tables_upload(&session->tables, upload.id, u64_to_user_ptr(upload.data),
				 upload.size);
}

static long ioctl_symbol(struct cctrace_symbol __user *user)
{
	char text[KSYM_SYMBOL_LEN];
	u64 address;

	BUILD_BUG_ON(sizeof(text) > sizeof(user->text));
	if (get_user(address, &user->address))
		return -EFAULT;
	sprint_symbol(text, address);
	return copy_to_user(user->text, text, strlen(text) + 1) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	struct cct_session *session = file->private_data;
	void __user *user = (void __user *)arg;

	if (_IOC_TYPE(request) != CCTRACE_IOC_TYPE)
		return -ENOTTY;
	if (cct_phase(&session->core) < CCT_CONFIGURED)
		return -EBADFD;

	switch (request) {
	case CCTRACE_IOC_FILE:
		return ioctl_file(session, user);
	case CCTRACE_IOC_ADD_FILE:
		return ioctl_add_file(session, arg);
	case CCTRACE_IOC_WANTED:
		return ioctl_wanted(session, user);
	case CCTRACE_IOC_UPLOAD:
		return ioctl_upload(session, user);
	case CCTRACE_IOC_SYMBOL:
		return ioctl_symbol(user);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations device_fops = {
	.owner		= THIS_MODULE,
	.open		= device_open,
	.release	= device_release,
	.mmap		= device_mmap,
	.poll		= device_poll,
	.unlocked_ioctl	= device_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= KBUILD_MODNAME,
	.fops	= &device_fops,
	.mode	= 0600,
};

struct cct_session *cct_session_of(struct file *file)
{
	return file->f_op == &device_fops ? file->private_data : NULL;
}

int __init cct_device_init(void)
{
	return misc_register(&device);
}

void cct_device_exit(void)
{
	misc_deregister(&device);
}
