// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/text_output.hpp"

#include "base/text.hpp"
#include "profile/names.hpp"
#include "views/inks.hpp"
#include "views/report/list_text.hpp"
#include "views/summary_text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <ranges>
#include <set>

namespace cctrace {
namespace {

using Kind = View::Kind;

std::string marks_of(const Row& row)
{
    std::string marks;
    if (row.kind == FrameKind::inlined)
        marks += " (inlined)";
    if (row.kind == FrameKind::guessed)
        marks += " [guessed]";
    if (row.recursive)
        marks += " (recursive)";
    return marks;
}

std::string title_of(const View& view)
{
    switch (view.kind) {
    case Kind::function:
        return "Hottest functions";
    case Kind::top_down:
        return "Call tree";
    case Kind::bottom_up:
        return "Call tree, bottom up";
    case Kind::callers:
        return "Callers of " + escape(view.pattern);
    case Kind::callees:
        return "Callees of " + escape(view.pattern);
    case Kind::field:
        return "By " + escape(view.pattern);
    default:
        return fmt::format("By {}", view.name());
    }
}

/// Draws the lines to the left of a tree's rows. An only child stands right below its parent, so
/// the width grows with the forks of a stack and not with its depth.
class Branches {
public:
    explicit Branches(std::span<const Row> rows) : has_next_(rows.size())
    {
        std::vector<bool> seen; // by depth: whether a later sibling has been met
        for (std::size_t index = rows.size(); index-- != 0;) {
            seen.resize(rows[index].depth + 1);
            has_next_[index] = seen.back();
            seen.back() = true;
        }
    }

    /// For each row in turn. The outer lines give way if there are more than `most`.
    std::string next(const Row& row, std::size_t most)
    {
        const bool has_next = has_next_[index_++];
        const bool is_fork = has_next || row.depth < forks_.size();
        forks_.resize(row.depth);
        lines_.resize(forks_.empty() ? 0 : forks_.back());
        if (is_fork)
            lines_.push_back(has_next);
        forks_.push_back(lines_.size());

        const std::size_t first = lines_.size() - std::min(lines_.size(), most);
        std::string text;
        for (std::size_t line = first; line < lines_.size(); ++line) {
            if (is_fork && line + 1 == lines_.size())
                text += has_next ? "├ " : "└ ";
            else if (line == first && first != 0)
                text += "… ";
            else
                text += lines_[line] ? "│ " : "  ";
        }
        return text;
    }

private:
    std::vector<bool> has_next_;     ///< by row: whether a sibling follows
    std::vector<std::size_t> forks_; ///< by depth: the lines that the current path has there
    std::vector<bool> lines_;        ///< whether each goes on
    std::size_t index_ = 0;
};

class Printer {
public:
    explicit Printer(const TextStyle& style) : style_(style), page_(style) {}

    std::string print(const Report& report) &&
    {
        if (!report.header.command_line.empty())
            page_.add("Command:    ").add(cut_command(report.header.command_line)).end_line();
        if (report.overview)
            print_overview(report.summary, *report.overview);
        else
            page_.add_lines(summary_text(report.summary));
        for (const Report::Part& part : report.parts)
            print_part(part);
        if (report.overview)
            print_hints(report);
        return page_.take();
    }

    std::string print(const Comparison& comparison) &&
    {
        for (const auto& [title, side] :
             {std::pair("Before: ", &comparison.before), {"After:  ", &comparison.after}}) {
            page_.add(title, Ink::bold)
                .add(fmt::format("{}, {} ({} complete), {}", escape(side->path),
                                 format_count(side->total.samples, "sample"),
                                 format_share(side->summary.complete(), side->summary.samples()),
                                 comparison.measure.describe(side->total.weight)))
                .end_line();
        }
        title("Largest changes, in percentage points of each recording");
        page_.header(fmt::format("{:^24}{:^25}", "Self", "Total"));
        page_.header(fmt::format("{0:>8}{1:>8}{2:>8} {0:>8}{1:>8}{2:>8}  Function", "Before",
                                 "After", "Change"));
        for (const Comparison::Change& change : comparison.changes)
            expect(change.after);
        for (const Comparison::Change& change : comparison.changes) {
            change_cells(comparison, change.before.self, change.after.self);
            page_.add(" ");
            change_cells(comparison, change.before.total, change.after.total);
            page_.add("  ");
            name_cells(change.after, true, 0);
        }
        page_.omitted(comparison.omitted);
        return page_.take();
    }

private:
    static std::string cut_command(std::string_view command)
    {
        TextPage line({.width = 200});
        return line.add(escape(command)).take();
    }

    void print_overview(const Summary& summary, const Overview& overview)
    {
        const TimeRange range{summary.progress.begin, summary.progress.end};
        page_.add_paragraph(summary_line(summary, range.length()) + '.');
        for (const std::string& note : summary.notes | std::views::take(3))
            page_.add(escape(note), Ink::yellow).end_line();
        if (!overview.findings.empty())
            page_.end_line();
        for (const std::string& finding : overview.findings)
            page_.add_paragraph(finding, Ink::bold);
        if (!overview.idle.empty())
            page_.add(overview.idle).end_line();
        if (!overview.sleepers.empty())
            page_.add("Threads that only sleep, left out below:").end_line();
        for (const std::string& line : overview.sleepers)
            page_.add(line).end_line();
        if (overview.omitted_sleepers != 0)
            page_.header(
                fmt::format("  and at {}", format_count(overview.omitted_sleepers, "other place")));
    }

    void print_hints(const Report& report)
    {
        page_.end_line();
        if (report.omitted_parts != 0)
            page_.header(fmt::format("No room for {}; -e chooses one.",
                                     format_count(report.omitted_parts, "other event")));
        if (report.summary.faulty() + report.summary.guessed() != 0)
            page_.header("'cctrace explain' says why some chains are not complete.");
        page_.header("More: --full, --callers FUNCTION, --bottom-up, --by line, --tid TID");
    }

    void title(std::string_view text)
    {
        namesakes_.clear();
        page_.title(text);
    }

    [[nodiscard]] std::string function(const std::string& name) const
    {
        if (style_.full_names)
            return name;
        const std::string brief = shorten(name);
        const auto namesakes = namesakes_.find(brief);
        return namesakes != namesakes_.end() && namesakes->second.size() > 1 ? name : brief;
    }

    /// Until the next title, functions that would look the same as this one keep their full names.
    void expect(const Row& row) { namesakes_[shorten(row.name)].insert(row.name); }

    void share_cell(std::uint64_t weight, std::uint64_t whole, bool heat)
    {
        Ink ink = Ink::plain;
        if (heat && weight > whole / 50)
            ink = weight > whole / 10 ? Ink::red : Ink::yellow;
        page_.add(fmt::format("{:>8}", weight == 0 ? "" : format_share(weight, whole)), ink);
    }

    void change_cells(const Comparison& comparison, std::uint64_t before, std::uint64_t after)
    {
        share_cell(before, comparison.before.total.weight, false);
        share_cell(after, comparison.after.total.weight, false);
        if (const double points = 100 * comparison.change(before, after); std::abs(points) < 0.05)
            page_.add(std::string(8, ' '));
        else
            page_.add(fmt::format("{:>+8.1f}", points), points > 0 ? Ink::red : Ink::blue);
    }

    /// The name, padded to `column`, then where the code is.
    void name_cells(const Row& row, bool is_function, std::size_t column)
    {
        const std::string name = is_function ? function(row.name) : row.name;
        const std::string marks = marks_of(row);
        page_.add_within(name, marks.size(), ink_of(row.kind)).add(marks, Ink::dim);

        const std::size_t used = display_width(name) + marks.size();
        const std::string gap(2 + column - std::min(column, used), ' ');
        if (!row.function.empty())
            page_.add(gap + function(row.function), Ink::dim);
        else if (!row.file.empty())
            page_.add_if_room(gap + std::string(base_name(row.file)), Ink::dim);
        page_.end_line();
    }

    void print_part(const Report::Part& part)
    {
        title(fmt::format("== {} in {} ==", part.measure.describe(part.total.weight),
                          format_count(part.total.samples, "sample")));
        if (part.wall_clock)
            print_threads(*part.wall_clock);
        print_lists(page_, part);
        for (const Report::Section& section : part.sections) {
            if (section.rows.empty())
                continue;
            title(title_of(section.view));
            if (section.view.is_tree())
                print_tree(section, part);
            else
                print_table(section, part);
        }
        if (part.wall_clock && !part.wall_clock->wakeups.empty())
            print_wakeups(*part.wall_clock);
    }

    /// Wide enough for the largest weight of the part.
    static std::string amount_cell(const Report::Part& part, std::string_view text)
    {
        const std::size_t widest = part.measure.format(part.total.weight).size();
        return fmt::format("{:>{}}", text, 2 + std::max<std::size_t>(8, widest));
    }

    static std::string_view amount_title(const Report::Part& part)
    {
        return part.measure.is_time() ? "Time" : "Weight";
    }

    void print_table(const Report::Section& table, const Report::Part& part)
    {
        constexpr std::size_t widest_column = 48;
        const bool functions = table.view.kind == Kind::function;
        for (const Row& row : table.rows)
            expect(row);
        std::size_t column = 0;
        for (const Row& row : table.rows) {
            const std::size_t width =
                display_width(functions ? function(row.name) : row.name) + marks_of(row).size();
            column = width > widest_column ? column : std::max(column, width);
        }

        std::string subject(table.view.name());
        subject.front() = static_cast<char>(std::toupper(subject.front()));
        if (table.view.kind == Kind::cpu || table.view.kind == Kind::field)
            subject = table.view.kind == Kind::cpu ? "CPU" : escape(table.view.pattern);
        page_.header(amount_cell(part, amount_title(part)) +
                     (table.view.has_totals() ? "    Self   Total  " : "   Share  ") + subject);
        for (const Row& row : table.rows) {
            page_.add(amount_cell(part, row.self == 0 ? "" : part.measure.format(row.self)));
            share_cell(row.self, part.total.weight, true);
            if (table.view.has_totals())
                share_cell(row.total, part.total.weight, false);
            page_.add("  ");
            name_cells(row, functions, column);
        }
        page_.omitted(table.omitted);
    }

    void print_tree(const Report::Section& tree, const Report::Part& part)
    {
        page_.header(amount_cell(part, amount_title(part)) + "   Total    Self  Function");
        Branches branches(tree.rows);
        std::vector<const Row*> path;
        for (const Row& row : tree.rows) {
            page_.add(amount_cell(part, part.measure.format(row.total)));
            share_cell(row.total, part.total.weight, false);
            share_cell(row.self, part.total.weight, true);
            page_.add("  ");
            page_.add(branches.next(row, std::max<std::size_t>(2, page_.room() / 4)), Ink::dim);

            // The file is named only where it changes.
            Row shown = row;
            path.resize(row.depth);
            if (!path.empty() && path.back()->file == row.file)
                shown.file.clear();
            path.push_back(&row);
            name_cells(shown, true, 0);
        }
    }

    void print_threads(const WallClock& clock)
    {
        constexpr std::string_view columns = "{:>10}{:>10}{:>10}{:>10}{:>10}  {}";
        const auto time = [](Nanoseconds span) { return span == 0 ? "-" : format_duration(span); };

        title(clock.counted ? "Threads" : "Threads, estimated from the samples");
        page_.header(
            fmt::format(columns, "Total", "Running", "Runnable", "Sleeping", "Unintr.", "Thread"));
        for (const WallClock::ThreadRow& row : clock.threads) {
            page_.add(fmt::format(columns, time(row.total()), time(row.running), time(row.runnable),
                                  time(row.sleeping), time(row.uninterruptible),
                                  thread_name(row.thread)));
            page_.end_line();
        }
        page_.omitted(clock.omitted_threads);
        if (clock.short_waits.samples != 0)
            page_
                .add(fmt::format("  Under --min-wait, and so not in the tree: {}, {}",
                                 format_count(clock.short_waits.samples, "wait"),
                                 format_duration(clock.short_waits.weight)))
                .end_line();
        if (clock.paused != 0)
            page_
                .add("  Paused by cctrace, and charged to no thread: " +
                     format_duration(clock.paused))
                .end_line();
    }

    void print_wakeups(const WallClock& clock)
    {
        title("Who ended the waits");
        for (const WallClock::Wakeup& wakeup : clock.wakeups) {
            page_.add(fmt::format("{:>10}  ", format_duration(wakeup.amount.weight)), Ink::bold)
                .add(fmt::format("{} of {}, ended by {}",
                                 format_count(wakeup.amount.samples, "wait"), wakeup.thread,
                                 wakeup.waker))
                .end_line();
            page_.stack("waiter  ", wakeup.stack);
            page_.stack("waker  ", wakeup.waker_stack);
        }
    }

    TextStyle style_;
    ReportPage page_;
    std::map<std::string, std::set<std::string_view>> namesakes_; ///< by short name
};

} // namespace

std::string to_text(const Report& report, const TextStyle& style)
{
    return Printer(style).print(report);
}

std::string to_text(const Comparison& comparison, const TextStyle& style)
{
    return Printer(style).print(comparison);
}

} // namespace cctrace
