/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fixed number of objects, taken and returned in any context. They are in
 * vmalloc memory and keep their contents while they are free.
 */
#ifndef CCTRACE_CORE_POOL_H
#define CCTRACE_CORE_POOL_H

#include <linux/bitmap.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>

struct cct_pool {
	void *objects;
	unsigned long *taken;
	size_t size;
	unsigned int nr;
};

static inline int cct_pool_init(struct cct_pool *pool, unsigned int nr, size_t size)
{
	pool->objects = vcalloc(nr, size);
	pool->taken = bitmap_zalloc(nr, GFP_KERNEL);
	if (!pool->objects || !pool->taken)
		return -ENOMEM;
	pool->size = size;
	pool->nr = nr;
	return 0;
}

static inline void cct_pool_free(struct cct_pool *pool)
{
	bitmap_free(pool->taken);
	vfree(pool->objects);
}

static inline void *cct_pool_object(const struct cct_pool *pool, unsigned int index)
{
	return pool->objects + index * pool->size;
}

static inline void *cct_pool_get(struct cct_pool *pool)
{
	/* Each CPU starts in a part of its own. */
	unsigned int first = raw_smp_processor_id() * pool->nr / nr_cpu_ids;
	unsigned int index = first;

	for_each_clear_bit_from(index, pool->taken, pool->nr)
		if (!test_and_set_bit_lock(index, pool->taken))
			return cct_pool_object(pool, index);
	for_each_clear_bit(index, pool->taken, first)
		if (!test_and_set_bit_lock(index, pool->taken))
			return cct_pool_object(pool, index);
	return NULL;
}

static inline void cct_pool_put(struct cct_pool *pool, void *object)
{
	clear_bit_unlock((object - pool->objects) / pool->size, pool->taken);
}

#endif /* CCTRACE_CORE_POOL_H */
