/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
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

enum cctrace_rule_kind {
	CCTRACE_RULE_NONE,		/* no unwind data */
	CCTRACE_RULE_UNSUPPORTED,	/* data that a rule cannot express */
	CCTRACE_RULE_ROOT,		/* the outermost frame */
	CCTRACE_RULE_GENERAL,		/* a frame address and saved registers */
	/*
	 * A GENERAL rule of the usual shape: no flags, a frame address that is
	 * rbp plus an offset or rsp plus at least 8, the return address just
	 * below it, the caller's rsp equal to it, and rbp SAME or AT_CFA.
	 */
	CCTRACE_RULE_PLAIN,
	CCTRACE_RULE_SIGNAL,		/* rsp points at a struct ucontext */
	CCTRACE_RULE_FRAME_POINTER,	/* guess the caller from rbp */
	CCTRACE_NR_RULE_KINDS
};

/* The frame address is loaded from memory. */
#define CCTRACE_RULE_LOAD_CFA		0x01
/* The caller may be on another stack, so rsp need not rise. */
#define CCTRACE_RULE_NEW_STACK		0x02
/* The caller was interrupted: its address is exact. */
#define CCTRACE_RULE_INTERRUPTS		0x04
/* With rax zero this is a new thread, and the root. */
#define CCTRACE_RULE_CLONE		0x08
/* No call ends here: a return address just past it was planted as a root. */
#define CCTRACE_RULE_PLANTED		0x10
/* The rule is not certain: the caller is flagged as guessed. */
#define CCTRACE_RULE_GUESS		0x20
#define CCTRACE_RULE_FLAGS		0x3f

/* The caller's registers that a rule can recover. */
enum cctrace_slot {
	CCTRACE_SLOT_IP,
	CCTRACE_SLOT_SP,
	CCTRACE_SLOT_BP,
	CCTRACE_SLOT_BX,
	CCTRACE_SLOT_R12,
	CCTRACE_SLOT_R13,
	CCTRACE_SLOT_R14,
	CCTRACE_SLOT_R15,
	CCTRACE_NR_SLOTS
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

/* Registers have their DWARF numbers, 0 to 15. */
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
 * @reserved: zero
 * @lost: a bit for each register without a slot that the frame has changed
 * @cfa_offset: in bytes
 * @cfa_addend: added after the load of CCTRACE_RULE_LOAD_CFA
 * @saved: by enum cctrace_slot
 */
struct cctrace_rule {
	__u8 kind;
	__u8 flags;
	__u8 cfa_reg;
	__u8 cfa_index;
	__u8 cfa_scale;
	__u8 reserved;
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
 * @reserved: zero
 */
struct cctrace_piece {
	__u32 version;
	__u32 nr_rows;
	__u32 nr_rules;
	__u16 bucket[CCTRACE_NR_BUCKETS + 1];
	__u16 reserved[9];
};
