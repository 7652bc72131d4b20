/* SPDX-License-Identifier: GPL-2.0-only */
/* The two ways in from user space: the device, and generic netlink. */
#ifndef CCTRACE_CONTROL_H
#define CCTRACE_CONTROL_H

#include <linux/fs.h>

struct cct_session;
struct cct_tables;

int cct_device_init(void);
void cct_device_exit(void);
int cct_netlink_init(void);
void cct_netlink_exit(void);

/* Returns why the caller may not use the module, or NULL if it may. */
const char *cct_refusal(void);

long cct_file_ioctl(struct cct_tables *tables, unsigned int request, unsigned long arg);

/* Returns NULL if @file is not an open of the device. */
struct cct_session *cct_session_of(struct file *file);

#endif /* CCTRACE_CONTROL_H */
