// SPDX-License-Identifier: GPL-2.0-only
#include "arch/architecture.hpp"
#include "arch/x86/known_code.hpp"
#include "arch/x86/operands.hpp"

#include <dwarf.h>

namespace cctrace::x86 {
namespace {

/// An entry point runs straight on until it leaves for good. Old linkers give a library one too,
/// its first function; the loader's differs from that in making a call before any branch.
void fill_entry_point(const StartUp& start_up, CodeWindow& code)
{
    using Flow = Instruction::Flow;
    bool is_entry = start_up.is_program;
    auto end = start_up.entry;
    while (code.rules.is_gap(end)) {
        const auto instruction = instruction_at(code, end).value_or(Instruction{});
        if (instruction.flow == Flow::ret || (instruction.flow == Flow::branch && !is_entry))
            return;
        is_entry |= instruction.flow == Flow::call;
        end += instruction.length;
        // musl's ends with a call of the function that follows it.
        if (!instruction.falls_through() || instruction.target == code.skip_filler(end))
            break;
    }
    if (is_entry)
        code.rules.fill({start_up.entry, end}, Rule::of_kind(CCTRACE_RULE_ROOT, "the entry point"));
}

class Reader final : public InstructionReader {
public:
    explicit Reader(CodeWindow& code) : code_(code), reader_(code) {}

    void read_known_code(const StartUp& start_up) override
    {
        correct_known_code(code_, reader_);
        for (const auto address : start_up.functions)
            reader_.read_function({address, "the instructions of a constructor or destructor"});
        fill_entry_point(start_up, code_);
        read_plt_stubs(code_, reader_);
    }

    void guess_functions(Range gap) override
    {
        guess_haskell(code_, gap);
        reader_.guess_functions(gap);
    }

private:
    CodeWindow& code_;
    CodeReader reader_;
};

bool overlooks_frame(const Rule& rule, const CodeWindow& code, std::uint64_t address)
{
    constexpr unsigned instructions_to_read = 2;
    if (rule != call_rule(rule.note))
        return false;
    for (unsigned i = 0; i < instructions_to_read; ++i) {
        const auto instruction = instruction_at(code, address).value_or(Instruction{});
        if (instruction.move == Instruction::Move::push ||
            (instruction.move == Instruction::Move::assign && instruction.reg == rsp &&
             instruction.base == rsp))
            return true;
        if (instruction.flow != Instruction::Flow::next)
            break;
        address += instruction.length;
    }
    return false;
}

std::optional<PltFormula> match_plt_expression(ByteView expression)
{
    constexpr std::size_t offset_at = 1;
    constexpr std::size_t threshold_at = 6;
    std::array<std::uint8_t, 11> shape{DW_OP_breg7, 0,         DW_OP_breg16, 0,
                                       DW_OP_lit15, DW_OP_and, DW_OP_lit0,   DW_OP_ge,
                                       DW_OP_lit3,  DW_OP_shl, DW_OP_plus};
    if (expression.size() != shape.size())
        return std::nullopt;
    shape[offset_at] = expression[offset_at] & 0x3f;
    shape[threshold_at] += expression[threshold_at] & 0x0f;
    if (!std::ranges::equal(expression, shape))
        return std::nullopt;
    return PltFormula{16, shape[offset_at],
                      static_cast<std::uint8_t>(shape[threshold_at] - DW_OP_lit0)};
}

std::optional<PltJump> decode_plt_stub(std::string_view code, std::uint64_t address)
{
    constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";
    constexpr std::string_view mov_to_r11d = "\x41\xbb";
    constexpr std::string_view bnd = "\xf2";
    constexpr std::string_view jump_through_slot = "\xff\x25";
    constexpr std::string_view jump = "\xe9";
    constexpr std::string_view push = "\x68";

    std::size_t at = 0;
    const auto take = [&](std::string_view opcode, std::size_t operand_size = 0) {
        const bool found =
            at + opcode.size() + operand_size <= code.size() && code.substr(at).starts_with(opcode);
        at += found ? opcode.size() + operand_size : 0;
        return found;
    };

    const bool marked = take(endbr64);
    if (marked && take(push, 4)) {
        const auto index = value_at<std::int32_t>(code, at - 4);
        take(bnd);
        return take(jump, 4) ? std::optional(PltJump{at, 0, index}) : std::nullopt;
    }
    take(mov_to_r11d, 4);
    take(bnd);
    if (!take(jump_through_slot, 4))
        return std::nullopt;
    const std::uint64_t slot = relative_at(code, at - 4, address + at);
    if (take(push, 4))
        take(jump, 4);
    return PltJump{at, slot, std::nullopt};
}

std::optional<std::uint64_t> jump_target(std::string_view code, std::uint64_t end)
{
    if (value_at<std::uint8_t>(code, code.size() - 5) == 0xe9)
        return relative_at(code, code.size() - 4, end);
    if (value_at<std::uint8_t>(code, code.size() - 2) == 0xeb)
        return end + static_cast<std::uint64_t>(static_cast<std::int8_t>(code.back()));
    return std::nullopt;
}

std::optional<std::uint64_t> call_before(const ElfFile& file, std::uint64_t address)
{
    // Without its prefixes, a call is still one. The commonest length comes first.
    constexpr std::array<std::size_t, 6> lengths{5, 2, 3, 6, 7, 4};
    const auto bytes = file.value_at<std::array<std::uint8_t, 7>>(address - 7);
    if (const ByteView last = ByteView(bytes).last(2); last[0] == 0x0f && last[1] == 0x05)
        return 0;
    for (const std::size_t length : lengths) {
        const ByteView code = ByteView(bytes).last(length);
        if (code[0] == 0xe8 && length == 5) {
            const auto target = address + ByteCursor(code).skip(1).read<std::int32_t>();
            if (file.is_code(target))
                return target;
        } else if (const auto found =
                       code[0] == 0xff ? decode(code, address - length) : std::nullopt;
                   found && found->flow == Instruction::Flow::call && found->length == length) {
            return 0;
        }
    }
    return std::nullopt;
}

std::size_t function_length(ByteView code)
{
    // Addresses count from 1, since a target of zero is none.
    std::size_t length = 0;
    for (std::uint64_t farthest = 0;
         const auto instruction = decode(code.subspan(length), length + 1);) {
        length += instruction->length;
        if (instruction->flow != Instruction::Flow::call && instruction->target <= INT32_MAX)
            farthest = std::max(farthest, instruction->target);
        const bool is_indirect =
            instruction->flow == Instruction::Flow::jump && instruction->target == 0;
        if (!instruction->falls_through() && !is_indirect && farthest <= length)
            return length;
    }
    return code.size();
}

/// Compilers mark such a jump, add an offset to a table's address for it, or index a table.
bool is_switch(ByteView previous, ByteView jump)
{
    const bool follows_add = previous.size() == 3 && previous[1] == 0x01 && jump.size() <= 3;
    return jump[0] == 0x3e || follows_add || (jump.size() >= 7 && jump[jump.size() - 6] == 0x24);
}

std::vector<Departure> departures(ByteView code, std::uint64_t address)
{
    using Flow = Instruction::Flow;
    const Range function{address, address + code.size()};
    std::vector<Departure> found;
    for (ByteView previous; !code.empty(); code = code.subspan(previous.size())) {
        const auto one = decode(code, address);
        if (!one)
            throw BadData{"bytes that are no instruction"};
        const bool jumps = one->flow == Flow::jump || one->flow == Flow::branch;
        if (one->flow == Flow::ret)
            found.push_back({address, true});
        else if (jumps && !function.contains(one->target) &&
                 (one->target != 0 || !is_switch(previous, code.first(one->length))))
            found.push_back({address, false, one->target});
        previous = code.first(one->length);
        address += one->length;
    }
    return found;
}

} // namespace

extern constexpr Architecture architecture{
    .name = "x86_64",
    .triplet = "x86_64-linux-gnu",
    .elf_machine = EM_X86_64,
    .registers = registers,
    .signal_sp_offset = ucontext_offsets[CCTRACE_SLOT_SP],
    .signal_ip_offset = ucontext_offsets[CCTRACE_SLOT_IP],
    .filler_length = filler_length,
    .overlooks_frame = overlooks_frame,
    .correct_function = [](CodeWindow&, Range) {},
    .match_plt_expression = match_plt_expression,
    .fill_go_function = fill_go_function,
    .make_reader = [](CodeWindow& code) -> std::unique_ptr<InstructionReader> {
        return std::make_unique<Reader>(code);
    },
    .call_before = call_before,
    .jump_slot_relocation = R_X86_64_JUMP_SLOT,
    .glob_dat_relocation = R_X86_64_GLOB_DAT,
    .irelative_relocation = R_X86_64_IRELATIVE,
    .decode_plt_stub = decode_plt_stub,
    .jump_target = jump_target,
    .function_length = function_length,
    .fetch_argument = fetch_argument,
    .departures = departures,
    .fetch_operand = fetch_operand,
};

} // namespace cctrace::x86
