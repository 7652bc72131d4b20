// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/range.hpp"
#include "table/rule.hpp"

#include <cstddef>
#include <unordered_map>
#include <vector>

namespace cctrace {

/// The rule for each byte of a window of code. Sources of rules lay theirs over one another.
class RuleMap {
public:
    explicit RuleMap(Range window);

    [[nodiscard]] Range window() const { return window_; }
    /// Outside the window, there is no unwind data.
    [[nodiscard]] const Rule& at(std::uint64_t address) const;
    /// Whether `address` is in the window and has no rule yet.
    [[nodiscard]] bool is_gap(std::uint64_t address) const;
    [[nodiscard]] std::vector<Range> gaps() const;

    /// These ignore what lies outside the window. `fill` leaves existing rules alone.
    void set(Range range, const Rule& rule);
    void fill(Range range, const Rule& rule);

    /// Calls `visit(run, rule)` for each longest run of one rule in `range`.
    template <typename Visit>
    void for_each_run(Range range, Visit visit) const
    {
        for (range = range.within(window_); !range.empty();) {
            const Range run{range.start, std::min(run_end(range.start), range.end)};
            visit(run, at(run.start));
            range.start = run.end;
        }
    }

    /// The piece whose first byte is the first of the window, which has a piece's size.
    [[nodiscard]] std::vector<std::byte> encode(const Registers& registers) const;

private:
    using RuleId = std::uint16_t;
    struct RuleHash {
        std::size_t operator()(const Rule& rule) const;
    };

    RuleId intern(const Rule& rule);
    std::span<RuleId> ids_in(Range range);
    [[nodiscard]] std::uint64_t run_end(std::uint64_t address) const;

    Range window_;
    std::vector<RuleId> ids_;
    /// No gap lies outside these. Each source of rules asks for the gaps, and few are left.
    mutable std::vector<Range> last_gaps_{window_};
    std::vector<Rule> rules_;
    std::unordered_map<Rule, RuleId, RuleHash> known_;
};

} // namespace cctrace
