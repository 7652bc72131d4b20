// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arm64/code_reader.hpp"

#include <deque>
#include <map>

namespace cctrace::arm64 {

using Flow = Instruction::Flow;

/// The paths from one place as far as their first calls.
struct CodeReader::Trace {
    std::map<std::uint64_t, FrameState> states;
    /// A call may never return, so what follows it stands or falls alone.
    std::vector<Place> after_calls;
    std::vector<Place> callees;
    std::optional<FrameState> at_switch;
};

/// Returns false on a contradiction.
bool CodeReader::step(const Place& place, Trace& trace, std::vector<Place>& pending)
{
    auto [address, state] = place;
    const auto instruction = instruction_at(code_, address);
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
        if (const auto after = instruction_at(code_, code_.skip_filler(next.address));
            after && !after->begins_function())
            trace.after_calls.push_back(next);
        return true;
    case Flow::jump:
        if (instruction->target == 0 && !state.is_as_at_entry())
            trace.at_switch = state;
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
        at_switch_ = trace->at_switch ? trace->at_switch : at_switch_;
    }
    return !code_.rules.is_gap(start.address);
}

void CodeReader::read_function(std::uint64_t address, const char* note)
{
    read({address, {}}, Rule::of_kind(CCTRACE_RULE_GENERAL, note));
}

void CodeReader::guess_functions(Range gap)
{
    const Rule guess =
        Rule::of_kind(CCTRACE_RULE_GENERAL, "its instructions").with_flags(CCTRACE_RULE_GUESS);
    const auto for_each_unread = [&](const auto& visit) {
        for (auto address = (gap.start + 3) & -instruction_size; address < gap.end && budget_ > 0;
             address += instruction_size) {
            const auto instruction = instruction_at(code_, address);
            if (instruction && code_.rules.is_gap(address) &&
                filler_length(code_.from(address)) == 0)
                visit(address, *instruction);
        }
    };
    // Assembly keeps constants among its functions, so plain beginnings go first.
    for_each_unread([&](std::uint64_t address, const Instruction& instruction) {
        if (instruction.begins_function())
            read({address, {}}, guess);
    });
    for_each_unread([&](std::uint64_t address, const Instruction&) {
        if (!read({address, {}}, guess) && at_switch_)
            read({address, *at_switch_}, guess);
    });
}

} // namespace cctrace::arm64
