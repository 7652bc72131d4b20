// SPDX-License-Identifier: GPL-2.0-only
#include "libdw_check.hpp"

#include "compiled_file.hpp"
#include "unwind/cursor.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <optional>

namespace cctrace::test {

namespace {

constexpr auto elf_machine = CCT_MACHINE == CCTRACE_MACHINE_ARM64 ? EM_AARCH64 : EM_X86_64;

using RegisterValues = std::array<std::uint64_t, CCT_NR_REGS>;

/// Like the other registers, a word of memory points above the stack.
std::uint64_t word_at(std::uint64_t address)
{
    return (std::uint64_t{1} << 41) + (address * 0x9e3779b97f4a7c15 >> 28);
}

RegisterValues registers_at(std::uint64_t ip)
{
    RegisterValues regs;
    for (unsigned reg = 0; reg < regs.size(); ++reg)
        regs[reg] = word_at(reg + 1);
    regs[CCT_SP] = std::uint64_t{1} << 40;
    regs[CCT_IP] = ip;
    return regs;
}

struct MadeUpMemory : cct_stack {
    MadeUpMemory() : cct_stack{0, 0, reinterpret_cast<unsigned long>(&word), slide_to} {}

    static bool slide_to(cct_stack* stack, __u64 address)
    {
        static_cast<MadeUpMemory*>(stack)->word = word_at(address);
        stack->start = address;
        stack->size = sizeof word;
        return true;
    }

    std::uint64_t word = 0;
};

/// Nothing for an operation that it does not know. `is_location`: the result is to be loaded.
std::optional<std::uint64_t> evaluate(std::span<const Dwarf_Op> ops, const RegisterValues& regs,
                                      std::uint64_t cfa, bool is_location)
{
    std::vector<std::uint64_t> stack;
    const auto pop = [&] {
        const auto value = stack.at(stack.size() - 1);
        stack.pop_back();
        return value;
    };
    const auto combine = [&](auto operation) {
        const auto right = pop();
        stack.push_back(operation(pop(), right));
    };
    for (const auto& [op, number, number2, offset] : ops) {
        if (op >= DW_OP_lit0 && op <= DW_OP_lit31)
            stack.push_back(op - DW_OP_lit0);
        else if (op >= DW_OP_const1u && op <= DW_OP_consts)
            stack.push_back(number);
        else if (op >= DW_OP_breg0 && op < DW_OP_breg0 + std::min<int>(CCT_NR_REGS, 32))
            stack.push_back(regs[op - DW_OP_breg0] + number);
        else if (op == DW_OP_bregx && number < regs.size())
            stack.push_back(regs[number] + number2);
        else if (op == DW_OP_regx && number < regs.size())
            return regs[number];
        else if (op == DW_OP_call_frame_cfa)
            stack.push_back(cfa);
        else if (op == DW_OP_stack_value)
            return pop();
        else if (op == DW_OP_drop)
            pop();
        else if (op == DW_OP_deref)
            stack.push_back(word_at(pop()));
        else if (op == DW_OP_plus_uconst)
            stack.push_back(pop() + number);
        else if (op == DW_OP_plus)
            combine(std::plus());
        else if (op == DW_OP_minus)
            combine(std::minus());
        else if (op == DW_OP_mul)
            combine(std::multiplies());
        else if (op == DW_OP_and)
            combine(std::bit_and());
        else if (op == DW_OP_ge)
            combine(std::greater_equal());
        else if (op == DW_OP_shl)
            combine([](auto left, auto right) { return left << right % 64; });
        else
            return std::nullopt;
    }
    return is_location ? word_at(pop()) : pop();
}

enum class Verdict { same, unreadable, inexpressible, different };

/// The caller's registers by slot, as libdw has them.
struct Expected {
    std::array<std::optional<std::uint64_t>, CCTRACE_NR_SLOTS> values;
    std::array<bool, CCTRACE_NR_SLOTS> undefined{};
};

std::optional<Expected> ask_libdw(Dwarf_Frame* frame, const RegisterValues& regs)
{
    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return std::nullopt;
    const auto cfa = evaluate({ops, count}, regs, 0, false);

    Expected expected;
    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot) {
        std::array<Dwarf_Op, 3> room;
        const int reg = slot == CCTRACE_SLOT_IP ? dwarf_frame_info(frame, nullptr, nullptr, nullptr)
                                                : static_cast<int>(cct_slot_reg(slot));
        if (dwarf_frame_register(frame, reg, room.data(), &ops, &count) != 0)
            return std::nullopt;
        // A call destroys the link register.
        expected.undefined[slot] =
            (count == 0 && ops) || (slot != CCTRACE_SLOT_IP && reg == CCT_LINK);
        if (count == 0)
            expected.values[slot] = slot == CCTRACE_SLOT_SP ? cfa : regs.at(reg);
        else if (cfa)
            expected.values[slot] = evaluate({ops, count}, regs, *cfa, true);
    }
    return expected;
}

Verdict judge(Dwarf_Frame* frame, const cctrace_rule& rule, std::uint64_t address)
{
    const auto regs = registers_at(address);
    const auto expected = ask_libdw(frame, regs);
    if (rule.kind == CCTRACE_RULE_UNSUPPORTED)
        return Verdict::inexpressible;
    if (!expected)
        return Verdict::unreadable;

    MadeUpMemory memory;
    cct_cursor cursor{};
    cursor.stack = &memory;
    std::ranges::copy(regs, cursor.reg);
    const auto ending = cct_cursor_step(&cursor, &rule, true);

    const auto verdict = [](bool same) { return same ? Verdict::same : Verdict::different; };
    if (expected->undefined[CCTRACE_SLOT_IP])
        return verdict(ending == CCTRACE_ENDING_COMPLETE);
    if (ending == CCTRACE_ENDING_BAD_FRAME)
        return verdict(expected->values[CCTRACE_SLOT_SP] <= regs[CCT_SP] ||
                       expected->values[CCTRACE_SLOT_IP] == address);
    bool signal_frame = false;
    dwarf_frame_info(frame, nullptr, nullptr, &signal_frame);
    if (ending != CCT_GO_ON || signal_frame != bool(cursor.flags & CCTRACE_FRAME_EXACT))
        return Verdict::different;

    for (unsigned slot = 0; slot < CCTRACE_NR_SLOTS; ++slot) {
        const auto reg = cct_slot_reg(slot);
        // libdw also calls undefined a register that the row does not mention.
        if (cursor.lost & CCT_REG_BIT(reg) && expected->undefined[slot])
            continue;
        if (cursor.lost & CCT_REG_BIT(reg))
            return Verdict::inexpressible;
        const auto value = cursor.reg[reg];
        if ((cursor.in_memory & CCT_REG_BIT(reg) ? word_at(value) : value) !=
            expected->values[slot])
            return Verdict::different;
    }
    return Verdict::same;
}

void check_segment(const std::string& path, Dwarf_CFI* cfi, const GElf_Phdr& segment,
                   CompiledFile& file, LibdwCheck& check)
{
    const auto segment_end = segment.p_vaddr + segment.p_filesz;
    const auto shift = segment.p_offset - segment.p_vaddr;
    for (auto address = segment.p_vaddr; address < segment_end;) {
        Dwarf_Frame* frame = nullptr;
        if (dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
            // No FDE, or one that libdw rejects. Only the walker can then say where rows start.
            const auto& rule = file.rule_at(address + shift);
            const bool invalid = std::string_view(dwarf_errmsg(-1)) == "invalid CFI section";
            check.unreadable += invalid && &rule != &file.rule_at(address + shift - 1);
            ++address;
            continue;
        }
        const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
        Dwarf_Addr end = 0;
        dwarf_frame_info(frame, nullptr, &end, nullptr);
        end = std::clamp(end, address + 1, segment_end);

        ++check.rows;
        auto verdict = Verdict::same;
        auto at = address;
        for (const cctrace_rule* last = nullptr; at < end; ++at) {
            const auto* rule = &file.rule_at(at + shift);
            if ((std::exchange(last, rule) != rule || at + 1 == end) &&
                (verdict = judge(frame, *rule, at)) != Verdict::same)
                break;
        }
        address = end;
        check.unreadable += verdict == Verdict::unreadable;
        if (verdict == Verdict::same || verdict == Verdict::unreadable)
            continue;

        const auto words = file.compiler.describe(at + shift);
        if (verdict == Verdict::inexpressible && words.ends_with("(.eh_frame)"))
            ++check.inexpressible["a saved register that is out of reach"];
        else if (words.starts_with("unsupported"))
            ++check.inexpressible[words];
        else if (words.ends_with("(.eh_frame)") || words == "no unwind data")
            check.mismatches.push_back(fmt::format("{} at {:#x}: {}", path, at, words));
        else
            ++check.corrected[words.ends_with(')') ? words.substr(words.rfind('(')) : words];
    }
}

} // namespace

void LibdwCheck::add_file(const std::string& path)
{
    elf_version(EV_CURRENT);
    const auto descriptor = open_file(path);
    const std::unique_ptr<Elf, decltype(&elf_end)> elf(
        elf_begin(descriptor.get(), ELF_C_READ_MMAP, nullptr), elf_end);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf.get(), &header) || header.e_machine != elf_machine ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum == 0)
        return;
    const std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> cfi(dwarf_getcfi_elf(elf.get()),
                                                                   dwarf_cfi_end);
    ++files;
    CompiledFile file(open_file(path));
    for (int index = 0; cfi && index < header.e_phnum; ++index) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf.get(), index, &segment) && segment.p_type == PT_LOAD &&
            segment.p_flags & PF_X)
            check_segment(path, cfi.get(), segment, file, *this);
    }
}

std::uint64_t LibdwCheck::inexpressible_rows() const
{
    std::uint64_t sum = 0;
    for (const auto& [reason, count] : inexpressible)
        sum += count;
    return sum;
}

bool LibdwCheck::passes() const
{
    return mismatches.empty() && inexpressible_rows() * 10'000 < rows;
}

std::string LibdwCheck::summary() const
{
    auto text =
        fmt::format("{} files, {} rows: {} mismatches, {} inexpressible ({:.5f}%), "
                    "{} that libdw rejects\n",
                    files, rows, mismatches.size(), inexpressible_rows(),
                    100.0 * inexpressible_rows() / std::max<std::uint64_t>(rows, 1), unreadable);
    for (const auto& [reason, count] : inexpressible)
        text += fmt::format("{:8} {}\n", count, reason);
    for (const auto& [reason, count] : corrected)
        text += fmt::format("{:8} corrected: {}\n", count, reason);
    for (const auto& place : std::span(mismatches).first(std::min(mismatches.size(), 20UL)))
        text += "mismatch: " + place + '\n';
    return text;
}

} // namespace cctrace::test
