// SPDX-License-Identifier: GPL-2.0-only
#include "profile/comparison.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <cmath>
#include <functional>

namespace cctrace {
namespace {

Comparison::Side read_side(const Comparison::Source& source, const Measure& measure,
                           const Detail& detail, CallTree& tree)
{
    Comparison::Side side{make_profile(source.recording, source.filter, measure, detail, tree),
                          source.recording.path()};
    if (side.total.weight == 0)
        throw Error("{} has no {} to compare; see 'cctrace report -i {}'", escape(side.path),
                    measure.name, escape(side.path));
    return side;
}

double share(std::uint64_t part, std::uint64_t whole)
{
    return static_cast<double>(part) / static_cast<double>(whole);
}

} // namespace

Comparison::Comparison(const Source& first, const Source& second, const std::string& weight,
                       Detail detail)
    : measure(choose_measure(first.recording, first.filter, weight))
{
    const Measure other = choose_measure(second.recording, second.filter, weight);
    if (other.name != measure.name)
        throw Error("{} measures {}, but {} measures {}; choose one with --event",
                    escape(first.recording.path()), measure.name, escape(second.recording.path()),
                    other.name);
    // The paths of two builds differ, and so does what their compilers inline.
    detail.files = false;
    detail.states = true;
    before = read_side(first, measure, detail, tree);
    after = read_side(second, other, detail, tree);
}

void Comparison::rank(std::size_t limit, bool by_total)
{
    const Grouping functions(tree, Grouping::Key::function);
    const std::vector<Row> old_rows = WeightedTree(tree, before).weigh(functions);
    const std::vector<Row> new_rows = WeightedTree(tree, after).weigh(functions);

    changes.clear();
    for (std::size_t row = 0; row < old_rows.size(); ++row) {
        if (old_rows[row].total != 0 || new_rows[row].total != 0)
            changes.push_back({old_rows[row], new_rows[row]});
    }
    std::ranges::stable_sort(changes, std::greater(), [&](const Change& one) {
        const double self = std::abs(change(one.before.self, one.after.self));
        const double total = std::abs(change(one.before.total, one.after.total));
        return std::pair(by_total ? total : self, total);
    });
    omitted = changes.size() - std::min(changes.size(), limit);
    changes.resize(changes.size() - omitted);
}

double Comparison::change(std::uint64_t weight_before, std::uint64_t weight_after) const
{
    return share(weight_after, after.total.weight) - share(weight_before, before.total.weight);
}

} // namespace cctrace
