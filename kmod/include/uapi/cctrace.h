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

#include "cctrace_arm64.h"
#include "cctrace_x86.h"

#define CCTRACE_ABI_VERSION	1
#define CCTRACE_DEVICE		"/dev/cctrace"
#define CCTRACE_FAMILY		"cctrace"

/* Endings */

/*
 * Why one half of a chain stops where it does: X(constant, number, name).
 * Documentation/endings.md gives the cause and the fix for each.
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
	X(STALE_MAP,		16,	"code map stale")		\
	X(RESULT_LOST,		17,	"result lost")			\
	X(FILE_STALLED,		18,	"file stalled")			\
	X(FILE_UNREADABLE,	19,	"file unreadable")		\
	X(FILE_CHANGED,		20,	"file changed")			\
	X(STACK_SWITCH,		21,	"stack switch")			\
	X(UNKNOWN_FORMAT,	22,	"unknown format")		\
	X(NULL_RETURN,		23,	"null return address")		\
	X(FALSE_RETURN,		24,	"false return address")		\
	X(INTERPRETER,		25,	"interpreter unreadable")

/*
 * NONE says that there is no such half: a kernel thread has no user stack, and
 * a sample taken in user mode has no kernel stack. DEFERRED says that a result
 * record brings the user half. Those from 18 on need CCTRACE_F_FILE_EVENTS, and
 * only a client gives FALSE_RETURN. With INTERPRETER the native frames are there,
 * and those that an interpreter was running are not.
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
 * INTERPRETED: a key for one instruction of a function that an interpreter runs.
 *         A code record comes first: in the same ring, or for a result in any.
 */
#define CCTRACE_FRAME_KIND		(3ULL << 62)
#define CCTRACE_FRAME_USER		(0ULL << 62)
#define CCTRACE_FRAME_KERNEL		(1ULL << 62)
#define CCTRACE_FRAME_NAMED		(2ULL << 62)
#define CCTRACE_FRAME_INTERPRETED	(3ULL << 62)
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

/*
 * Piece N of a file's table covers its bytes from N << CCTRACE_PIECE_SHIFT.
 * Documentation/unwinding.md explains the format.
 */
#define CCTRACE_PIECE_SHIFT	16
#define CCTRACE_PIECE_SIZE	(1U << CCTRACE_PIECE_SHIFT)
#define CCTRACE_PIECE_MAX_BYTES	(1U << 20)
#define CCTRACE_PIECE_VERSION	1

#define CCTRACE_BUCKET_SHIFT	8
#define CCTRACE_NR_BUCKETS	(CCTRACE_PIECE_SIZE >> CCTRACE_BUCKET_SHIFT)

/* Whose registers a piece is about. Each has a header, such as cctrace_x86.h. */
enum cctrace_machine {
	CCTRACE_MACHINE_X86_64,
	CCTRACE_MACHINE_ARM64,
};

enum cctrace_rule_kind {
	CCTRACE_RULE_NONE,		/* no unwind data */
	CCTRACE_RULE_UNSUPPORTED,	/* data that a rule cannot express */
	CCTRACE_RULE_ROOT,		/* the outermost frame */
	CCTRACE_RULE_GENERAL,		/* a frame address and saved registers */
	/*
	 * A GENERAL rule of the usual shape: no flags, a frame address that is
	 * fp plus an offset or sp plus at least 8, the return address where the
	 * machine's PLAIN_IP_OFFSET says, the caller's sp equal to the frame
	 * address, and fp SAME or AT_CFA.
	 */
	CCTRACE_RULE_PLAIN,
	CCTRACE_RULE_SIGNAL,		/* sp points at a signal frame */
	CCTRACE_RULE_FRAME_POINTER,	/* guess the caller from fp */
	CCTRACE_RULE_STACK_SWITCH,	/* the callers are on a stack that is out of reach */
	CCTRACE_RULE_UNKNOWN_FORMAT,	/* data that the client cannot read */
	/*
	 * Like FRAME_POINTER, in a runtime whose code has a frame at each of its calls. So
	 * that is no guess, here or in the generated code that it has called.
	 */
	CCTRACE_RULE_FRAME_CHAIN,
	CCTRACE_NR_RULE_KINDS
};

/* The frame address is loaded from memory. */
#define CCTRACE_RULE_LOAD_CFA		0x01
/* The caller may be on another stack. So it may if a certain rule does not go by sp. */
#define CCTRACE_RULE_NEW_STACK		0x02
/* The caller was interrupted: its address is exact. */
#define CCTRACE_RULE_INTERRUPTS		0x04
/* If the system call gave zero, this is a new thread, and the root. */
#define CCTRACE_RULE_CLONE		0x08
/* No call ends here: a return address just past it was planted as a root. */
#define CCTRACE_RULE_PLANTED		0x10
/* The rule is not certain: the caller is flagged as guessed. */
#define CCTRACE_RULE_GUESS		0x20
/* After the load of LOAD_CFA comes another, from cfa_link words further on. */
#define CCTRACE_RULE_LOAD_AGAIN		0x40
#define CCTRACE_RULE_FLAGS		0x7f

/* The caller's registers that a rule can recover. The machine names the others. */
enum cctrace_slot {
	CCTRACE_SLOT_IP,
	CCTRACE_SLOT_SP,
	CCTRACE_SLOT_FP,
	CCTRACE_NR_SLOTS = 8
};

enum cctrace_saved_how {
	CCTRACE_SAVED_SAME,	/* unchanged */
	CCTRACE_SAVED_LOST,	/* cannot be recovered */
	CCTRACE_SAVED_AT_CFA,	/* in memory at the frame address + offset */
	CCTRACE_SAVED_AT_REG,	/* in memory at reg + offset */
	CCTRACE_SAVED_IS_CFA,	/* is the frame address + offset */
	CCTRACE_SAVED_IS_REG,	/* is reg + offset */
	CCTRACE_NR_SAVED_HOWS
};

/* Registers have their DWARF numbers. */
struct cctrace_saved {
	__u8 how;
	__u8 reg;
	__s16 offset;
};

/**
 * struct cctrace_rule - how to get from a frame to its caller
 * @kind: an enum cctrace_rule_kind
 * @flags: CCTRACE_RULE_LOAD_CFA and the like
 * @cfa_reg: the frame address is cfa_reg + cfa_index * cfa_scale + cfa_offset
 * @cfa_index: a second register
 * @cfa_scale: its factor, or zero if there is none
 * @reserved: zero, without CCTRACE_RULE_LOAD_AGAIN
 * @cfa_link: with it
 * @lost: bit N % 16 for each register N without a slot that the frame has changed
 * @cfa_offset: in bytes
 * @cfa_addend: added after the last load
 * @saved: by enum cctrace_slot
 */
struct cctrace_rule {
	__u8 kind;
	__u8 flags;
	__u8 cfa_reg;
	__u8 cfa_index;
	__u8 cfa_scale;
	union {
		__u8 reserved;
		__s8 cfa_link;
	};
	__u16 lost;
	__s32 cfa_offset;
	__s32 cfa_addend;
	struct cctrace_saved saved[CCTRACE_NR_SLOTS];
};

/* A rule holds from @start, an offset in the piece, to the next row's. */
struct cctrace_row {
	__u16 start;
	__u16 rule;
};

/**
 * struct cctrace_piece - the head of a piece; its rows follow, then its rules
 * @version: CCTRACE_PIECE_VERSION
 * @nr_rows: at least one; the first starts at zero, and the starts rise
 * @nr_rules: at least one
 * @bucket: the row that holds offset N << CCTRACE_BUCKET_SHIFT; the entry after
 *	the last bucket is the last row
 * @reserved: zero, but for the first
 * @machine: an enum cctrace_machine; the module takes only its own
 */
struct cctrace_piece {
	__u32 version;
	__u32 nr_rows;
	__u32 nr_rules;
	__u16 bucket[CCTRACE_NR_BUCKETS + 1];
	union {
		__u16 reserved[9];
		__u16 machine;
	};
};

/* Interpreters */

enum cctrace_runtime_kind {
	CCTRACE_RUNTIME_PYTHON = 1,
};

/* How a thread state leads to its frames, and to the calls of the loop that run them. */
enum cctrace_python_style {
	CCTRACE_PYTHON_CALLS,		/* through a _PyCFrame for each call */
	CCTRACE_PYTHON_CALL_ENTRIES,	/* through the last one; each call has an entry frame */
	CCTRACE_PYTHON_ENTRIES,		/* directly; likewise */
};

/* Where CPython keeps things. Each __u16 is the offset of a field, with its name there. */
struct cctrace_python {
	__u64 interpreters;	/* _PyRuntime.interpreters.head, from the address of offset 0 */
	__u8 style;		/* an enum cctrace_python_style */
	__u8 entry_mark;	/* the byte at @mark in an entry frame */

	/* PyInterpreterState */
	__u16 next_interpreter;	/* next */
	__u16 threads;		/* threads.head */
	/* PyThreadState */
	__u16 next_thread;	/* next */
	__u16 thread_id;
	__u16 running;		/* cframe, or current_frame */
	__u16 free_start;	/* datastack_top; these two only go with a cframe */
	__u16 free_end;		/* datastack_limit */
	/* _PyCFrame */
	__u16 call_frame;	/* current_frame */
	__u16 outer_call;	/* previous */
	/* _PyInterpreterFrame */
	__u16 caller;		/* previous */
	__u16 code;		/* f_code, or f_executable */
	__u16 instruction;	/* prev_instr, or instr_ptr */
	__u16 mark;		/* is_entry, or owner */
	/* PyCodeObject */
	__u16 name;		/* co_qualname */
	__u16 file;		/* co_filename */
	__u16 lines;		/* co_linetable */
	__u16 first_line;	/* co_firstlineno */
	__u16 bytecode;		/* co_code_adaptive */
	/* Objects, types, strings and bytes */
	__u16 type;		/* ob_type */
	__u16 length;		/* ob_size, and a string's length */
	__u16 basic_size;	/* tp_basicsize */
	__u16 string_hash;	/* hash */
	__u16 string_state;	/* state */
	__u16 ascii_text;	/* the end of a PyASCIIObject */
	__u16 other_text;	/* the end of a PyCompactUnicodeObject */
	__u16 bytes_text;	/* ob_sval */
	__u16 reserved;
};

/**
 * struct cctrace_runtime - says that a file is an interpreter, and how to read its frames
 * @file: its id
 * @kind: an enum cctrace_runtime_kind
 * @loop_start: the offset in it of the function that runs bytecode
 * @loop_size: the length of that function
 * @python: by @kind
 * @reserved: zero, beyond that
 */
struct cctrace_runtime {
	__u32 file;
	__u32 kind;
	__u64 loop_start;
	__u64 loop_size;
	union {
		struct cctrace_python python;
		__u8 reserved[232];
	};
};

/* In bytes. What is longer is cut. */
#define CCTRACE_LIMIT_CODE_NAME		1024
#define CCTRACE_LIMIT_LINE_TABLE	32768

/* Filters */

#define CCTRACE_FILTER_MAX_TESTS	64
#define CCTRACE_FILTER_MAX_TEXT		2048
#define CCTRACE_FILTER_ACCEPT		0xfe
#define CCTRACE_FILTER_REJECT		0xff

enum cctrace_operand {
	CCTRACE_OPERAND_UNSIGNED,	/* a field of 1, 2, 4 or 8 bytes */
	CCTRACE_OPERAND_SIGNED,		/* likewise */
	CCTRACE_OPERAND_CPU,
	CCTRACE_OPERAND_PID,		/* as in struct cctrace_thread */
	CCTRACE_OPERAND_TID,		/* likewise */
	CCTRACE_OPERAND_PERIOD,
	/* The rest are text. */
	CCTRACE_OPERAND_CHARS,		/* a field that is an array of char */
	CCTRACE_OPERAND_DATA_LOC,	/* a field of 4 bytes: a __data_loc */
	CCTRACE_OPERAND_REL_LOC,	/* likewise: a __rel_loc */
	CCTRACE_OPERAND_COMM,
	CCTRACE_NR_OPERANDS
};

enum cctrace_relation {
	CCTRACE_RELATION_EQUAL,
	CCTRACE_RELATION_LESS,
	CCTRACE_RELATION_GREATER,
	CCTRACE_RELATION_SHARES_BITS,
	CCTRACE_RELATION_MATCHES,	/* a glob; for text, which has no other */
	CCTRACE_NR_RELATIONS
};

/**
 * struct cctrace_test - one step of a filter, which starts at its first
 * @operand: an enum cctrace_operand
 * @relation: an enum cctrace_relation
 * @if_true: the index of a later test, CCTRACE_FILTER_ACCEPT or CCTRACE_FILTER_REJECT
 * @if_false: likewise
 * @offset: of a field. If the event is too short to hold it, the test is false.
 * @size: of a field
 * @value: the other operand; for a glob, where it starts in the filter's text
 */
struct cctrace_test {
	__u8 operand;
	__u8 relation;
	__u8 if_true;
	__u8 if_false;
	__u16 offset;
	__u16 size;
	__u64 value;
};

/* Spans */

/*
 * A span is a begin and an end, paired by a key in one of the session's tables.
 * One that lasts long enough gets a SPAN record, and the others only a TALLY. In
 * a table of allocations it is those that never end which get a record.
 */
enum cctrace_span_kind {
	CCTRACE_SPANS_THREAD,		/* one at a time in each thread */
	CCTRACE_SPANS_FIELD,		/* the key is a field, and any task may end it */
	CCTRACE_SPANS_PROCESS_FIELD,	/* the same within each process */
	CCTRACE_SPANS_LOCK,		/* the same within each thread; the first begin holds */
	CCTRACE_SPANS_CALL,		/* from a function's first instruction to its return */
	CCTRACE_SPANS_REQUEST,		/* of block devices; it takes no events */
	CCTRACE_SPANS_KERNEL_MEMORY,	/* allocations, whose key is a field */
	CCTRACE_SPANS_USER_MEMORY,	/* allocations; it takes allocators, and no events */
	CCTRACE_NR_SPAN_KINDS
};

/* A thread's chain at the end is that of the begin, so only a long span is walked. */
#define CCTRACE_SPANS_F_WALK_LATE	0x1

#define CCTRACE_LIMIT_SPAN_TABLES	8
#define CCTRACE_LIMIT_SPANS		(1U << 23)
#define CCTRACE_LIMIT_SPAN_FIELDS	1024
#define CCTRACE_LIMIT_PROBES		1024	/* allocators and call sites */

/**
 * struct cctrace_span_table - what CCTRACE_CMD_ADD_SPANS makes
 * @kind: an enum cctrace_span_kind
 * @flags: CCTRACE_SPANS_F_*
 * @capacity: a power of two, from 8: there is room for at least so many open spans
 * @field_bytes: how much to keep of the fields of each begin
 * @min_ns: a span that is shorter, or an allocation that is younger, gets no record
 */
struct cctrace_span_table {
	__u32 kind;
	__u32 flags;
	__u32 capacity;
	__u32 field_bytes;
	__u64 min_ns;
};

enum cctrace_span_role {
	CCTRACE_SPAN_BEGIN,
	CCTRACE_SPAN_END,		/* of a call: at the instruction that leaves it */
	CCTRACE_SPAN_RETURNED,		/* of a call: a return probe */
	CCTRACE_NR_SPAN_ROLES
};

/* What the fields @key and @amount of an event stand for. */
enum cctrace_span_keys {
	CCTRACE_KEYS_ONE,		/* one key; and an allocation's bytes */
	CCTRACE_KEYS_PAGES,		/* the first page's number, and the order */
	CCTRACE_KEYS_ARRAY,		/* the address of an array of keys, and its length */
	CCTRACE_KEYS_MEMBER,		/* an address in a block; the block, or that offset */
	CCTRACE_NR_KEY_FORMS
};

/* A field of up to 8 bytes. One of no bytes is zero. */
struct cctrace_field {
	__u16 offset;
	__u16 size;
};

/* Makes an event begin or end spans, in place of taking samples. */
struct cctrace_span_edge {
	__u16 table;
	__u8 role;			/* an enum cctrace_span_role */
	__u8 keys;			/* an enum cctrace_span_keys */
	struct cctrace_field key;
	struct cctrace_field amount;
};

/**
 * struct cctrace_allocator - a function such as malloc() or free()
 * @table: of the kind CCTRACE_SPANS_USER_MEMORY
 * @fd: its file
 * @offset: its first instruction there
 * @size: which argument is the size, from 1 to 6; like the next three, 0 for none
 * @count: which one multiplies the size
 * @old: which one is a block that it frees, unless it fails
 * @out: which one points to where the new block goes, if the result is an errno
 * @reserved: zero
 */
struct cctrace_allocator {
	__u32 table;
	__s32 fd;
	__u64 offset;
	__u8 size;
	__u8 count;
	__u8 old;
	__u8 out;
	__u32 reserved;
};

/**
 * struct cctrace_call_site - where calls begin or end, at less cost than with an event
 * @table: of the kind CCTRACE_SPANS_CALL
 * @roles: bit n for each enum cctrace_span_role that it has
 * @fd: its file
 * @offset: its instruction there
 *
 * With CCTRACE_ATTR_FUNCTION it is the start of a kernel function, and has the role
 * RETURNED, and perhaps BEGIN. Its begins and ends have the event 0. A begin has no
 * fields, and an end has the result as an __s64.
 */
struct cctrace_call_site {
	__u16 table;
	__u16 roles;
	__s32 fd;
	__u64 offset;
};

/* The fields of a block request. Its end has an __s32, which is 0 or a negative errno. */
struct cctrace_request {
	__u64 sector;
	__u32 bytes;
	__u32 reserved;
	char disk[32];
	char operation[16];
};

/* Counters */

/*
 * X(constant, number, name). Every event of a traced task is recorded or lost:
 * fired = recorded + lost_ring_full + lost_nested + lost_untracked.
 * over_budget is a part of lost_untracked. Events that a filter or a period
 * leaves out have not fired.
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
	X(CHECK_MISMATCHES,	16,	"check_mismatches")		\
	X(REFUSED_COUNTERS,	17,	"refused_counters")		\
	X(MULTIPLEXED_NS,	18,	"multiplexed_ns")		\
	X(OVER_BUDGET,		19,	"over_budget")			\
	X(PAUSES_REFUSED,	20,	"pauses_refused")		\
	X(PARKED,		21,	"parked")			\
	X(FILES_RELEASED,	22,	"files_released")		\
	X(FILTERED,		23,	"filtered")			\
	X(USER_CHECKED,		24,	"user_checked")			\
	X(USER_MISMATCHES,	25,	"user_mismatches")		\
	X(SPANS_NO_ROOM,	26,	"spans_no_room")		\
	X(SPANS_ABANDONED,	27,	"spans_abandoned")		\
	X(MISSED_FREES,		28,	"missed_frees")

enum cctrace_counter {
#define CCTRACE_COUNTER_CONSTANT(id, number, name) CCTRACE_COUNT_##id = number,
	CCTRACE_COUNTERS(CCTRACE_COUNTER_CONSTANT)
#undef CCTRACE_COUNTER_CONSTANT
	CCTRACE_NR_COUNTERS
};

/* Rings */

/*
 * Each CPU has a ring: one page that begins with this header, then the data.
 * Map both, shared and writable, at offset cpu * (page size + ring bytes). A CPU
 * that was absent when the session was configured gives ENXIO.
 *
 * Positions count bytes and only grow. Load @head with acquire order, read the
 * records up to it, and store @tail with release order. poll() gives POLLIN
 * when some ring is an eighth full.
 */
struct cctrace_ring {
	__u64 head;
	__u64 reserved[15];
	__u64 tail;
};

enum cctrace_record_type {
	CCTRACE_RECORD_PADDING,		/* fills the end of the ring */
	CCTRACE_RECORD_SAMPLE,		/* struct cctrace_sample */
	CCTRACE_RECORD_RESULT,		/* struct cctrace_result */
	CCTRACE_RECORD_SYMBOL,		/* struct cctrace_symbol_record */
	CCTRACE_RECORD_WAIT_CHAIN,	/* struct cctrace_sample */
	CCTRACE_RECORD_WAKER,		/* struct cctrace_sample */
	CCTRACE_RECORD_WAIT,		/* struct cctrace_wait */
	CCTRACE_RECORD_TIMES,		/* struct cctrace_times */
	CCTRACE_RECORD_SNAPSHOT,	/* struct cctrace_sample */
	CCTRACE_RECORD_FILE_IDLE,	/* struct cctrace_file_record */
	CCTRACE_RECORD_FILE_GONE,	/* struct cctrace_file_record */
	CCTRACE_RECORD_CHAIN,		/* struct cctrace_sample */
	CCTRACE_RECORD_SPAN,		/* struct cctrace_span */
	CCTRACE_RECORD_TALLY,		/* struct cctrace_tally */
	CCTRACE_RECORD_CODE,		/* struct cctrace_code_record */
	CCTRACE_RECORD_CHAIN_HELD,	/* struct cctrace_chain_held */
};

/* A record is a multiple of 8 bytes long and never wraps around. */
struct cctrace_record {
	__u32 size;
	__u16 type;
	__u16 flags;
};

#define CCTRACE_RECORD_F_INTERRUPT	0x1	/* a waker that is not its thread's work */
#define CCTRACE_RECORD_F_SHORT		0x2	/* a wait under the minimum */
/*
 * With CCTRACE_F_REPEATS, each ring has 256 slots for callers: all of a user chain
 * but its first frame. A record with one of these flags names a slot.
 */
#define CCTRACE_RECORD_F_KEEP_CALLERS	0x4	/* put this chain's callers there */
#define CCTRACE_RECORD_F_SAME_CALLERS	0x8	/* its one user frame has those callers */
#define CCTRACE_RECORD_F_OPEN		0x10	/* a span at the stop, or a wait, that goes on */
#define CCTRACE_RECORD_F_EXITED		0x20	/* an allocation whose process has exited */
#define CCTRACE_RECORD_F_SPLIT		0x40	/* a part of a wait that a checkpoint has split */
#define CCTRACE_RECORD_SLOT_SHIFT	8

/* Ids are those of the opener's pid namespace, and 0 outside it. */
struct cctrace_thread {
	__u32 pid;
	__u32 tid;
	char comm[16];
};

/*
 * @nr_kernel kernel frames follow, then @nr_user user frames, both innermost
 * first, then @raw_size bytes of a trace event's fields.
 */
struct cctrace_sample {
	struct cctrace_record record;
	__u64 time;		/* nanoseconds of CLOCK_MONOTONIC */
	/*
	 * SAMPLE: the period. WAIT_CHAIN and WAKER: the id of the wait.
	 * SNAPSHOT: the thread's state, as the letter that ps shows.
	 * CHAIN: an id, never 0, that stands for this chain from now on.
	 */
	__u64 value;
	__u64 cookie;		/* with CCTRACE_ENDING_DEFERRED */
	struct cctrace_thread thread;
	__u16 event;
	__u8 kernel_ending;
	__u8 user_ending;
	__u32 nr_kernel;
	__u32 nr_user;
	__u32 raw_size;
};

/*
 * The user half of all samples with this cookie; @nr_frames frames follow. It
 * may be in any ring, and may be read before them. Cookies count up from 1.
 */
struct cctrace_result {
	struct cctrace_record record;
	__u64 cookie;
	__u32 nr_frames;
	__u8 ending;
	__u8 reserved[3];
};

/*
 * Names a NAMED frame. A string follows, as in struct cctrace_symbol. It is about
 * @address if the frame is EXACT, and otherwise about the byte before.
 */
struct cctrace_symbol_record {
	struct cctrace_record record;
	__u64 frame;		/* without CCTRACE_FRAME_GUESSED */
	__u64 address;
};

/*
 * Names @nr_frames INTERPRETED frames from @frame on, one for each unit of a function's
 * bytecode. Its name follows, then its file's, then the runtime's own table of its
 * lines, each padded to 8 bytes. A name is code points of its width: 1, 2 or 4 bytes.
 */
struct cctrace_code_record {
	struct cctrace_record record;
	__u64 frame;
	__u32 nr_frames;
	__u32 first_line;
	__u16 runtime;		/* an enum cctrace_runtime_kind */
	__u8 name_width;
	__u8 file_width;
	__u32 name_size;
	__u32 file_size;
	__u32 lines_size;
};

enum cctrace_state {
	CCTRACE_STATE_RUNNING,
	CCTRACE_STATE_RUNNABLE,
	CCTRACE_STATE_SLEEPING,
	CCTRACE_STATE_UNINTERRUPTIBLE,
	CCTRACE_STATE_PAUSED,		/* by cctrace itself */
	CCTRACE_NR_STATES
};

/*
 * One stretch off the CPU, clipped to the recording: in @state from @begin to
 * @woken, then runnable until @end. Its WAIT_CHAIN record, and the WAKER record
 * whose time is @waker_time, were written before it, perhaps to other rings.
 */
struct cctrace_wait {
	struct cctrace_record record;
	__u64 id;
	__u64 begin;
	__u64 woken;
	__u64 end;
	__u64 waker_time;
	struct cctrace_thread thread;
	__u32 state;
	__u32 reserved;
};

/* After CCTRACE_CMD_FORGET: a span that is open will need this chain. */
struct cctrace_chain_held {
	struct cctrace_record record;
	__u64 chain;
};

/* Where a thread's time went, written when it exits, at a checkpoint and at the stop. */
struct cctrace_times {
	struct cctrace_record record;
	struct cctrace_thread thread;
	__u64 begin;
	__u64 end;
	__u64 spent[CCTRACE_NR_STATES];
	__u64 short_waits;
	__u64 short_wait_ns;
};

/*
 * The thread, the CPU and @event are those of the begin. @begin_size bytes of its
 * fields follow, and then @end_size bytes of those of @end_event. The CHAIN record
 * was written before, perhaps to another ring; if it was lost, @chain is 0.
 */
struct cctrace_span {
	struct cctrace_record record;
	__u64 begin;
	__u64 end;
	__u64 chain;
	__u64 key;
	__u64 bytes;		/* of an allocation */
	struct cctrace_thread thread;
	__u32 cpu;
	__u16 table;
	__u16 event;
	__u16 end_event;
	__u16 begin_size;
	__u32 end_size;
};

/* Durations that agree in this many leading bits share a tally. */
#define CCTRACE_TALLY_BITS		3
/* So do allocations and frees whose times differ only in this many low bits. */
#define CCTRACE_TALLY_TIME_SHIFT	24

/*
 * Of short spans: @count of them took @sum, each from @bucket to @most. Of the
 * allocations with @chain: from the time @bucket, @count blocks and @sum bytes were
 * gained, or lost. There can be many such records for one bucket.
 */
struct cctrace_tally {
	struct cctrace_record record;
	struct cctrace_thread thread;
	__u64 chain;
	__u64 bucket;
	__s64 count;
	__s64 sum;
	__u64 most;
	__u16 table;
	__u16 event;
	__u32 reserved;
};

struct cctrace_file_release {
	__u32 id;
	__u32 serial;
};

/*
 * IDLE: no process maps the file. Read every ring once more, finish with the
 * file, and pass @file to CCTRACE_IOC_RELEASE. Its id is back if it is mapped again.
 * GONE: its id and its pieces are given up; a later file may get that id.
 */
struct cctrace_file_record {
	struct cctrace_record record;
	struct cctrace_file_release file;
};

/* Requests on the device */

enum cctrace_file_kind {
	CCTRACE_FILE_REGULAR,
	CCTRACE_FILE_VDSO,	/* no descriptor: it is the same in every process */
	CCTRACE_FILE_JIT,	/* one process's generated code */
};

#define CCTRACE_VDSO_ID		1

struct cctrace_file {
	__u32 id;		/* in */
	__u32 kind;
	/*
	 * A new descriptor, or a negative errno: ESTALE if the file has changed.
	 * For JIT code it is an O_PATH one of a folder, and @path leads from
	 * there to where the process would write its perf map.
	 */
	__s32 fd;
	__u32 pid;		/* JIT: the process's id as it sees it */
	__u64 base;		/* JIT: the address of offset 0 */
	char path[4096];
};

#define CCTRACE_MAX_GROUPS	64

/* What it takes to read a file with the rights of a process that mapped it. */
struct cctrace_file_access {
	struct cctrace_file file;	/* its descriptor is always an O_PATH one */
	__u64 size;
	__u32 device;			/* the same for all files of a file system */
	__u32 user_ns;			/* its file system's, if not the first; else 0 */
	__u32 uid;
	__u32 gid;
	__u32 nr_groups;
	union {
		__u32 reserved;
		__u32 jit_dump;		/* JIT: the id of the jit-PID.dump that it has mapped, or 0 */
	};
	__u32 groups[CCTRACE_MAX_GROUPS];
};

struct cctrace_piece_id {
	__u32 file;
	__u32 index;
};

struct cctrace_upload {
	struct cctrace_piece_id id;
	__u64 data;		/* a pointer to a struct cctrace_piece */
	__u64 size;
};

struct cctrace_symbol {
	__u64 address;		/* in */
	char text[1016];	/* "name+0xOFFSET/0xSIZE [module]", or "0xADDRESS" */
};

#define CCTRACE_IOC_TYPE	0xCC
/* Describes and opens the file of a user frame. */
#define CCTRACE_IOC_FILE	_IOWR(CCTRACE_IOC_TYPE, 0x40, struct cctrace_file)
/* Returns the id of the file whose descriptor is the argument. */
#define CCTRACE_IOC_ADD_FILE	_IO(CCTRACE_IOC_TYPE, 0x41)
/* Takes a piece that a walk needs, or fails with EAGAIN. poll() gives POLLPRI. */
#define CCTRACE_IOC_WANTED	_IOR(CCTRACE_IOC_TYPE, 0x42, struct cctrace_piece_id)
/*
 * Loads a piece: EINVAL if it is malformed, EEXIST if loaded, ENOSPC at the cap,
 * ESTALE if the file has changed.
 */
#define CCTRACE_IOC_UPLOAD	_IOW(CCTRACE_IOC_TYPE, 0x43, struct cctrace_upload)
/* Names a kernel address. */
#define CCTRACE_IOC_SYMBOL	_IOWR(CCTRACE_IOC_TYPE, 0x44, struct cctrace_symbol)
/* Like CCTRACE_IOC_FILE, but asks no file system, and so never blocks. */
#define CCTRACE_IOC_LOCATE	_IOWR(CCTRACE_IOC_TYPE, 0x45, struct cctrace_file_access)
#define CCTRACE_IOC_RELEASE	_IOW(CCTRACE_IOC_TYPE, 0x46, struct cctrace_file_release)
/* The argument of these three is a file's id. This returns a descriptor for setns(). */
#define CCTRACE_IOC_USER_NS	_IO(CCTRACE_IOC_TYPE, 0x47)
/* Call it after reading the file: ESTALE says not to trust what was read. */
#define CCTRACE_IOC_VERIFY	_IO(CCTRACE_IOC_TYPE, 0x48)
/* Answers for all of its missing pieces, which are wanted again after a while. */
#define CCTRACE_IOC_UNREADABLE	_IO(CCTRACE_IOC_TYPE, 0x49)
/* From now on nothing waits for a piece or a task, so a command soon returns. */
#define CCTRACE_IOC_HURRY	_IO(CCTRACE_IOC_TYPE, 0x4a)
/* With CCTRACE_F_RUNTIMES, and before the file's first piece. EEXIST the second time. */
#define CCTRACE_IOC_RUNTIME	_IOW(CCTRACE_IOC_TYPE, 0x4b, struct cctrace_runtime)

/* Generic netlink */

/*
 * All commands but INFO and the dump of STATUS name their session with
 * CCTRACE_ATTR_FD. A session is configured once, takes events and targets,
 * starts once and stops once. Errors carry an extended acknowledgment.
 */
enum cctrace_command {
	CCTRACE_CMD_UNSPEC,
	CCTRACE_CMD_INFO,	/* replies ABI_VERSION, VERSION, UNWINDER, FLAGS */
	CCTRACE_CMD_CONFIGURE,	/* takes FLAGS to MIN_WAIT_NS, CPUS, MAX_OVERHEAD; all optional */
	CCTRACE_CMD_ADD_EVENT,	/* takes EVENT_*; replies EVENT_ID, perhaps REFUSED_CPUS */
	CCTRACE_CMD_ADD_TARGET,	/* takes one TARGET_* */
	CCTRACE_CMD_START,	/* with CCTRACE_F_OFF_CPU, as for STOP */
	CCTRACE_CMD_STOP,	/* serve tables and drain rings until it returns */
	CCTRACE_CMD_STATUS,	/* replies FLAGS, SESSION_ID to COUNTERS, OWN_MAPPINGS on */
	CCTRACE_CMD_SNAPSHOT,	/* samples each traced thread once; as for STOP */
	CCTRACE_CMD_ADD_SPANS,	/* takes SPAN_TABLE; tables are numbered from 0 */
	CCTRACE_CMD_ADD_ALLOCATOR,	/* takes ALLOCATOR; add the targets first */
	CCTRACE_CMD_ADD_CALL_SITE,	/* takes CALL_SITE and FUNCTION; likewise */
	CCTRACE_CMD_CHECKPOINT,	/* takes NOW_NS; writes what is pending up to then; as for STOP */
	CCTRACE_CMD_FORGET,	/* has CODE and CHAIN records sent again when next needed */
};

enum cctrace_attribute {
	CCTRACE_ATTR_UNSPEC,
	CCTRACE_ATTR_PAD,
	CCTRACE_ATTR_FD,		/* u32 */

	CCTRACE_ATTR_ABI_VERSION,	/* u32 */
	CCTRACE_ATTR_VERSION,		/* string */
	CCTRACE_ATTR_UNWINDER,		/* string */

	CCTRACE_ATTR_FLAGS,		/* u32: CCTRACE_F_* */
	CCTRACE_ATTR_MAX_STACK,		/* u32: frames in each half */
	CCTRACE_ATTR_RING_BYTES,	/* u32: a power of two */
	CCTRACE_ATTR_TABLE_BYTES,	/* u64: the cap on unwind tables */
	CCTRACE_ATTR_MAX_PAUSE_MS,	/* u32: how long to wait for one answer */
	CCTRACE_ATTR_REQUESTS,		/* u32: deferred walks at one time */
	CCTRACE_ATTR_MIN_WAIT_NS,	/* u64 */

	CCTRACE_ATTR_EVENT_TYPE,	/* u32: as in struct perf_event_attr */
	CCTRACE_ATTR_EVENT_CONFIG,	/* u64: likewise */
	CCTRACE_ATTR_EVENT_HZ,		/* u32: for clocks and the PMU */
	CCTRACE_ATTR_EVENT_ID,		/* u32 */

	CCTRACE_ATTR_TARGET_ALL,	/* flag: all but the process that opened the device */
	CCTRACE_ATTR_TARGET_PID,	/* u32: a process and its future children */
	CCTRACE_ATTR_TARGET_EXEC,	/* u32: the same, from its next exec on */
	CCTRACE_ATTR_TARGET_CGROUP,	/* u32: a descriptor of a cgroup2 folder */

	CCTRACE_ATTR_SESSION_ID,	/* u32 */
	CCTRACE_ATTR_OWNER_PID,		/* u32 */
	CCTRACE_ATTR_NR_EVENTS,		/* u32 */
	CCTRACE_ATTR_START_NS,		/* u64: 0 until it starts */
	CCTRACE_ATTR_STOP_NS,		/* u64: 0 until it stops */
	CCTRACE_ATTR_COUNTERS,		/* u64[], by enum cctrace_counter */

	CCTRACE_ATTR_CPUS,		/* string, as "0-3,8": where events are opened */
	CCTRACE_ATTR_REFUSED_CPUS,	/* string, likewise: where this one could not be */
	/*
	 * u32: how many calls of mmap(), mprotect() and mremap() the module has
	 * seen the configuring thread make. A client can test the hooks with it.
	 */
	CCTRACE_ATTR_OWN_MAPPINGS,
	CCTRACE_ATTR_NOW_NS,		/* u64: the clock of the records, in no time namespace */
	CCTRACE_ATTR_HELD,		/* u64[], by enum cctrace_held */
	CCTRACE_ATTR_MAX_OVERHEAD,	/* u32: the percentage of a CPU that handlers may take */
	/* u32: a process and its future children, which TARGET_ALL and TARGET_CGROUP leave out */
	CCTRACE_ATTR_TARGET_HELPER,

	/* These need CCTRACE_F_FILTERS. */
	CCTRACE_ATTR_EVENT_CONFIG1,	/* u64: as in struct perf_event_attr */
	CCTRACE_ATTR_EVENT_CONFIG2,	/* u64: likewise */
	CCTRACE_ATTR_EVENT_BP_TYPE,	/* u32: likewise; a breakpoint needs it */
	CCTRACE_ATTR_EVENT_PERIOD,	/* u64: sample one in so many, in place of EVENT_HZ */
	CCTRACE_ATTR_EVENT_FLAGS,	/* u32: CCTRACE_EVENT_F_* */
	CCTRACE_ATTR_EVENT_FILTER,	/* struct cctrace_test[] */
	CCTRACE_ATTR_EVENT_FILTER_TEXT,	/* its globs, each ended by a zero */
	/*
	 * u32: the offset of a 64-bit field that holds what a function returned. An
	 * errno that came as a negative int is widened, before the filter sees it.
	 */
	CCTRACE_ATTR_EVENT_RESULT,
	CCTRACE_ATTR_TARGET_TID,	/* u32: one thread */
	/* These two are no targets, but narrow all the others. */
	CCTRACE_ATTR_TARGET_UID,	/* u32: only tasks with this effective id */
	CCTRACE_ATTR_TARGET_COMM,	/* string: only threads or processes named like one such glob */

	/* These need CCTRACE_F_SPANS. */
	CCTRACE_ATTR_SPAN_TABLE,	/* struct cctrace_span_table */
	CCTRACE_ATTR_EVENT_EDGE,	/* struct cctrace_span_edge */
	CCTRACE_ATTR_ALLOCATOR,		/* struct cctrace_allocator */
	CCTRACE_ATTR_CALL_SITE,		/* struct cctrace_call_site */
	CCTRACE_ATTR_FUNCTION,		/* string: a symbol of the kernel */

	CCTRACE_NR_ATTRS
};

/* The bytes of kernel memory that traced processes have caused, and are still in use. */
enum cctrace_held {
	CCTRACE_HELD_FILES,
	CCTRACE_HELD_MAPS,
	CCTRACE_HELD_TABLES,
	CCTRACE_HELD_STACKS,
	CCTRACE_NR_HELD
};

#define CCTRACE_F_FRAME_POINTERS	0x01	/* walk user stacks without tables */
#define CCTRACE_F_NO_WAIT		0x02	/* never pause a task for a table */
#define CCTRACE_F_CHECK			0x04	/* compare each chain with a slower walk's */
#define CCTRACE_F_OFF_CPU		0x08
#define CCTRACE_F_WAKERS		0x10
#define CCTRACE_F_SOME_CPUS		0x20	/* take a PMU event that some CPUs lack */
#define CCTRACE_F_FILE_EVENTS		0x40	/* the client takes FILE_ records and endings */
#define CCTRACE_F_FILTERS		0x80	/* changes nothing; INFO gives it */
#define CCTRACE_F_REPEATS		0x100	/* the client keeps callers that come again */
#define CCTRACE_F_SPANS			0x200	/* changes nothing; INFO gives it */
#define CCTRACE_F_RUNTIMES		0x400	/* the client describes interpreters */
#define CCTRACE_F_CHECKPOINTS		0x800	/* changes nothing; INFO gives it */

#define CCTRACE_EVENT_F_NO_USER		0x01	/* as exclude_user in struct perf_event_attr */
#define CCTRACE_EVENT_F_NO_KERNEL	0x02	/* as exclude_kernel */

#define CCTRACE_DEFAULT_MAX_STACK	1024
#define CCTRACE_LIMIT_MAX_STACK		32767
#define CCTRACE_DEFAULT_RING_BYTES	(4U << 20)
#define CCTRACE_LIMIT_RING_BYTES	(1U << 30)
#define CCTRACE_DEFAULT_TABLE_BYTES	(256U << 20)
#define CCTRACE_DEFAULT_MAX_PAUSE_MS	1000
#define CCTRACE_LIMIT_MAX_PAUSE_MS	4000
#define CCTRACE_DEFAULT_REQUESTS	4096
#define CCTRACE_LIMIT_REQUESTS		32767
#define CCTRACE_LIMIT_HZ		100000
#define CCTRACE_LIMIT_COMMS		8
#define CCTRACE_LIMIT_COMM_GLOB		63
#define CCTRACE_DEFAULT_OVERHEAD	90
#define CCTRACE_DEFAULT_TIMER_OVERHEAD	25

#endif /* _UAPI_CCTRACE_H */
