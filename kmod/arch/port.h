/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a port supplies. arch/$(SRCARCH)/ has a Kbuild, the functions that are
 * declared below, and two headers. include/uapi/ numbers its registers.
 *
 * port_user.h, which must also compile in user space:
 *
 *   CCT_MACHINE		its enum cctrace_machine
 *   CCT_NR_REGS		registers are numbered as in DWARF; CCT_IP is the last
 *   CCT_IP, CCT_SP, CCT_FP	the instruction, stack and frame pointers
 *   CCT_LINK			where a call leaves its return address; CCT_IP if on the stack
 *   CCT_RESULT			the register in which a system call returns
 *   CCT_SLOT_REGS		the register of each enum cctrace_slot
 *   CCT_PLAIN_IP_OFFSET	from a plain frame's address to its return address, which
 *				can lie lower on a machine with a link register
 *   CCT_THREAD_ID_REACH	pthread_self() is less than this below the thread pointer
 *   CCT_ENTRY_RULE		initializes the rule at a function's first instruction
 *   cct_needs_no_frame()	whether that rule fits some generated code, by CCT_STUB_WORDS of it
 *   cct_may_end_call()		whether the word of code before an address can end in a call
 *   cct_overwrites_link()	whether an instruction replaces CCT_LINK without a look at it
 *   cct_next_without_link()	the address of the next one, if this one leaves CCT_LINK alone
 *   struct cct_user_regs	@reg by number, and @after_syscall
 *   cct_signal_frame_offset()	from sp in the signal trampoline to a saved register
 *   cct_strip_signature()	the address in a return address that may be signed
 *   cct_load()			loads a user or kernel word, or jumps to a label
 *   cct_loads_begin(), _end()	enclose such loads, with no call among them
 *   cct_clamp()		the smaller of two, even on a mispredicted path
 *
 * port_kernel.h, for any context:
 *
 *   CCT_RED_ZONE		how many bytes below sp a function may use
 *   CCT_CALL_PUSHES		how many bytes a call puts on the stack
 *   CCT_KPROBE_IP_OFFSET	from a kprobe's address to the ip that it reports
 *   CCT_FTRACE_FLAGS		what an ftrace hook needs for cct_argument()
 *   CCT_FTRACE_CALL_WITHIN	how close ftrace's call is to its function's start
 *   CCT_HAS_WATCHPOINTS	whether a module can take hardware breakpoints
 *   struct cct_step_cache	the kernel walker's own; all zeroes is an empty one
 *   cct_mm_id()		names an address space, while its mm_struct is held
 *   cct_thread_pointer()	a task's, as its C library has set it
 *   cct_in_kernel_image()	whether an address is in text that cannot be unloaded
 *   cct_fetch_caller_regs()	does for a probe function what perf does for its own
 *   cct_is_native()		whether user registers are those of a 64-bit program
 *   cct_in_sigreturn()		whether the task is in that system call
 *   cct_in_last_syscall()	whether it is in one that ends the program on success
 *   cct_read_own_memory()	copies from current's user memory, without a fault
 *   cct_return_address_of()	for current, at a user function's entry or exit; or 0
 *   cct_save_user_regs()	fills a struct cct_user_regs
 *   cct_stack_is_unchanged()	whether current has the stack that those registers had
 */
#ifndef CCTRACE_ARCH_PORT_H
#define CCTRACE_ARCH_PORT_H

#include "compat/symbols.h"
#include "port_kernel.h"

/* More than a kernel stack has room for. */
#define CCT_MAX_KERNEL_FRAMES	2048

/**
 * struct cct_kernel_walk - one walk
 * @task: current, or a task that is held off its CPU
 * @regs: for current, real registers or those that a tracepoint makes up
 * @kprobe: @regs come from a kprobe, so ip is off by CCT_KPROBE_IP_OFFSET
 * @returned: it is a return probe, and ip is a return address after all
 * @fprobe: @regs come from an fprobe, which may have made them up
 * @reference: go by the kernel's unwinder, so that the result can be compared
 * @cache: for this walk's use alone
 * @frames: receives the chain, as KERNEL frames even outside the image
 * @max_frames: the room in @frames, at least 1
 * @nr_frames: the length of the chain
 * @foreign: some frame is outside the kernel's image
 * @interrupted: the chain passes through an interrupt or exception of the kernel
 * @reached_user: it arrived at a full set of user registers
 */
struct cct_kernel_walk {
	struct task_struct *task;
	struct pt_regs *regs;
	bool kprobe;
	bool returned;
	bool fprobe;
	bool reference;
	struct cct_step_cache *cache;
	u64 *frames;
	u32 max_frames;
	u32 nr_frames;
	bool foreign;
	bool interrupted;
	bool reached_user;
};

int cct_port_init(void);
const char *cct_kernel_walker_name(void);

/* Any context, with interrupts off. Returns why the chain ends. */
enum cctrace_ending cct_walk_kernel(struct cct_kernel_walk *walk);

/* The function that points user registers at a signal handler. */
extern struct cct_function cct_signal_setup;

/* In an interrupt: its registers, or NULL. An IPI need not set get_irq_regs(). */
struct pt_regs *cct_interrupted_regs(void);

static __always_inline u64 cct_kernel_frame(unsigned long address)
{
	return CCTRACE_FRAME_KERNEL | (address & CCTRACE_FRAME_PAYLOAD);
}

static inline unsigned long cct_kernel_address(u64 frame)
{
	return frame | ~CCTRACE_FRAME_PAYLOAD;
}

#endif /* CCTRACE_ARCH_PORT_H */
