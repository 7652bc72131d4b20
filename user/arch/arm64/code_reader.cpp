// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arm64/code_reader.hpp"

#include <deque>

namespace cctrace::arm64 {

using Flow = Instruction::Flow;

/// The paths from one place as far as their first calls.
struct CodeReader::Trace {
    std::map<std::uint64_t, FrameState> states;
    /// A call may never return, so what follows it stands or falls alone.
    std::vector<Place> after_calls;
    std::vector<Place> callees;
    std::vector<Place> switches;
};

/// With paciasp, pacibsp or bti c; or by making a frame, where no code runs into it.
bool CodeReader::begins_function(std::uint64_t address) const
{
    const auto first = instruction_at(code_, address).value_or(Instruction{});
    const auto before = instruction_at(code_, address - instruction_size).value_or(Instruction{});
    if (first.word == 0xd503233f || first.word == 0xd503237f || first.word == 0xd503245f)
        return true;
    return first.lowers_sp() && ((first.reg == fp && first.second == lr) || before.is_hint() ||
                                 before.flow == Flow::call || !before.falls_through());
}

/// Returns false on a contradiction. The address 0 is that of a computed jump or call.
bool CodeReader::step(const Place& place, Trace& trace, std::vector<Place>& pending)
{
    auto [address, state] = place;
    const auto instruction = instruction_at(code_, address);
    if (address == 0)
        return true;
    if (!instruction || !code_.rules.is_gap(address))
        return state.fits(code_.rules.at(address));
    if (const auto [known, is_new] = trace.states.emplace(address, state); !is_new)
        return state.fits(known->second.to_rule(""));
    if (--budget_ < 0 || !state.apply(*instruction))
        return false;

    const Place next{address + instruction_size, state};
    switch (instruction->flow) {
    case Flow::ret:
        return state.is_as_at_entry() && instruction->base == lr;
    case Flow::call:
        trace.callees.push_back({instruction->target, {}});
        if (!begins_function(code_.skip_filler(next.address)))
            trace.after_calls.push_back(next);
        return true;
    case Flow::jump:
        if (instruction->target == 0 && !state.is_as_at_entry())
            trace.switches.push_back({address, state});
        [[fallthrough]];
    case Flow::branch:
        pending.push_back({instruction->target, state});
        [[fallthrough]];
    default:
        if (instruction->falls_through())
            pending.push_back(next);
        return true;
    }
}

std::optional<CodeReader::Trace> CodeReader::follow(const Place& start)
{
    Trace trace;
    for (std::vector pending{start}; !pending.empty();) {
        const Place place = pending.back();
        pending.pop_back();
        if (!step(place, trace, pending))
            return std::nullopt;
    }
    return trace;
}

/// `kind` has the note and the flags to give. Returns whether `start` has got a rule.
bool CodeReader::read(const Place& start, const Rule& kind)
{
    for (std::deque pending{start}; !pending.empty(); pending.pop_front()) {
        const auto trace = follow(pending.front());
        if (!trace)
            continue;
        for (const auto& [address, state] : trace->states)
            code_.rules.fill({address, address + instruction_size},
                             state.to_rule(kind.note).with_flags(kind.flags));
        pending.insert(pending.end(), trace->callees.begin(), trace->callees.end());
        pending.insert(pending.end(), trace->after_calls.begin(), trace->after_calls.end());
        for (const auto& [address, state] : trace->switches)
            switches_[address] = state;
    }
    return !code_.rules.is_gap(start.address);
}

void CodeReader::read_function(std::uint64_t address, const char* note, const FrameState& state)
{
    read({address, state}, Rule::of_kind(CCTRACE_RULE_GENERAL, note));
}

bool CodeReader::read_case(std::uint64_t address, const Rule& kind)
{
    const auto next = switches_.upper_bound(address);
    const auto at_switch = next == switches_.begin() ? std::nullopt : std::prev(next)->second;
    return at_switch && read({address, *at_switch}, kind);
}

void CodeReader::read_cases(Range function, const char* note)
{
    for (auto address = function.start; address < function.end; address += instruction_size) {
        const auto before = instruction_at(code_, address - instruction_size);
        if (code_.rules.is_gap(address) && before && !before->falls_through())
            read_case(address, Rule::of_kind(CCTRACE_RULE_GENERAL, note));
    }
}

void CodeReader::guess_functions(Range gap)
{
    const Rule guess =
        Rule::of_kind(CCTRACE_RULE_GENERAL, "its instructions").with_flags(CCTRACE_RULE_GUESS);
    const auto for_each_word = [&](const auto& visit) {
        for (auto address = (gap.start + 3) & -instruction_size; address < gap.end && budget_ > 0;
             address += instruction_size) {
            if (filler_length(code_.from(address)) == 0)
                visit(address);
        }
    };
    switches_.clear();
    // Assembly keeps constants among its functions, so the likeliest beginnings go first.
    for_each_word([&](std::uint64_t address) {
        if (begins_function(address) && read({address, {}}, guess))
            switches_.try_emplace(address);
    });
    for_each_word([&](std::uint64_t address) {
        const auto before = instruction_at(code_, address - instruction_size);
        if (code_.rules.is_gap(address) &&
            (!before || !before->falls_through() || before->is_hint()))
            std::ignore = read_case(address, guess) || read({address, {}}, guess);
    });
    for_each_word([&](std::uint64_t address) {
        if (code_.rules.is_gap(address))
            read({address, {}}, guess);
    });
}

} // namespace cctrace::arm64
