// SPDX-License-Identifier: GPL-2.0-only
//
// Before version 15, LLVM describes a function's frame as it is at its calls: not at all until the
// prologue is over, and unchanged through each epilogue.
#include "arch/arm64/known_code.hpp"

namespace cctrace::arm64 {
namespace {

using Flow = Instruction::Flow;

bool is_frameless(const Rule& rule)
{
    return rule.cfa_reg == sp && rule.cfa_offset == 0;
}

/// The instructions at which a function's data is plainly false.
std::vector<std::uint64_t> false_places(const CodeWindow& code, Range function)
{
    constexpr std::uint32_t ret = 0xd65f03c0;
    std::vector<std::uint64_t> places;
    function = function.within(code.rules.window());
    ByteCursor words(code.from(function.start).first(function.size()));
    for (auto address = function.start; words.has(instruction_size); address += instruction_size) {
        const auto word = words.read<std::uint32_t>();
        if (word != ret && bits(word, 5, 5) != sp)
            continue;
        const Rule& rule = code.rules.at(address);
        const Instruction one = decode(word, address);
        const auto next = address + instruction_size;
        if (rule.kind == CCTRACE_RULE_GENERAL &&
            (one.flow == Flow::ret ? !is_frameless(rule) && rule.cfa_reg >= fp
                                   : one.lowers_sp() && is_frameless(rule) &&
                                         function.contains(next) && rule == code.rules.at(next)))
            places.push_back(address);
    }
    return places;
}

/// Whether two rules say the same of the way back. One may go by x29, and the other by sp.
bool agree(const Rule& one, const Rule& other)
{
    const auto place = [](const Rule& rule, cctrace_slot slot) {
        return std::pair(rule.saved[slot].how, rule.saved[slot].offset);
    };
    return place(one, CCTRACE_SLOT_IP) == place(other, CCTRACE_SLOT_IP) &&
           (one.cfa_reg != other.cfa_reg || one.cfa_offset == other.cfa_offset);
}

/// The rules that its instructions give a function, if they agree with its data at every call.
std::optional<RuleMap> read_again(const CodeWindow& code, Range function)
{
    if (function.within(code.rules.window()).size() != function.size())
        return std::nullopt;
    const ByteView bytes = code.from(function.start).first(function.size());
    CodeWindow own{{bytes.begin(), bytes.end()}, RuleMap(function), code.filler_length};
    constexpr auto note = "the instructions of a prologue or an epilogue";
    CodeReader reader(own);
    reader.read_function(function.start, note);
    reader.read_cases(function, note);
    for (auto address = function.start; address < function.end; address += instruction_size) {
        if (instruction_at(own, address).value_or(Instruction{}).flow == Flow::call &&
            !own.rules.is_gap(address) && !agree(own.rules.at(address), code.rules.at(address)))
            return std::nullopt;
    }
    return std::move(own.rules);
}

} // namespace

void correct_prologues(CodeWindow& code, Range function)
{
    constexpr std::uint64_t longest_epilogue = 10 * instruction_size;
    const std::vector<std::uint64_t> places = false_places(code, function);
    const auto read = places.empty() ? std::nullopt : read_again(code, function);

    // The data knows more registers, so it stays where it is true.
    for (auto address = function.start; read && address < function.end;
         address += instruction_size) {
        const Rule& found = read->at(address);
        if (found.kind == CCTRACE_RULE_GENERAL && !agree(found, code.rules.at(address)))
            code.rules.set({address, address + instruction_size}, found);
    }
    for (const auto place : places) {
        if (read && !read->is_gap(place))
            continue;
        const bool returns = instruction_at(code, place).value_or(Instruction{}).flow == Flow::ret;
        const Range near = returns ? Range{place - longest_epilogue, place + instruction_size}
                                   : Range{place + instruction_size, place + longest_epilogue};
        for (auto address = near.start; address < near.end; address += instruction_size)
            code.rules.set(function.within({address, address + instruction_size}),
                           code.rules.at(address).with_flags(CCTRACE_RULE_GUESS));
    }
}

} // namespace cctrace::arm64
