// SPDX-License-Identifier: GPL-2.0-only
#include "events/suggestion.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>

namespace cctrace {
namespace {

constexpr std::size_t unlike = std::numeric_limits<std::size_t>::max();
constexpr std::size_t most_suggestions = 3;

/// Case and the kind of punctuation do not count as differences.
std::string normalise(std::string_view name)
{
    std::string text;
    for (const unsigned char c : name)
        text += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '_';
    return text;
}

/// The insertions, deletions, changes and swaps between two words, if they are few.
std::size_t typos(std::string_view typed, std::string_view name)
{
    const std::size_t allowed = std::min<std::size_t>(typed.size() / 4, 3);
    if (typed.size() > name.size() + allowed || name.size() > typed.size() + allowed)
        return unlike;
    std::vector<std::size_t> row(name.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> above = row;
    std::vector<std::size_t> two_above = row;
    for (std::size_t i = 1; i <= typed.size(); ++i) {
        two_above.swap(above);
        above.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= name.size(); ++j) {
            const std::size_t change = typed[i - 1] == name[j - 1] ? 0 : 1;
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
            if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
                row[j] = std::min(row[j], two_above[j - 2] + 1);
        }
    }
    return row.back() <= allowed ? row.back() : unlike;
}

std::string_view without_system(std::string_view name)
{
    return name.substr(name.find(':') + 1);
}

std::size_t distance(std::string_view typed, std::string_view name)
{
    const std::string typed_event = normalise(without_system(typed));
    const std::string event = normalise(without_system(name));
    // Doubled, so that the right system wins a tie.
    std::size_t best = unlike;
    if (const std::size_t count = typos(normalise(typed), normalise(name)); count != unlike)
        best = 2 * count;
    if (const std::size_t count = typos(typed_event, event); count != unlike)
        best = std::min(best, 2 * count + 1);
    // A part of the name, as in "sched:switch" or "openat", is the next best thing to one typo.
    if (typed_event.size() >= 4 && event.ends_with('_' + typed_event))
        best =
            std::min<std::size_t>(best, typed.starts_with(name.substr(0, name.find(':'))) ? 3 : 4);
    if (typed_event.size() >= 4 && event.find(typed_event) != event.npos)
        best = std::min<std::size_t>(best, 8);
    return best;
}

} // namespace

std::string suggest_event(std::string_view typed, const std::vector<std::string>& events)
{
    std::size_t least = unlike;
    std::vector<std::string_view> closest;
    for (const std::string& name : events) {
        const std::size_t gap = distance(typed, name);
        if (gap < least) {
            least = gap;
            closest.clear();
        }
        if (gap == least && gap != unlike && closest.size() < most_suggestions)
            closest.push_back(name);
    }

    std::string text;
    for (std::size_t i = 0; i < closest.size(); ++i) {
        text += i == 0 ? "did you mean '" : i + 1 < closest.size() ? ", '" : " or '";
        text.append(closest[i]) += '\'';
    }
    return text.empty() ? text : text + '?';
}

} // namespace cctrace
