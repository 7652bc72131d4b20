/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps maps up with their address spaces. */
#ifndef CCTRACE_CODE_UPDATE_H
#define CCTRACE_CODE_UPDATE_H

#include "code/map.h"

/**
 * cct_map_note_change() - some addresses were mapped, or given a new protection
 * @map: that of their address space, whose mmap lock is held
 * @vma: what is there now, or is being moved there
 * @changed: the addresses
 *
 * Context: Any.
 * Return: whether to update the map soon, and not only once a walk needs it.
 */
bool cct_map_note_change(struct cct_map *map, struct vm_area_struct *vma,
			 struct cct_interval changed);

/* Any context. Whether generated code at @address may no longer be there. */
bool cct_map_doubts(const struct cct_map *map, u64 address);

/* A parent's map, on its way to the child. @changed covers all that its log had. */
struct cct_heritage {
	struct cct_view view;
	struct cct_interval changed;
	bool switches_stacks;
};

/* At a fork by current, with interrupts off. It sets no ranges if they are in doubt. */
void cct_map_bequeath(struct cct_map *parent, struct cct_heritage *heritage);

/*
 * These sleep. @task uses the map's address space, and the caller has a current->fs.
 * They fail with -ENOMEM, -EBUSY at a cap, or -EAGAIN if the mmap lock was not to be had.
 */
int cct_map_update(struct cct_maps *maps, struct cct_map *map, struct task_struct *task);
/* A walk has met an address that the map lacks. -ENOENT says that it is no code. */
int cct_map_learn(struct cct_maps *maps, struct cct_map *map, struct task_struct *task,
		  u64 address);
/* For current, which is new. An update must follow. */
int cct_map_inherit(struct cct_maps *maps, struct cct_map *map, struct cct_heritage *heritage);

#endif /* CCTRACE_CODE_UPDATE_H */
