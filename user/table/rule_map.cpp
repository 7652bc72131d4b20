// SPDX-License-Identifier: GPL-2.0-only
#include "table/rule_map.hpp"

#include <algorithm>
#include <cstring>

namespace cctrace {

namespace {

constexpr std::uint16_t no_rule = 0;
constexpr std::uint16_t overflow_rule = 1;
/// What fits in a piece that has a row for each byte.
constexpr std::size_t max_rules =
    (CCTRACE_PIECE_MAX_BYTES - sizeof(cctrace_piece) - CCTRACE_PIECE_SIZE * sizeof(cctrace_row)) /
    sizeof(cctrace_rule);

template <typename T>
void append(std::vector<std::byte>& to, std::span<const T> items)
{
    const auto bytes = std::as_bytes(items);
    to.insert(to.end(), bytes.begin(), bytes.end());
}

} // namespace

std::size_t RuleMap::RuleHash::operator()(const Rule& rule) const
{
    const cctrace_rule& bytes = rule;
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&bytes), sizeof bytes});
}

RuleMap::RuleMap(Range window) : window_(window), ids_(window.size(), no_rule)
{
    intern(Rule{});
    intern(Rule::of_kind(CCTRACE_RULE_UNSUPPORTED, "more distinct rules than a piece holds"));
}

RuleMap::RuleId RuleMap::intern(const Rule& rule)
{
    if (const auto found = known_.find(rule); found != known_.end())
        return found->second;
    if (rules_.size() == max_rules)
        return overflow_rule;
    rules_.push_back(rule);
    return known_[rule] = static_cast<RuleId>(rules_.size() - 1);
}

std::span<RuleMap::RuleId> RuleMap::ids_in(Range range)
{
    range = range.within(window_);
    if (range.empty())
        return {};
    return std::span(ids_).subspan(range.start - window_.start, range.size());
}

const Rule& RuleMap::at(std::uint64_t address) const
{
    return rules_[window_.contains(address) ? ids_[address - window_.start] : no_rule];
}

bool RuleMap::is_gap(std::uint64_t address) const
{
    return window_.contains(address) && ids_[address - window_.start] == no_rule;
}

std::uint64_t RuleMap::run_end(std::uint64_t address) const
{
    // Many runs are long, and each source of rules scans them all.
    constexpr std::size_t stride = 8;
    auto at = address - window_.start;
    while (at + stride < ids_.size() &&
           std::memcmp(&ids_[at], &ids_[at + 1], stride * sizeof(RuleId)) == 0)
        at += stride;
    while (at + 1 < ids_.size() && ids_[at] == ids_[at + 1])
        ++at;
    return window_.start + at + 1;
}

std::vector<Range> RuleMap::gaps() const
{
    std::vector<Range> gaps;
    for (const Range last : last_gaps_) {
        for_each_run(last, [&](Range run, const Rule&) {
            if (is_gap(run.start))
                gaps.push_back(run);
        });
    }
    return last_gaps_ = std::move(gaps);
}

void RuleMap::set(Range range, const Rule& rule)
{
    const auto ids = ids_in(range);
    if (ids.empty())
        return;
    std::ranges::fill(ids, intern(rule));
    if (ids.front() == no_rule)
        last_gaps_ = {window_};
}

void RuleMap::fill(Range range, const Rule& rule)
{
    if (const auto ids = ids_in(range); !ids.empty())
        std::ranges::replace(ids, no_rule, intern(rule));
}

std::vector<std::byte> RuleMap::encode(const Registers& registers) const
{
    std::vector<cctrace_row> rows;
    for_each_run(window_, [&](Range run, const Rule&) {
        const auto start = static_cast<__u16>(run.start - window_.start);
        rows.push_back({start, ids_[start]});
    });
    std::vector<cctrace_rule> rules(rules_.size());
    std::ranges::transform(rules_, rules.begin(),
                           [&](const Rule& rule) { return rule.encoded(registers); });

    cctrace_piece head{};
    head.version = CCTRACE_PIECE_VERSION;
    head.machine = registers.machine;
    head.nr_rows = rows.size();
    head.nr_rules = rules.size();
    for (unsigned bucket = 0; bucket <= CCTRACE_NR_BUCKETS; ++bucket) {
        const auto after =
            std::ranges::upper_bound(rows, bucket << CCTRACE_BUCKET_SHIFT, {}, &cctrace_row::start);
        head.bucket[bucket] = after - rows.begin() - 1;
    }

    std::vector<std::byte> piece;
    append<cctrace_piece>(piece, {&head, 1});
    append<cctrace_row>(piece, rows);
    append<cctrace_rule>(piece, rules);
    return piece;
}

} // namespace cctrace
