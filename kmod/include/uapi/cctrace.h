/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The interface of the cctrace module. Documentation/abi.md walks through it.
 *
 * Opening the device makes a session. Generic netlink configures, starts and
 * stops it; samples, unwind tables and files travel through the device.
 *
 * The interface only grows: numbers are never reused, reserved fields are
 * zero, and a reader skips records and attributes that it does not know.
 */
#ifndef _UAPI_CCTRACE_H
#define _UAPI_CCTRACE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define CCTRACE_ABI_VERSION	1
#define CCTRACE_DEVICE		"/dev/cctrace"
#define CCTRACE_FAMILY		"cctrace"

/* Endings */

/*
 * Why one half of a chain stops where it does: X(constant, number, name).
 * Documentation/endings.md gives the cause and the cure of each.
 */
#define CCTRACE_ENDINGS(X)						\
	X(COMPLETE,		0,	"complete")			\
	X(NONE,			1,	"none")				\
	X(DEFERRED,		2,	"deferred")			\
	X(NO_UNWIND_DATA,	3,	"no unwind data")		\
	X(UNSUPPORTED_RULE,	4,	"unsupported rule")		\
	X(BAD_FRAME,		5,	"bad frame")			\
	X(UNREADABLE_PAGE,	6,	"unreadable page")		\
	X(TABLE_LATE,		7,	"table late")			\
	X(TABLE_MEMORY,		8,	"table memory full")		\
	X(DEPTH_LIMIT,		9,	"depth limit")			\
	X(STACK_MOVED,		10,	"stack moved")			\
	X(EXITED,		11,	"exited")			\
	X(COMPAT_TASK,		12,	"32-bit task")			\
	X(RETURN_PROBE,		13,	"return probe")			\
	X(POOL_EMPTY,		14,	"request pool empty")		\
	X(NO_MEMORY,		15,	"out of memory")		\
	X(REPEATED,		16,	"repeated failure")		\
	X(RESULT_LOST,		17,	"result lost")			\
	X(VIRTUAL_MACHINE,	18,	"virtual machine")

/*
 * NONE says that there is no such half: a kernel thread has no user stack, and
 * a sample taken in user mode has no kernel stack. DEFERRED says that a result
 * record brings the user half.
 */
enum cctrace_ending {
#define CCTRACE_ENDING_CONSTANT(id, number, name) CCTRACE_ENDING_##id = number,
	CCTRACE_ENDINGS(CCTRACE_ENDING_CONSTANT)
#undef CCTRACE_ENDING_CONSTANT
	CCTRACE_NR_ENDINGS
};

/* Frames */

/*
 * A frame is 64 bits: a kind, two flags and a 60-bit payload.
 *
 * USER:   a file id and an offset in that file (CCTRACE_IOC_FILE).
 * KERNEL: the low bits of an address in the kernel's own text; the others are
 *         all ones (CCTRACE_IOC_SYMBOL).
 * NAMED:  a key for kernel code that can go away, such as a module or a BPF
 *         program. A symbol record with that key comes first in the same ring.
 */
#define CCTRACE_FRAME_KIND		(3ULL << 62)
#define CCTRACE_FRAME_USER		(0ULL << 62)
#define CCTRACE_FRAME_KERNEL		(1ULL << 62)
#define CCTRACE_FRAME_NAMED		(2ULL << 62)
/* Found without a rule: the callers just below it may be missing. */
#define CCTRACE_FRAME_GUESSED		(1ULL << 61)
/* The address of an instruction, not a return address. */
#define CCTRACE_FRAME_EXACT		(1ULL << 60)
#define CCTRACE_FRAME_PAYLOAD		((1ULL << 60) - 1)

#define CCTRACE_FRAME_FILE_SHIFT	40
#define CCTRACE_FRAME_OFFSET		((1ULL << CCTRACE_FRAME_FILE_SHIFT) - 1)
#define CCTRACE_FRAME_FILE(frame) \
	((__u32)(((frame) & CCTRACE_FRAME_PAYLOAD) >> CCTRACE_FRAME_FILE_SHIFT))

/* Unwind tables */

#include "cctrace_table.h"

/* Counters */

/*
 * X(constant, number, name). Every event of a traced task is recorded or lost:
 * fired = recorded + lost_ring_full + lost_nested + lost_untracked.
 */
#define CCTRACE_COUNTERS(X)						\
	X(FIRED,		0,	"fired")			\
	X(RECORDED,		1,	"recorded")			\
	X(LOST_RING_FULL,	2,	"lost_ring_full")		\
	X(LOST_NESTED,		3,	"lost_nested")			\
	X(LOST_UNTRACKED,	4,	"lost_untracked")		\
	X(OWN_EVENTS,		5,	"own_events")			\
	X(DROPPED_RECORDS,	6,	"dropped_records")		\
	X(THROTTLES,		7,	"throttles")			\
	X(CPU_GAPS,		8,	"cpu_gaps")			\
	X(DEFERRALS,		9,	"deferrals")			\
	X(PAUSES,		10,	"pauses")			\
	X(PAUSE_NS,		11,	"pause_ns")			\
	X(PAUSE_TIMEOUTS,	12,	"pause_timeouts")		\
	X(TABLE_PIECES,		13,	"table_pieces")			\
	X(TABLE_BYTES,		14,	"table_bytes")			\
	X(CHECKED,		15,	"checked")			\
	X(CHECK_MISMATCHES,	16,	"check_mismatches")

enum cctrace_counter {
#define CCTRACE_COUNTER_CONSTANT(id, number, name) CCTRACE_COUNT_##id = number,
	CCTRACE_COUNTERS(CCTRACE_COUNTER_CONSTANT)
#undef CCTRACE_COUNTER_CONSTANT
	CCTRACE_NR_COUNTERS
};

#endif /* _UAPI_CCTRACE_H */
