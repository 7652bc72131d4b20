// SPDX-License-Identifier: GPL-2.0-only
#include "views/top/top_view.hpp"

#include "base/text.hpp"
#include "profile/names.hpp"
#include "views/inks.hpp"
#include "views/summary_text.hpp"

#include <fmt/core.h>

namespace cctrace {
namespace {

constexpr Pruning first_callers{.min_percent = 0, .max_depth = 2};

/// For matches_function(), to match this name alone.
std::string as_pattern(std::string_view name)
{
    std::string pattern;
    for (const char letter : name)
        pattern.append(std::string_view("*?[\\").find(letter) != name.npos ? "\\" : "") += letter;
    return pattern;
}

} // namespace

TopView::TopView() = default;
TopView::~TopView() = default;

void TopView::show(Recording recording)
{
    recording_ = std::move(recording);
    measures_ = all_measures(*recording_, Filter(*recording_));
    std::erase_if(measures_, [](const Measure& one) { return one.name == wall_clock_name; });
    weigh();
}

void TopView::weigh()
{
    const Recording& recording = *recording_;
    const auto named = std::ranges::find(measures_, measure_name_, &Measure::name);
    measure_ = named != measures_.end() ? *named
               : measures_.empty()      ? Measure()
                                        : measures_.front();
    tree_ = std::make_unique<CallTree>();
    profile_ = make_profile(
        recording, Filter(recording), measure_,
        {.interpreter = false, .states = true, .short_waits = true, .folded = true}, *tree_);

    const bool has_idle = has_kind(recording, measure_, EventKind::timer);
    idle_ = 0;
    std::erase_if(profile_.entries, [&](const Profile::Entry& entry) {
        const bool is_idle = has_idle && recording.threads()[entry.thread].is_idle();
        idle_ += is_idle ? entry.amount.weight : 0;
        return is_idle;
    });
    list();
}

void TopView::list()
{
    std::vector<std::uint64_t> weights(tree_->nodes().size());
    total_ = 0;
    for (const Profile::Entry& entry : profile_.entries) {
        if (lists_processes_ || !process_ || recording_->threads()[entry.thread].pid == process_) {
            weights[entry.node] += entry.amount.weight;
            total_ += entry.amount.weight;
        }
    }
    items_.clear();
    columns_ = lists_processes_ ? "   Share      Pid  Process" : "    Self   Total  Function";
    if (lists_processes_)
        list_processes();
    else if (opened_.empty())
        list_functions({*tree_, std::move(weights)});
    else
        list_neighbours({*tree_, std::move(weights)});

    const auto chosen = std::ranges::find(items_, chosen_key_, &Item::key);
    chosen_ = chosen_key_.empty() || chosen == items_.end() ? 0 : chosen - items_.begin();
    while (chosen_ + 1 < items_.size() && items_[chosen_].key.empty())
        ++chosen_;
}

TopView::Item TopView::item_for(const Row& row) const
{
    const auto share = [&](std::uint64_t weight) {
        return weight == 0 ? "" : format_share(weight, total_);
    };
    return {fmt::format("{:>8}{:>8}  {}{}  {}", share(row.self), share(row.total),
                        shorten(row.name), row.kind == FrameKind::guessed ? " [guessed]" : "",
                        base_name(row.file)),
            ink_of(row.kind), row.name};
}

void TopView::list_functions(const WeightedTree& weights)
{
    std::vector<Row> rows = weights.weigh({*tree_, Grouping::Key::function});
    std::erase_if(rows, [](const Row& row) { return row.total == 0; });
    std::ranges::stable_sort(rows, std::greater(), [this](const Row& row) {
        return std::pair(by_total_ ? row.total : row.self, row.total);
    });
    for (const Row& row : rows)
        items_.push_back(item_for(row));
}

void TopView::list_neighbours(const WeightedTree& weights)
{
    const std::string& function = opened_.back();
    const auto add = [&](std::string_view title, const std::vector<Row>& rows) {
        items_.push_back({fmt::format("{} of {}", title, shorten(function)), Ink::bold});
        for (bool is_it = false; const Row& row : rows) {
            if (row.depth == 0)
                is_it = row.name == function;
            else if (is_it)
                items_.push_back(item_for(row));
        }
    };
    add("Callers", callers_of(as_pattern(function), weights, first_callers));
    add("Callees", callees_of(as_pattern(function), weights, first_callers));
}

void TopView::list_processes()
{
    std::map<std::uint32_t, std::pair<std::uint64_t, std::string>> processes;
    for (const Profile::Entry& entry : profile_.entries) {
        const Thread& thread = recording_->threads()[entry.thread];
        auto& [weight, name] = processes[thread.pid];
        weight += entry.amount.weight;
        if (name.empty() || thread.tid == thread.pid)
            name = escape(thread.comm);
    }
    std::vector<std::pair<std::uint32_t, std::pair<std::uint64_t, std::string>>> sorted(
        processes.begin(), processes.end());
    std::ranges::stable_sort(sorted, std::greater(), [](auto& one) { return one.second.first; });
    for (const auto& [pid, process] : sorted)
        items_.push_back({fmt::format("{:>8}{:>9}  {}", format_share(process.first, total_), pid,
                                      process.second),
                          Ink::plain, std::to_string(pid)});
}

void TopView::move(std::ptrdiff_t steps)
{
    const std::size_t direction = steps < 0 ? SIZE_MAX : 1;
    for (std::size_t at = chosen_ + direction; steps != 0 && at < items_.size(); at += direction) {
        if (!items_[at].key.empty()) {
            chosen_key_ = items_[chosen_ = at].key;
            steps += steps < 0 ? 1 : -1;
        }
    }
}

void TopView::open()
{
    if (items_.empty() || items_[chosen_].key.empty())
        return;
    if (std::exchange(lists_processes_, false))
        process_ = parse_number<std::uint32_t>(items_[chosen_].key);
    else
        opened_.push_back(items_[chosen_].key);
    chosen_key_.clear();
}

void TopView::back()
{
    chosen_key_.clear();
    if (std::exchange(lists_processes_, false))
        return;
    if (opened_.empty())
        return process_.reset();
    chosen_key_ = opened_.back();
    opened_.pop_back();
}

void TopView::press(Key key)
{
    if (!recording_)
        return;
    const auto page = static_cast<std::ptrdiff_t>(page_);
    switch (key) {
    case Key::up:
        return move(-1);
    case Key::down:
        return move(1);
    case Key::page_up:
        return move(-page);
    case Key::page_down:
        return move(page);
    case Key::next_measure:
        if (const auto now = std::ranges::find(measures_, measure_.name, &Measure::name);
            now != measures_.end())
            measure_name_ = (now + 1 != measures_.end() ? now[1] : measures_.front()).name;
        return weigh();
    case Key::open:
        open();
        break;
    case Key::back:
        back();
        break;
    case Key::processes:
        lists_processes_ = !lists_processes_;
        break;
    case Key::sort:
        by_total_ = !by_total_;
        break;
    }
    list();
}

std::vector<TopView::Line> TopView::lines(std::size_t height)
{
    if (!recording_)
        return {{"Waiting for the first samples", Ink::dim}};

    std::string scope = measure_.name.empty() ? "No events" : measure_.describe(total_);
    if (process_ && !lists_processes_)
        scope += fmt::format(" in process {}", *process_);
    if (idle_ != 0)
        scope += fmt::format("; idle CPUs: {}", measure_.format(idle_));
    const Summary& summary = profile_.summary;
    std::vector<Line> lines{{summary_line(summary, time_range_of(*recording_).length()) +
                             (summary.lost() == 0 ? ", 0 lost" : "")},
                            {scope, Ink::bold},
                            {columns_, Ink::dim}};

    page_ = std::max(height, lines.size() + 1) - lines.size();
    first_ = std::clamp(std::min(first_, chosen_ - std::min<std::size_t>(chosen_, 1)),
                        chosen_ - std::min(chosen_, page_ - 1), chosen_);
    for (std::size_t at = first_; at < items_.size() && at < first_ + page_; ++at)
        lines.push_back(
            {items_[at].text, items_[at].ink, at == chosen_ && !items_[at].key.empty()});
    lines.resize(std::min(lines.size(), height));
    return lines;
}

} // namespace cctrace
