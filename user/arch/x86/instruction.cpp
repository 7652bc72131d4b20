// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/instruction.hpp"

#include <Zydis/Zydis.h>

#include <array>

namespace cctrace::x86 {

namespace {

using Flow = Instruction::Flow;
using Move = Instruction::Move;
using Operands = std::span<const ZydisDecodedOperand>;

constexpr auto no_register = Instruction::no_register;
constexpr std::uint16_t changed_by_calls =
    1 << rax | 1 << rdx | 1 << rcx | 1 << rsi | 1 << rdi | 1 << r8 | 1 << r9 | 1 << r10 | 1 << r11;

std::uint8_t number_of(ZydisRegister reg)
{
    static constexpr std::array<std::uint8_t, 16> numbers{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi,
                                                          r8,  r9,  r10, r11, r12, r13, r14, r15};
    return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
               ? numbers[reg - ZYDIS_REGISTER_RAX]
               : no_register;
}

std::uint8_t whole_register(const ZydisDecodedOperand& operand)
{
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand.reg.value) : no_register;
}

/// The register of an operand of the form [register + displacement].
std::uint8_t base_register(const ZydisDecodedOperand& operand)
{
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE ||
        operand.mem.segment == ZYDIS_REGISTER_FS || operand.mem.segment == ZYDIS_REGISTER_GS)
        return no_register;
    return number_of(operand.mem.base);
}

std::uint16_t written_registers(Operands operands)
{
    std::uint16_t written = 0;
    for (const auto& operand : operands) {
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        const auto reg = number_of(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
        if (reg != no_register)
            written |= 1U << reg;
    }
    return written;
}

Flow flow_of(const ZydisDecodedInstruction& raw)
{
    switch (raw.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return Flow::call;
    case ZYDIS_MNEMONIC_JMP:
        return Flow::jump;
    case ZYDIS_MNEMONIC_RET:
        return raw.opcode == 0xc3 ? Flow::ret : Flow::stop;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD2:
        return Flow::stop;
    default:
        return raw.meta.category == ZYDIS_CATEGORY_COND_BR ? Flow::branch : Flow::next;
    }
}

void find_move(ZydisMnemonic mnemonic, Operands operands, Instruction& result)
{
    const auto set = [&](Move move, std::uint8_t reg, std::uint8_t base, std::int64_t offset) {
        if (reg == no_register || base == no_register)
            return;
        result.move = move;
        result.reg = reg;
        result.base = base;
        result.offset = static_cast<std::int32_t>(offset);
    };
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        result.move = Move::push;
        result.reg = mnemonic == ZYDIS_MNEMONIC_PUSH ? whole_register(operands[0]) : no_register;
        return;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        result.move = Move::pop;
        result.reg = mnemonic == ZYDIS_MNEMONIC_POP ? whole_register(operands[0]) : no_register;
        return;
    case ZYDIS_MNEMONIC_LEAVE:
        result.move = Move::leave;
        return;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            set(Move::assign, whole_register(operands[0]), whole_register(operands[0]),
                mnemonic == ZYDIS_MNEMONIC_ADD ? operands[1].imm.value.s
                                               : -operands[1].imm.value.s);
        return;
    case ZYDIS_MNEMONIC_LEA:
        return set(Move::assign, whole_register(operands[0]), base_register(operands[1]),
                   operands[1].mem.disp.value);
    case ZYDIS_MNEMONIC_MOV:
        if (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
            return set(Move::store, whole_register(operands[1]), base_register(operands[0]),
                       operands[0].mem.disp.value);
        if (operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY)
            return set(Move::load, whole_register(operands[0]), base_register(operands[1]),
                       operands[1].mem.disp.value);
        return set(Move::assign, whole_register(operands[0]), whole_register(operands[1]), 0);
    default:
        return;
    }
}

} // namespace

std::optional<Instruction> decode(ByteView code, std::uint64_t address)
{
    static const auto decoder = [] {
        ZydisDecoder made;
        ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        return made;
    }();
    ZydisDecodedInstruction raw;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> room;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &raw, room.data())))
        return std::nullopt;
    const Operands operands(room.data(), raw.operand_count);

    Instruction result{.length = raw.length, .flow = flow_of(raw)};
    if (result.flow != Flow::next && raw.raw.imm[0].is_relative)
        result.target = address + raw.length + raw.raw.imm[0].value.s;
    if (raw.operand_width == 64)
        find_move(raw.mnemonic, operands, result);

    if (result.flow == Flow::call)
        result.clobbered = changed_by_calls;
    else if (raw.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        result.clobbered = 1 << rax | 1 << rcx | 1 << r11;
    else if (result.move == Move::none && result.flow != Flow::ret)
        result.clobbered = written_registers(operands);
    return result;
}

std::size_t filler_length(ByteView code)
{
    if (!code.empty() && (code[0] == 0x00 || code[0] == 0xcc))
        return 1;
    std::size_t at = 0;
    while (at < std::min<std::size_t>(code.size(), 14) && (code[at] == 0x66 || code[at] == 0x2e))
        ++at;
    if (at < code.size() && code[at] == 0x90)
        return at + 1;
    if (at + 2 >= code.size() || code[at] != 0x0f || code[at + 1] != 0x1f)
        return 0;
    switch (code[at + 2]) {
    case 0x00:
        return at + 3;
    case 0x40:
        return at + 4;
    case 0x44:
        return at + 5;
    case 0x80:
        return at + 7;
    case 0x84:
        return at + 8;
    default:
        return 0;
    }
}

} // namespace cctrace::x86
