// SPDX-License-Identifier: GPL-2.0-only
/* Slow calls, a contended lock and leaks. Each parameter is written a number. */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <trace/events/kmem.h>

#include "test.h"

#define MAX_LEAKS	64

struct object {
	char bytes[96];
	struct rcu_head rcu;
};

static DEFINE_MUTEX(test_mutex);
static struct kmem_cache *cache;
static void *blocks[MAX_LEAKS], *objects[MAX_LEAKS];
static struct page *pages[MAX_LEAKS];

static FRAME long test_descend(long depth, long milliseconds)
{
	long below = -1;

	if (depth)
		below = test_descend(depth - 1, milliseconds);
	else if (milliseconds)
		msleep(milliseconds);
	barrier();
	return below + 1;
}

static FRAME void hold_mutex(long milliseconds)
{
	mutex_lock(&test_mutex);
	msleep(milliseconds);
	mutex_unlock(&test_mutex);
	barrier();
}

static FRAME void leak_blocks(long count)
{
	while (count--)
		blocks[count] = kmalloc(500, GFP_KERNEL);
}

static FRAME void leak_objects(long count)
{
	while (count--)
		objects[count] = kmem_cache_alloc(cache, GFP_KERNEL);
}

static FRAME void free_in_every_way(void)
{
	void *many[3] = { kmem_cache_alloc(cache, GFP_KERNEL), kmem_cache_alloc(cache, GFP_KERNEL),
			  kmem_cache_alloc(cache, GFP_KERNEL) };
	struct object *object = kmalloc(sizeof(*object), GFP_KERNEL);

	kmem_cache_free(cache, many[0]);
	kmem_cache_free_bulk(cache, 2, many + 1);
	kfree_rcu(object, rcu);
	kfree(krealloc(kmalloc(8, GFP_KERNEL), 5000, GFP_KERNEL));
	__free_pages(alloc_pages(GFP_KERNEL, 2), 2);
	barrier();
}

/* Of two pages, the first is freed. */
static FRAME void leak_pages(long count)
{
	while (count--) {
		pages[count] = alloc_pages(GFP_KERNEL | __GFP_NOFAIL, 1);
		split_page(pages[count], 1);
		__free_page(pages[count]);
	}
}

static void free_leaks(struct work_struct *work)
{
	unsigned int i;

	for (i = 0; i < MAX_LEAKS; i++) {
		kfree(xchg(&blocks[i], NULL));
		if (objects[i])
			kmem_cache_free(cache, xchg(&objects[i], NULL));
		if (pages[i])
			__free_page(xchg(&pages[i], NULL) + 1);
	}
}
static DECLARE_WORK(free_work, free_leaks);

static FRAME void leak(long count)
{
	/* A task that is not traced frees those of the last time. */
	schedule_work(&free_work);
	flush_work(&free_work);
	leak_blocks(count);
	leak_objects(count);
	leak_pages(count);
	while (count--)
		free_in_every_way();
}

/* As if a block had been freed in a way that raises no event, and been given out again. */
static FRAME void allocate_twice(void)
{
	void *block = kmalloc(8, GFP_KERNEL);

	trace_kmalloc(_RET_IP_, block, 8, 8, GFP_KERNEL, NUMA_NO_NODE);
	kfree(block);
}

static int act_on_write(const char *text, const struct kernel_param *parameter)
{
	long number;

	if (kstrtol(text, 0, &number) || number < 0)
		return -EINVAL;
	if (!strcmp(parameter->name, "descend")) {
		test_descend(2, number);
		return 0;
	}
	if (!strcmp(parameter->name, "hold_mutex")) {
		/* Or the second writer would wait for this one there. */
		kernel_param_unlock(THIS_MODULE);
		hold_mutex(number);
		kernel_param_lock(THIS_MODULE);
		return 0;
	}
	if (!strcmp(parameter->name, "leak_in_secret")) {
		allocate_twice();
		return 0;
	}
	cache = cache ?: kmem_cache_create("cctrace_test", 256, 0, 0, NULL);
	if (!cache || number > MAX_LEAKS)
		return -ENOMEM;
	leak(number);
	return 0;
}

module_param_call(descend, act_on_write, NULL, NULL, 0200);
module_param_call(hold_mutex, act_on_write, NULL, NULL, 0200);
module_param_call(leak, act_on_write, NULL, NULL, 0200);
module_param_call(leak_in_secret, act_on_write, NULL, NULL, 0200);

void test_spans_stop(void)
{
	free_leaks(NULL);
	kmem_cache_destroy(cache);
}
