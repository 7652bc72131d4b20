// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads ahead from an instruction to the first that shows the state of the frame.
 * objtool has checked that all paths to an instruction agree on that state, so
 * any one path will do: a conditional branch is never taken.
 */
#include <linux/kprobes.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include "arch/port.h"
#include "compat/symbols.h"
#include "frame_state.h"
#include "unexported.h"

#define MAX_INSTRUCTIONS	48
#define WORD			8

/* As instructions number them. */
enum { REG_SP = 4, REG_BP = 5, NO_REG = -1 };

#define FRAME(kind, ...)	((struct cct_frame_state) { CCT_FRAME_##kind, __VA_ARGS__ })

static struct cct_function kernel_text __ro_after_init;
/* Entry code, and the tracers' trampolines. */
static struct cct_function irregular[4] __ro_after_init;

/**
 * struct scan - reading ahead
 * @probed: see through kprobes
 * @next: the address of the next instruction
 * @sp: the stack pointer there, less the one at the start
 * @written: the highest such offset that was pushed to
 * @state: the answer
 */
struct scan {
	bool probed;
	unsigned long next;
	int sp;
	int written;
	struct cct_frame_state state;
};

bool cct_is_ordinary_code(unsigned long address)
{
	unsigned int i;

	if (!cct_in_kernel_image(address))
		return cct_is_module_text(address);
	for (i = 0; i < ARRAY_SIZE(irregular); i++)
		if (cct_function_holds(&irregular[i], address))
			return false;
	return cct_function_holds(&kernel_text, address);
}

/* Stores the bytes that @probe has replaced, and returns how many they are. */
static size_t replaced_by(struct kprobe *probe, u8 original[JMP32_INSN_SIZE])
{
	original[0] = probe->opcode;
#ifdef CONFIG_OPTPROBES
	if (kprobe_optimized(probe)) {
		struct optimized_kprobe *jump = container_of(probe, struct optimized_kprobe, kp);
		s32 distance = jump->optinsn.insn - (probe->addr + JMP32_INSN_SIZE);

		/* The flag is set long before the jump is written. */
		if (!memcmp(probe->addr + 1, &distance, DISP32_SIZE)) {
			memcpy(original + 1, jump->optinsn.copied_insn, DISP32_SIZE);
			return JMP32_INSN_SIZE;
		}
	}
#endif
	return 1;
}

/* Not recover_probed_instruction(), which walks a list without its lock. */
static bool read_instruction(u8 code[MAX_INSN_SIZE], unsigned long address, bool probed)
{
	u8 original[JMP32_INSN_SIZE];
	size_t before, length;
	struct kprobe *probe;

	if (copy_from_kernel_nofault(code, (void *)address, MAX_INSN_SIZE))
		return false;
	for (before = 0; probed && before < JMP32_INSN_SIZE; before++) {
		probe = cct_kprobe_at(address - before);
		length = probe && !kprobe_ftrace(probe) ? replaced_by(probe, original) : 0;
		if (before < length)
			memcpy(code, original + before, length - before);
	}
	return true;
}

/* What follows a call that is only there to steer speculation, as in a retpoline. */
static bool is_trap(unsigned long address, bool probed)
{
	u8 code[MAX_INSN_SIZE];

	return !read_instruction(code, address, probed) ||
	       code[0] == INT3_INSN_OPCODE || (code[0] == 0x0f && code[1] == 0x0b);
}

bool cct_follows_call(unsigned long address, unsigned long *target)
{
	struct {
		u8 opcode;
		s32 distance;
	} __packed call;
	const u8 *end = (const u8 *)(&call + 1);

	if (!(cct_function_holds(&kernel_text, address) || cct_is_module_text(address)) ||
	    copy_from_kernel_nofault(&call, (void *)address - sizeof(call), sizeof(call)) ||
	    is_trap(address, false))
		return false;

	*target = call.opcode == CALL_INSN_OPCODE ? address + call.distance : 0;
	/* call *%reg, or call *offset(%reg) */
	return *target || (end[-2] == 0xff && (end[-1] & 0xf8) == 0xd0) ||
	       (end[-3] == 0xff && (end[-2] & 0xf8) == 0x50);
}

/* Each of the following takes one instruction, and returns whether the scan goes on. */

static bool finish(struct scan *scan, struct cct_frame_state state)
{
	scan->state = state;
	return false;
}

/* A word that the scan has only imagined cannot be read from the stack. */
static bool finish_absent(struct scan *scan, int offset)
{
	return finish(scan, offset > scan->written ? FRAME(ABSENT, offset) : FRAME(UNKNOWN));
}

static bool push(struct scan *scan)
{
	scan->sp -= WORD;
	scan->written = max(scan->written, scan->sp);
	return true;
}

static bool move_sp(struct scan *scan, int bytes)
{
	scan->sp += bytes;
	return abs(bytes) < THREAD_SIZE && abs(scan->sp) < THREAD_SIZE;
}

static bool jump(struct scan *scan, unsigned long target)
{
	scan->next = target;
	return cct_is_ordinary_code(target);
}

static bool call(struct scan *scan, unsigned long target)
{
	/* Such as ftrace's, which comes before the prologue. */
	if (!cct_is_ordinary_code(target))
		return true;
	if (is_trap(scan->next, scan->probed))
		return push(scan) && jump(scan, target);
	return finish(scan, FRAME(SET_UP));
}

static bool is_sp_or_bp(int reg)
{
	return reg == REG_SP || reg == REG_BP;
}

/* An instruction of the one-byte map that has a ModRM byte. */
static bool operate(struct scan *scan, const struct insn *insn)
{
	const u8 opcode = insn->opcode.bytes[0], modrm = insn->modrm.bytes[0];
	const u8 rex = insn->rex_prefix.bytes[0], sib = insn->sib.bytes[0];
	const int extension = X86_MODRM_REG(modrm);
	const int reg = extension + (X86_REX_R(rex) ? 8 : 0);
	const int base = X86_MODRM_RM(modrm) + (X86_REX_B(rex) ? 8 : 0);
	const int rm = X86_MODRM_MOD(modrm) == 3 ? base : NO_REG;

	if (opcode == 0xff && extension == 2)		/* call *operand */
		return finish(scan, FRAME(SET_UP));
	if (opcode == 0xff && extension == 6)		/* push operand */
		return push(scan);
	if ((opcode == 0xff && extension > 2) || opcode == 0x8f)	/* jmp *, pop operand */
		return false;
	/* Nothing changes sp, or puts bp back, with fewer than 64 bits. */
	if (!X86_REX_W(rex))
		return true;

	switch (opcode) {
	case 0x89:					/* mov */
		if (reg == REG_SP && rm == REG_BP)
			return finish_absent(scan, scan->sp + WORD);
		if (reg == REG_BP && rm == REG_SP)
			return finish(scan, FRAME(SET_UP));
		return !is_sp_or_bp(rm);
	case 0x8d:					/* lea */
		if (reg == REG_SP && base == REG_BP && X86_MODRM_MOD(modrm))
			return finish(scan, FRAME(SET_UP));
		if (reg == REG_SP && base == REG_SP && sib == 0x24 && !X86_REX_X(rex))
			return move_sp(scan, insn->displacement.value);
		return !is_sp_or_bp(reg);
	case 0x81:
	case 0x83:
		if (rm == REG_SP && extension == 0)	/* add */
			return move_sp(scan, insn->immediate.value);
		if (rm == REG_SP && extension == 5)	/* sub */
			return move_sp(scan, -insn->immediate.value);
		fallthrough;
	case 0xc0 ... 0xff:				/* reg is a part of the opcode */
		return !is_sp_or_bp(rm);
	default:
		return !is_sp_or_bp(reg) && !is_sp_or_bp(rm);
	}
}

static bool take(struct scan *scan, const struct insn *insn)
{
	const unsigned long target = scan->next + insn->immediate.value;
	const u8 opcode = insn->opcode.bytes[0];
	const int reg = (opcode & 7) + (X86_REX_B(insn->rex_prefix.bytes[0]) ? 8 : 0);

	/* Of the longer opcodes only ud2, ud1 and ud0 matter: nothing comes after them. */
	if (insn->opcode.nbytes > 1 || insn->vex_prefix.nbytes)
		return insn->opcode.value != 0x0b0f && insn->opcode.value != 0xb90f &&
		       insn->opcode.value != 0xff0f;

	switch (opcode) {
	case 0x50 ... 0x57:
	case 0x68:
	case 0x6a:
	case 0x9c:					/* push, pushf */
		return push(scan);
	case 0x58 ... 0x5f:				/* pop */
		if (reg == REG_BP)
			return finish(scan, FRAME(POPPED, scan->sp));
		return reg != REG_SP && move_sp(scan, WORD);
	case 0x9d:					/* popf */
		return move_sp(scan, WORD);
	case 0xc9:					/* leave */
		return finish(scan, FRAME(SET_UP));
	case RET_INSN_OPCODE:
		return finish_absent(scan, scan->sp);
	case CALL_INSN_OPCODE:
		return call(scan, target);
	case JMP8_INSN_OPCODE:
	case JMP32_INSN_OPCODE:
		return jump(scan, target);
	case 0x94:
	case 0x95:
	case 0xbc:
	case 0xbd:					/* xchg, mov $number */
		return !is_sp_or_bp(reg);
	case 0xc2:
	case 0xc8:
	case 0xca ... 0xcf:
	case 0xd6:					/* other returns, enter, traps */
		return false;
	default:
		return !insn->modrm.nbytes || operate(scan, insn);
	}
}

struct cct_frame_state cct_frame_state_at(unsigned long ip, bool probed)
{
	struct scan scan = { probed, ip, .written = -WORD, .state = FRAME(UNKNOWN) };
	u8 code[MAX_INSN_SIZE];
	struct insn insn;
	int i;

	for (i = 0; i < MAX_INSTRUCTIONS; i++) {
		if (!read_instruction(code, scan.next, probed) || !cct_decode(&insn, code))
			break;
		scan.next += insn.length;
		if (!take(&scan, &insn))
			break;
	}
	return scan.state;
}

static struct cct_function __init between(const char *first, const char *last)
{
	unsigned long start = cct_find_symbol(first), end = cct_find_symbol(last);

	return (struct cct_function) { start, start && end ? end - start : 0 };
}

void __init cct_frame_state_init(void)
{
	irregular[0] = between("__entry_text_start", "__entry_text_end");
	irregular[1] = between("ftrace_caller", "ftrace_regs_caller_end");
	irregular[2] = cct_find_function("return_to_handler");
	irregular[3] = cct_find_function("arch_rethook_trampoline");
	if (irregular[0].size && irregular[1].size)
		kernel_text = between("_stext", "_etext");
}
