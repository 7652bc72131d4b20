// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/code_reader.hpp"

#include <deque>
#include <map>
#include <utility>

namespace cctrace::x86 {

using Flow = Instruction::Flow;

/// One attempt to give a state to each instruction that can be reached from a start.
///
/// Nothing shows that a call never returns, except that the code after it makes no sense. So a
/// contradiction is blamed on the latest call of its path, and the next attempt stops there.
class CodeReader::Trace {
public:
    struct Step {
        Instruction instruction;
        FrameState state;
    };

    Trace(CodeReader& reader, bool swaps_stacks) : reader_(reader), swaps_stacks_(swaps_stacks) {}

    /// Returns whether all paths agree. If not, `blamed` may name a call.
    bool run(std::uint64_t start, const FrameState& state)
    {
        for (paths_.push_back({start, state, 0}); !paths_.empty();) {
            const auto path = paths_.front();
            paths_.pop_front();
            if (--reader_.budget_ < 0)
                return false;
            if (!visit(path)) {
                blamed = path.last_call;
                return false;
            }
        }
        return true;
    }

    /// Whether anything bears out the state that the start was given.
    [[nodiscard]] bool confirmed() const
    {
        return odd_call_ ? balanced_ && !aligned_call_ : balanced_ || aligned_call_ || endless_;
    }

    [[nodiscard]] bool returns() const { return balanced_; }
    /// Every path loops or traps, as in abort().
    [[nodiscard]] bool never_leaves() const { return !leaves_; }

    /// The last computed jump inside a frame, or null.
    [[nodiscard]] const std::pair<const std::uint64_t, Step>* last_switch() const
    {
        const auto found = std::find_if(steps.rbegin(), steps.rend(), [](const auto& entry) {
            const auto& [instruction, state] = entry.second;
            return instruction.flow == Flow::jump && !instruction.target && !state.can_return();
        });
        return found == steps.rend() ? nullptr : &*found;
    }

    void write_rules(const char* note, std::uint8_t flags) const
    {
        for (const auto& [address, step] : steps)
            reader_.code_.rules.fill({address, address + step.instruction.length},
                                     step.state.rule(note)->with_flags(flags));
    }

    std::map<std::uint64_t, Step> steps;
    std::uint64_t blamed = 0;

private:
    struct Path {
        std::uint64_t address;
        FrameState state;
        std::uint64_t last_call;
    };

    bool visit(Path path)
    {
        const auto& code = reader_.code_;
        if (!code.rules.is_gap(path.address))
            return agrees(path.state, code.rules.at(path.address));

        auto found = steps.find(path.address);
        if (found != steps.end()) {
            path.state.meet(found->second.state);
            if (path.state == found->second.state)
                return true;
            found->second.state = path.state;
        } else if (const auto instruction = instruction_at(code, path.address)) {
            found = steps.emplace(path.address, Step{*instruction, path.state}).first;
        } else {
            // The end of the window can cut an instruction in two.
            return code.from(path.address).size() < 15;
        }
        return path.state.rule("") && go_on(path, found->second.instruction);
    }

    /// For a path that leaves the window, or runs into code which has a rule.
    bool agrees(const FrameState& state, const Rule& rule)
    {
        endless_ = false;
        leaves_ = true;
        if (rule.kind != CCTRACE_RULE_GENERAL || rule.flags & CCTRACE_RULE_LOAD_CFA)
            return true;
        const auto offset = state.offset_in(rule.cfa_reg);
        if (!offset || -*offset != rule.cfa_offset)
            return false;
        balanced_ = true;
        return true;
    }

    bool go_on(Path path, const Instruction& instruction)
    {
        const auto here = path.address;
        const bool had_frame = !path.state.can_return();
        if (!(swaps_stacks_ && instruction.reg == rsp && instruction.base != rsp))
            path.state.apply(instruction);
        path.address += instruction.length;
        endless_ &= instruction.falls_through() || instruction.target;
        leaves_ |= instruction.flow == Flow::ret ||
                   (instruction.flow == Flow::jump && !instruction.target);

        switch (instruction.flow) {
        case Flow::ret:
            balanced_ = true;
            return path.state.can_return();
        case Flow::call:
            return pass_call(path, here, instruction.target);
        case Flow::jump:
            // A tail call, after an epilogue that undoes exactly what the prologue did.
            balanced_ |= frame_undone_ && path.state.can_return();
            if (had_frame && path.last_call && instruction.target &&
                !reader_.code_.rules.window().contains(instruction.target))
                return false;
            break;
        default:
            frame_undone_ |= had_frame && path.state.can_return();
        }
        if (instruction.target)
            paths_.push_front({instruction.target, path.state, path.last_call});
        if (instruction.falls_through())
            paths_.push_front(path);
        return true;
    }

    /// The ABI aligns the stack at a call, so running on into the next function misaligns it.
    bool pass_call(Path path, std::uint64_t call, std::uint64_t callee)
    {
        const auto top = path.state.offset_in(rsp);
        const bool filler_follows = reader_.code_.skip_filler(path.address) != path.address;
        if (top && *top % 16 != 0) {
            // Compilers allow themselves this for a local leaf, and that does return.
            odd_call_ = true;
            if (path.last_call || filler_follows)
                return false;
        } else {
            aligned_call_ = true;
            if (top || filler_follows || !path.last_call)
                path.last_call = call;
        }
        // Last in line, so that in a contradiction it is the doubtful path that arrives second.
        if (!reader_.last_calls_.contains(call) && !reader_.dead_ends_.contains(callee))
            paths_.push_back(path);
        return true;
    }

    CodeReader& reader_;
    bool swaps_stacks_;
    std::deque<Path> paths_;
    bool balanced_ = false;
    bool frame_undone_ = false;
    bool aligned_call_ = false;
    bool odd_call_ = false;
    bool leaves_ = false;
    /// No path ends, as in _exit(). A mere part of a function would lead somewhere.
    bool endless_ = true;
};

/// In the middle of a long function, each block would be tried as a start, and fail at its end.
void CodeReader::rule_out_starts(const Trace& failed)
{
    constexpr std::size_t long_trace = 256;
    for (const auto& [address, step] : failed.steps) {
        if (failed.steps.size() >= long_trace && step.state.can_return())
            no_starts_.insert(address);
    }
}

std::optional<CodeReader::Trace> CodeReader::follow(std::uint64_t start, const FrameState& state,
                                                    bool swaps_stacks)
{
    std::vector<std::uint64_t> blamed;
    for (;;) {
        Trace trace(*this, swaps_stacks);
        if (trace.run(start, state))
            return trace;
        if (!trace.blamed || !last_calls_.insert(trace.blamed).second) {
            rule_out_starts(trace);
            break;
        }
        blamed.push_back(trace.blamed);
    }
    for (const auto call : blamed)
        last_calls_.erase(call);
    return std::nullopt;
}

void CodeReader::read_function(const Entry& entry)
{
    for (std::vector<Entry> entries{entry}; !entries.empty();) {
        const auto [address, note, pushed, swaps_stacks] = entries.back();
        entries.pop_back();
        if (!code_.rules.is_gap(address))
            continue;
        const auto trace = follow(address, FrameState(pushed), swaps_stacks);
        if (!trace)
            continue;
        trace->write_rules(note, 0);
        for (const auto& [at, step] : trace->steps)
            if (step.instruction.flow == Flow::call && step.instruction.target)
                entries.push_back({step.instruction.target, note});
    }
}

/// A function that goes straight into a switch shows nothing, until one of its cases returns.
bool CodeReader::has_returning_case(const Trace& trace)
{
    const auto* jump = trace.last_switch();
    if (jump == nullptr)
        return false;
    const auto first_case = follow(code_.skip_filler(jump->first + jump->second.instruction.length),
                                   jump->second.state);
    return first_case && !first_case->steps.empty() && first_case->returns();
}

bool CodeReader::guess_at(std::uint64_t start, const FrameState& state)
{
    const auto trace = follow(start, state);
    // An aligned call fits any frame that was borrowed from a switch, so it shows nothing there.
    const bool is_case = !state.can_return();
    if (!trace || !(is_case ? trace->returns() : trace->confirmed() || has_returning_case(*trace)))
        return false;
    trace->write_rules("a guess from the instructions", CCTRACE_RULE_GUESS);
    if (const auto* jump = trace->last_switch())
        at_switch_ = jump->second.state;
    if (trace->never_leaves())
        dead_ends_.insert(start);
    return true;
}

void CodeReader::guess_functions(Range gap)
{
    // A function can start only where the code before it does not run on.
    bool may_start = true;
    for (auto address = gap.start; address < gap.end && budget_ > 0;) {
        if (!code_.rules.is_gap(address)) {
            ++address;
            may_start = true;
        } else if (const auto next = code_.skip_filler(address); next != address) {
            address = next;
            may_start = true;
        } else if (std::exchange(may_start, false)) {
            if ((no_starts_.contains(address) || !guess_at(address, FrameState())) && at_switch_)
                guess_at(address, FrameState(*at_switch_));
        } else {
            const auto instruction = instruction_at(code_, address).value_or(Instruction{});
            address += instruction.length;
            may_start = !instruction.falls_through();
            --budget_;
        }
    }
}

} // namespace cctrace::x86
