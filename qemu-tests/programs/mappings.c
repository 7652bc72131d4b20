// SPDX-License-Identifier: GPL-2.0-only
/* Code that comes, goes and moves. */
#include "scene.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

typedef void (*function)(void);

static long count;

static FRAME void call(function callee)
{
	callee();
	NO_TAIL_CALL();
}

static void *load(const char *library, const char *name, void **handle)
{
	*handle = dlopen(library, RTLD_NOW);
	if (!*handle)
		errx(1, "%s", dlerror());
	return dlsym(*handle, name);
}

static FRAME void run_reuse(void)
{
	for (long i = 0; i < count; i++) {
		void *handle, *red, *blue;

		red = load("$ORIGIN/libred.so", "red", &handle);
		call(red);
		dlclose(handle);
		blue = load("$ORIGIN/libblue.so", "blue", &handle);
		call(blue);
		dlclose(handle);
		if (red != blue)
			errx(1, "the address was not used again");
	}
}

static char *page_of(void *address)
{
	return (char *)((unsigned long)address & -PAGE);
}

static void move(char *from, char *to)
{
	if (mremap(from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to)
		err(1, "mremap");
}

/* Two pages of code change places. Neither the count of such pages nor an address changes. */
static FRAME void run_mremap(void)
{
	char *spare = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *handle;
	void *here = load("$ORIGIN/libred.so", "red", &handle);
	void *there = load("$ORIGIN/libblue.so", "blue", &handle);

	for (long i = 0; i < 2 * count; i++) {
		call(here);
		move(page_of(here), spare);
		move(page_of(there), page_of(here));
		move(spare, page_of(there));
	}
}

static FRAME void run_stripped(void)
{
	void *handle;
	function (*exported)(void) = load("$ORIGIN/libstripped.so", "exported", &handle);

	call(exported());
	NO_TAIL_CALL();
}

static FRAME void runtime_helper(void)
{
	mark();
}

static const unsigned char generated[] = CALLING_CODE;

static FRAME void enter_generated(void *code)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	fprintf(map, "%p %zx generated code\n", code, sizeof(generated));
	fclose(map);
	for (long i = 0; i < count; i++)
		((void (*)(function))code)(runtime_helper);
}

static FRAME void run_anonymous(void)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	write_code(code, generated, sizeof(generated));
	mprotect(code, PAGE, PROT_READ | PROT_EXEC);
	enter_generated(code);
	NO_TAIL_CALL();
}

static FRAME void run_huge(void)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	if (code == MAP_FAILED)
		err(1, "mmap");
	enter_generated(memcpy(code, generated, sizeof(generated)));
	NO_TAIL_CALL();
}

static FRAME void run_memfd(void)
{
	int fd = memfd_create("code", 0);

	if (write(fd, generated, sizeof(generated)) < 0)
		err(1, "write");
	enter_generated(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0));
	NO_TAIL_CALL();
}

/* One page of code, and where in it the function is. */
struct kind {
	char letter;
	int fd;
	long offset;
};

static struct kind kind_of(const char *library, const char *name)
{
	void *handle, *function = load(library, name, &handle);
	Dl_info info;

	dladdr(function, &info);
	return (struct kind){ *name, open(info.dli_fname, O_RDONLY), function - info.dli_fbase };
}

#define SLOTS	300

static char *slots;
static const struct kind *kind_in[SLOTS];

/* Gives a few slots in a row other code, or none. */
static void change_slots(const struct kind *kind)
{
	for (long slot = random() % SLOTS, n = 1 + random() % 3; n-- && slot < SLOTS; slot++) {
		char *page = slots + slot * PAGE;

		kind_in[slot] = kind;
		if (!kind) {
			mprotect(page, PAGE, PROT_NONE);
		} else if (kind->fd >= 0) {
			mmap(page, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, kind->fd,
			     kind->offset & -PAGE);
		} else {
			mmap(page, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
			mprotect(memcpy(page, generated, sizeof(generated)), PAGE, PROT_EXEC);
		}
	}
}

static FRAME void call_a_slot(void)
{
	long slot = random() % SLOTS;

	if (kind_in[slot] && write(STDOUT_FILENO, &kind_in[slot]->letter, 1) == 1)
		((void (*)(function))slots + slot * PAGE + kind_in[slot]->offset % PAGE)(runtime_helper);
	NO_TAIL_CALL();
}

/* Changes and calls code at random, with forks in between. It prints a letter for each call. */
static FRAME void run_shuffle(void)
{
	const struct kind kinds[] = {
		kind_of("$ORIGIN/libred.so", "red"), kind_of("$ORIGIN/libblue.so", "blue"), { 'g', -1, 0 }
	};

	slots = mmap(NULL, SLOTS * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (long i = 1; i <= count; i++) {
		for (long n = random() % 100 ? random() % 3 : 40; n--;)
			change_slots(random() % 4 ? &kinds[random() % 3] : NULL);
		if (i % 100 == 0 && fork())
			exit(wait(NULL) < 0);
		call_a_slot();
	}
}

MODES({ "anonymous", run_anonymous }, { "huge", run_huge }, { "memfd", run_memfd },
      { "mremap", run_mremap }, { "reuse", run_reuse }, { "shuffle", run_shuffle },
      { "stripped", run_stripped })
