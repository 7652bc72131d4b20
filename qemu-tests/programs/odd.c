// SPDX-License-Identifier: GPL-2.0-only
/* Chains through unusual code: other stacks, false rules, and code that has been moved or packed. */
#include "scene.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ffi.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#define STACK	(1L << 20)

#define ASSEMBLY(name, body)							\
	__asm__(".text; .type " #name ", @function;" #name ": .cfi_startproc;"	\
		body "; .cfi_endproc; .size " #name ", . - " #name);		\
	void name(void (*callee)(void), char *stack)

static long count;

static FRAME void leaf(void)
{
	for (long i = 0; i < count; i++)
		mark();
}

/* These call @callee on @stack. The frame address is then in the frame pointer, or [[sp] + 8] + 16. */
ASSEMBLY(by_register, BY_REGISTER);
ASSEMBLY(by_two_loads, BY_TWO_LOADS);

static FRAME void *on_other_stacks(void *area)
{
	by_register(leaf, area + STACK);
	by_register(leaf, area + 3 * STACK);
	by_two_loads(leaf, area + STACK);
	by_two_loads(leaf, area + 3 * STACK);
	return NULL;
}

static char *new_memory(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static FRAME void run_stacks(void)
{
	char *area = new_memory(3 * STACK);

	pthread_join(spawn_on(area + STACK, STACK, on_other_stacks, (long)area), NULL);
}

static FRAME void fiber_entry(void)
{
	leaf();
	_exit(0);
}

ASSEMBLY(enter_fiber, ENTER_FIBER);

static FRAME void run_fiber(void)
{
	enter_fiber(fiber_entry, new_memory(STACK) + STACK);
}

/* The unwind data forgets two pushes, and so takes @stack for the return address. */
ASSEMBLY(forgetful, FORGETFUL);

static FRAME void run_false_rules(void)
{
	forgetful(leaf, NULL);
	forgetful(leaf, (char *)0x1234);
	forgetful(leaf, (char *)fiber_entry);
	NO_TAIL_CALL();
}

static FRAME void middle(void)
{
	leaf();
	NO_TAIL_CALL();
}

static void move_text(int is_patched)
{
	extern char _init[], etext[];
	char *text = (char *)((long)_init & -PAGE);
	size_t size = (etext - text + PAGE - 1) & -PAGE;
	char *copy = memcpy(new_memory(size), text, size);

	copy[size - 1] += is_patched;
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text)
		err(1, "mremap");
}

static FRAME void run_moved(void)
{
	move_text(0);
	say("ready");
	getchar();
	middle();
	NO_TAIL_CALL();
}

static FRAME void run_patched(void)
{
	move_text(1);
	middle();
	NO_TAIL_CALL();
}

/* Runs red() from a copy of its library, five pages into ./packed. */
static FRAME void run_packed(void)
{
	void *red = dlsym(dlopen("$ORIGIN/libred.so", RTLD_NOW), "red");
	int packed = open("packed", O_RDWR | O_CREAT, 0600);
	long sent;
	Dl_info info;
	char *image;

	dladdr(red, &info);
	if (write(packed, "PK", 2) < 0 || lseek(packed, 5 * PAGE, SEEK_SET) < 0)
		err(1, "packed");
	sent = sendfile(packed, open(info.dli_fname, O_RDONLY), NULL, 1 << 20);
	image = mmap(NULL, sent, PROT_READ | PROT_EXEC, MAP_PRIVATE, packed, 5 * PAGE);
	for (long i = 0; i < count; i++)
		((void (*)(void))image + (red - info.dli_fbase))();
}

static FRAME void handler(ffi_cif *cif, void *result, void **arguments, void *data)
{
	(void)cif, (void)result, (void)arguments, (void)data;
}

static FRAME void call_often(void (*callee)(void))
{
	begin_phase();
	while (!has_input())
		for (int i = 0; i < 100000; i++)
			callee();
	end_phase();
}

static FRAME void run_closure(void)
{
	static ffi_cif cif;
	void *code;
	ffi_closure *closure = ffi_closure_alloc(sizeof(*closure), &code);

	ffi_prep_cif(&cif, FFI_DEFAULT_ABI, 0, &ffi_type_void, NULL);
	ffi_prep_closure_loc(closure, &cif, handler, NULL, code);
	call_often(code);
	NO_TAIL_CALL();
}

MODES({ "closure", run_closure }, { "false_rules", run_false_rules }, { "fiber", run_fiber },
      { "moved", run_moved }, { "packed", run_packed }, { "patched", run_patched },
      { "stacks", run_stacks })
