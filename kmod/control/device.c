// SPDX-License-Identifier: GPL-2.0-only
/* /dev/cctrace: rings, unwind tables and files. */
#include <linux/kallsyms.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/uaccess.h>

#include "compat/mm.h"
#include "control/control.h"
#include "session.h"
#include "stack/interpreter.h"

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
	struct cct_ring *ring;

	if (cct_phase(&session->core) < CCT_CONFIGURED)
		return -EBADFD;

	pages = 1 + session->core.config.ring_bytes / PAGE_SIZE;
	if (vma->vm_pgoff % pages || vma_pages(vma) != pages ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	cpu = vma->vm_pgoff / pages;
	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return -ENXIO;
	ring = per_cpu_ptr(session->rings, cpu);
	if (!ring->shared)
		return -ENXIO;

	/* A child's copy would keep the session open. */
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	return cct_ring_mmap(ring, vma);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct cct_session *session = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &session->core.pollers, table);
	if (cct_phase(&session->core) < CCT_CONFIGURED)
		return 0;

	if (cct_rings_are_ready(&session->core, session->rings))
		events |= EPOLLIN | EPOLLRDNORM;
	if (poll_requested_events(table) & EPOLLPRI &&
	    cct_tables_any_wanted(&session->tables))
		events |= EPOLLPRI;
	return events;
}

static long ioctl_wanted(struct cct_session *session, struct cctrace_piece_id __user *user)
{
	struct cctrace_piece_id id;

	if (!cct_tables_take_wanted(&session->tables, &id))
		return -EAGAIN;
	return copy_to_user(user, &id, sizeof(id)) ? -EFAULT : 0;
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
	case CCTRACE_IOC_WANTED:
		return ioctl_wanted(session, user);
	case CCTRACE_IOC_SYMBOL:
		return ioctl_symbol(user);
	case CCTRACE_IOC_RUNTIME:
		return cct_add_runtime(&session->walker, user);
	case CCTRACE_IOC_HURRY:
		cct_tables_hurry(&session->tables);
		return 0;
	default:
		return cct_file_ioctl(&session->tables, request, arg);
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
