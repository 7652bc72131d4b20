// SPDX-License-Identifier: GPL-2.0-only
#include "arch/architecture.hpp"
#include "arch/arm64/known_code.hpp"
#include "arch/arm64/operands.hpp"

namespace cctrace::arm64 {
namespace {

using Flow = Instruction::Flow;

/// Without PIC, the FDE of glibc's _start also covers a jump to main(), which the library calls.
void correct_main_wrapper(CodeWindow& code, std::uint64_t address)
{
    constexpr std::uint64_t longest = 32 * instruction_size;
    std::uint64_t after_call = 0;
    for (const auto end = address + longest;
         address < end && code.rules.at(address).kind == CCTRACE_RULE_ROOT;
         address += instruction_size) {
        const auto one = instruction_at(code, address).value_or(Instruction{});
        if (one.flow == Flow::jump && one.target != 0 && after_call != 0)
            return code.rules.set({after_call, address + instruction_size},
                                  call_rule("the way from _start to main"));
        if (!one.is_hint())
            after_call = one.flow == Flow::call ? address + instruction_size : 0;
    }
}

/// An entry point runs straight on until it leaves for good. Old linkers give a library one too,
/// its first function; the loader's differs from that in clearing x29.
void fill_entry_point(const StartUp& start_up, CodeWindow& code)
{
    constexpr std::uint32_t clears_fp = 0xd280001d;
    const auto root = Rule::of_kind(CCTRACE_RULE_ROOT, "the entry point");
    bool is_entry = start_up.is_program;
    auto end = start_up.entry;
    // glibc's data says so only from the second instruction on.
    if (instruction_at(code, end + instruction_size).value_or(Instruction{}).word == clears_fp &&
        code.rules.at(end + instruction_size).kind == CCTRACE_RULE_ROOT)
        code.rules.set({end, end + instruction_size}, root);
    correct_main_wrapper(code, end);
    for (bool goes_on = true; goes_on && code.rules.is_gap(end); end += instruction_size) {
        const auto instruction = instruction_at(code, end).value_or(Instruction{});
        if (instruction.flow == Flow::ret)
            return;
        is_entry |= instruction.word == clears_fp;
        goes_on = instruction.falls_through();
    }
    if (is_entry)
        code.rules.fill({start_up.entry, end}, root);
}

class Reader final : public InstructionReader {
public:
    explicit Reader(CodeWindow& code) : code_(code), reader_(code) {}

    void read_known_code(const StartUp& start_up) override
    {
        correct_known_code(code_, reader_);
        correct_stack_switches(code_);
        for (const auto address : start_up.functions)
            reader_.read_function(address, "the instructions of a constructor or destructor");
        for (const auto address : start_up.vdso_functions)
            reader_.read_function(address, "the instructions of the vDSO");
        fill_entry_point(start_up, code_);
        read_linker_stubs(code_, reader_);
    }

    void guess_functions(Range gap) override { reader_.guess_functions(gap); }

private:
    CodeWindow& code_;
    CodeReader reader_;
};

bool overlooks_frame(const Rule& rule, const CodeWindow& code, std::uint64_t address)
{
    constexpr unsigned instructions_to_read = 3;
    if (rule != call_rule(rule.note))
        return false;
    for (unsigned i = 0; i < instructions_to_read; ++i, address += instruction_size) {
        const auto one = instruction_at(code, address).value_or(Instruction{});
        if (one.lowers_sp())
            return true;
        if (one.flow != Flow::next)
            break;
    }
    return false;
}

/// bti c; adrp x16, PAGE; ldr x17, [x16, #N]; add x16, x16, #N; autia1716; br x17. Either of
/// the hints may be missing.
std::optional<PltJump> decode_plt_stub(std::string_view code, std::uint64_t address)
{
    std::size_t at = 0;
    const auto take = [&](std::uint32_t mask, std::uint32_t value) {
        const auto word = value_at<std::uint32_t>(code, at);
        at += (word & mask) == value ? instruction_size : 0;
        return (word & mask) == value ? word : 0;
    };

    take(UINT32_MAX, 0xd503245f);
    const std::uint64_t own_page = (address + at) & ~std::uint64_t{0xfff};
    const std::uint32_t page = take(0x9f00001f, 0x90000010);
    const std::uint32_t load = take(0xffc003ff, 0xf9400211);
    const std::uint32_t add = take(0xffc003ff, 0x91000210);
    take(0xffffffbf, 0xd503219f);
    if (page == 0 || load == 0 || add == 0 || take(UINT32_MAX, 0xd61f0220) == 0)
        return std::nullopt;
    const std::int64_t pages = signed_bits(page, 5, 19) * 4 + bits(page, 29, 2);
    return PltJump{at, own_page + pages * 0x1000 + bits(load, 10, 12) * std::uint64_t{8}, {}};
}

std::optional<std::uint64_t> jump_target(std::string_view code, std::uint64_t end)
{
    const Instruction last = decode(value_at<std::uint32_t>(code, code.size() - instruction_size),
                                    end - instruction_size);
    return last.flow == Flow::jump && last.target != 0 ? std::optional(last.target) : std::nullopt;
}

std::optional<std::uint64_t> call_before(const ElfFile& file, std::uint64_t address)
{
    if (address % instruction_size != 0)
        return std::nullopt;
    address -= instruction_size;
    const Instruction one = decode(file.value_at<std::uint32_t>(address), address);
    return one.flow == Flow::call || one.is_system_call() ? std::optional(one.target)
                                                          : std::nullopt;
}

std::size_t function_length(ByteView code)
{
    // Addresses count from one instruction on, since a target of zero is none.
    std::size_t length = 0;
    for (std::uint64_t farthest = 0;
         const auto one = decode(code.subspan(length), length + instruction_size);) {
        length += instruction_size;
        if (one->flow != Flow::call && one->target <= code.size())
            farthest = std::max(farthest, one->target);
        const bool is_indirect = one->flow == Flow::jump && one->target == 0;
        if (!one->falls_through() && !is_indirect && farthest <= length)
            return length;
    }
    return code.size();
}

/// For a switch, compilers add an entry of a table to an address just before they jump.
bool is_switch(const Instruction& previous, const Instruction& jump)
{
    return (previous.word & 0xff000000) == 0x8b000000 && previous.writes(jump.base);
}

std::vector<Departure> departures(ByteView code, std::uint64_t address)
{
    const Range function{address, address + code.size()};
    std::vector<Departure> found;
    for (Instruction previous; const auto one = decode(code, address);
         code = code.subspan(instruction_size), address += instruction_size) {
        const bool jumps = one->flow == Flow::jump || one->flow == Flow::branch;
        if (one->flow == Flow::ret)
            found.push_back({address, true});
        else if (jumps && !function.contains(one->target) &&
                 (one->target != 0 || !is_switch(previous, *one)))
            found.push_back({address, false, one->target});
        previous = *one;
    }
    return found;
}

/// The kernel's signal frame has a siginfo_t first.
constexpr std::uint64_t signal_context = 128;

} // namespace

extern constexpr Architecture architecture{
    .name = "aarch64",
    .triplet = "aarch64-linux-gnu",
    .elf_machine = EM_AARCH64,
    .registers = registers,
    .signal_sp_offset = signal_context + ucontext_offset(sp),
    .signal_ip_offset = signal_context + ucontext_offset(pc),
    .filler_length = filler_length,
    .overlooks_frame = overlooks_frame,
    .correct_function = correct_prologues,
    .match_plt_expression = [](ByteView) { return std::optional<PltFormula>(); },
    .fill_go_function = fill_go_function,
    .make_reader = [](CodeWindow& code) -> std::unique_ptr<InstructionReader> {
        return std::make_unique<Reader>(code);
    },
    .call_before = call_before,
    .jump_slot_relocation = R_AARCH64_JUMP_SLOT,
    .glob_dat_relocation = R_AARCH64_GLOB_DAT,
    .irelative_relocation = R_AARCH64_IRELATIVE,
    .decode_plt_stub = decode_plt_stub,
    .jump_target = jump_target,
    .function_length = function_length,
    .fetch_argument = fetch_argument,
    .departures = departures,
    .fetch_operand = fetch_operand,
};

} // namespace cctrace::arm64
