// SPDX-License-Identifier: GPL-2.0-only
#include "views/explain/explain.hpp"

#include "base/text.hpp"
#include "profile/display.hpp"
#include "views/summary_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace cctrace {
namespace {

constexpr LocationId nowhere = ~LocationId{0};

/// A way in which halves fall short. A whole ending stands for a guess.
struct Fault {
    bool kernel = false;
    Ending ending = Ending::COMPLETE;

    auto operator<=>(const Fault&) const = default;
};

/// The halves with one fault in one function.
struct Place {
    std::uint64_t samples = 0;
    LocationId commonest = nowhere;
    std::uint64_t samples_at_commonest = 0;
};

struct Group {
    Fault fault;
    std::uint64_t samples = 0;
    std::vector<Place> places;
};

using Counts = std::map<Fault, std::map<LocationId, std::uint64_t>>;

/// For each stack, where a chain with that stack has its trouble.
struct Blame {
    explicit Blame(const Recording& recording)
        : outermost(recording.stacks().size(), nowhere), guessed_from(outermost)
    {
        const auto nodes = recording.stacks();
        for (StackId id = empty_stack + 1; id < nodes.size(); ++id) {
            const auto [location, callers] = nodes[id];
            const bool root = callers == empty_stack;
            outermost[id] = root ? location : outermost[callers];
            const bool caller_guessed =
                !root && recording.locations()[nodes[callers].location].guessed;
            guessed_from[id] = caller_guessed ? location : guessed_from[callers];
        }
    }

    std::vector<LocationId> outermost;
    std::vector<LocationId> guessed_from; ///< the innermost frame whose caller is a guess
};

/// What advice needs to know of each file, besides its definition.
struct FileFacts {
    Runtime runtime = Runtime::unknown; ///< of the process that generated it
    std::string_view guess;             ///< the rule of some frame in it whose caller is a guess
};

std::vector<FileFacts> find_file_facts(const Recording& recording)
{
    std::vector<FileFacts> facts(recording.files().size());
    std::vector<Runtime> by_file;
    for (const File& file : recording.files())
        by_file.push_back(runtime_named(file.path));

    // For each stack, a runtime's file and a file of generated code that it has a frame in.
    const auto nodes = recording.stacks();
    std::vector<std::pair<Runtime, FileFacts*>> seen(nodes.size());
    for (StackId id = empty_stack + 1; id < nodes.size(); ++id) {
        const auto [location, callers] = nodes[id];
        const FileId file = recording.locations()[location].file;
        seen[id] = {std::max(seen[callers].first, by_file[file]),
                    recording.files()[file].kind == FileKind::jit ? &facts[file]
                                                                  : seen[callers].second};
        if (callers != empty_stack && recording.locations()[nodes[callers].location].guessed &&
            facts[file].guess.empty())
            facts[file].guess = recording.rule(location);
    }

    std::map<std::uint32_t, std::pair<Runtime, std::set<FileFacts*>>> processes;
    for (const Thread& thread : recording.threads())
        processes[thread.pid].first =
            std::max(processes[thread.pid].first, runtime_named(thread.comm));
    recording.for_each_sample([&](const Sample& sample) {
        const auto [runtime, generated] = seen[sample.chain.user.stack];
        auto& process = processes[recording.threads()[sample.thread].pid];
        process.first = std::max(process.first, runtime);
        if (generated != nullptr)
            process.second.insert(generated);
    });
    for (const auto& [pid, process] : processes) {
        for (FileFacts* generated : process.second)
            generated->runtime = process.first;
    }
    return facts;
}

Counts count_faults(const Recording& recording, const Filter& filter, Summary& summary)
{
    const Blame blame(recording);
    Counts counts;
    const auto count = [&](const HalfChain& half, bool kernel, Quality of_chain) {
        if (!is_whole(half.ending))
            ++counts[{kernel, half.ending}][blame.outermost[half.stack]];
        else if (recording.quality(half) == Quality::guessed && of_chain == Quality::guessed)
            ++counts[{kernel, Ending::COMPLETE}][blame.guessed_from[half.stack]];
    };
    recording.for_each_sample([&](const Sample& sample) {
        if (!filter.accepts(sample))
            return;
        recording.count(sample, summary);
        const Quality quality = recording.quality(sample.chain);
        count(sample.chain.kernel, true, quality);
        count(sample.chain.user, false, quality);
    });
    return counts;
}

/// Groups and their places, commonest first.
std::vector<Group> group_by_function(const Recording& recording, const Counts& counts)
{
    std::vector<Group> groups;
    for (const auto& [fault, locations] : counts) {
        Group& group = groups.emplace_back(Group{fault, 0, {}});
        std::map<std::pair<std::string_view, std::string>, Place> places; // by file and function
        for (const auto& [id, samples] : locations) {
            Place& place = id == nowhere
                               ? places[{}]
                               : places[{recording.files()[recording.locations()[id].file].path,
                                         function_name(recording, id)}];
            group.samples += samples;
            place.samples += samples;
            if (samples > place.samples_at_commonest)
                place = {place.samples, id, samples};
        }
        for (const auto& entry : places)
            group.places.push_back(entry.second);
        std::ranges::stable_sort(group.places, std::greater(), &Place::samples);
    }
    std::ranges::stable_sort(groups, std::greater(), &Group::samples);
    return groups;
}

/// "Title: text", filled to the width of a terminal.
std::string paragraph(std::string_view title, std::string_view text)
{
    constexpr std::size_t width = 80;

    std::string lines = fmt::format("  {:<6}", title);
    const std::size_t margin = lines.size();
    for (std::size_t column = margin; !text.empty();) {
        const std::string_view word = text.substr(0, text.find(' '));
        if (column > margin && column + 1 + word.size() > width) {
            lines += fmt::format("\n{:{}}", "", margin);
            column = margin;
        }
        lines += fmt::format(" {}", word);
        column += 1 + word.size();
        text.remove_prefix(std::min(word.size() + 1, text.size()));
    }
    return lines + '\n';
}

class Explanation {
public:
    Explanation(const Recording& recording, const Summary& summary, std::size_t limit)
        : recording_(recording), summary_(summary), limit_(limit),
          facts_(find_file_facts(recording))
    {
    }

    [[nodiscard]] std::string verdict() const
    {
        const std::uint64_t samples = summary_.samples();
        if (samples == 0)
            return "There are no samples.\n";
        return fmt::format("{}: {}.{}\n", format_count(samples, "sample"), completeness(summary_),
                           summary_.guessed() + summary_.faulty() == 0 ? " Every chain is whole."
                                                                       : "");
    }

    /// Places that share their advice share one copy of it.
    [[nodiscard]] std::string describe(const Group& group) const
    {
        const Fault fault = group.fault;
        std::string text = fmt::format(
            "\n{} ({} stack): {}, {}\n", is_whole(fault.ending) ? "guessed" : name_of(fault.ending),
            fault.kernel ? "kernel" : "user", format_share(group.samples, summary_.samples()),
            format_count(group.samples, "sample"));

        const std::span places(group.places);
        const std::size_t shown = limit_ == 0 ? places.size() : std::min(limit_, places.size());
        std::vector<std::pair<std::string, std::string>> lists; // advice, and its places
        for (const Place& place : places.first(shown)) {
            const auto [cause, cure] = advice(fault, place.commonest);
            const std::string words = paragraph("Cause:", cause) + paragraph("Cure:", cure);
            auto list =
                std::ranges::find(lists, words, [](auto& one) -> auto& { return one.first; });
            if (list == lists.end())
                list = lists.insert(list, {words, {}});
            list->second += describe(place);
        }
        for (const auto& [words, list] : lists)
            text += list + words;

        std::uint64_t rest = 0;
        for (const Place& place : places.subspan(shown))
            rest += place.samples;
        if (rest != 0)
            text += row(rest, fmt::format("in {}; --limit 0 lists them all",
                                          format_count(places.size() - shown, "other function")));
        return text;
    }

    [[nodiscard]] Advice advice(Fault fault, LocationId id) const
    {
        Site site{fault.kernel};
        const std::string& command = recording_.header().command_line;
        site.frame_pointers = command.find("--unwind fp") != command.npos ||
                              command.find("--unwind=fp") != command.npos;
        if (id != nowhere) {
            const FileFacts& facts = facts_[recording_.locations()[id].file];
            site.file = &file_of(id);
            site.rule = is_whole(fault.ending) ? facts.guess : recording_.rule(id);
            site.runtime = facts.runtime;
        }
        return is_whole(fault.ending) ? advise_on_guess(site)
                                      : advise(fault.ending, site, recording_.header());
    }

private:
    static constexpr std::size_t row_indent = 20;

    [[nodiscard]] std::string row(std::uint64_t samples, std::string_view words) const
    {
        return fmt::format("  {:>6} {:>9}  {}\n", format_share(samples, summary_.samples()),
                           format_count(samples), words);
    }

    [[nodiscard]] const File& file_of(LocationId id) const
    {
        return recording_.files()[recording_.locations()[id].file];
    }

    [[nodiscard]] std::string describe(const Place& place) const
    {
        const LocationId id = place.commonest;
        if (id == nowhere)
            return row(place.samples, "before the first frame");
        std::string text = row(place.samples, fmt::format("{} ({})", function_name(recording_, id),
                                                          escape(file_of(id).path)));
        if (const std::string_view rule = recording_.rule(id); !rule.empty())
            text += fmt::format("{:{}}rule at {:#x}: {}\n", "", row_indent,
                                recording_.locations()[id].address, escape(rule));
        return text;
    }

    const Recording& recording_;
    const Summary& summary_;
    std::size_t limit_;
    std::vector<FileFacts> facts_;
};

} // namespace

std::string explain(const Recording& recording, const Filter& filter, std::size_t limit)
{
    Summary summary = recording.empty_summary();
    const Counts counts = count_faults(recording, filter, summary);
    const Explanation explanation(recording, summary, limit);

    std::string text = explanation.verdict();
    if (summary.lost() != 0)
        text += fmt::format("Lost before they became samples: {}; 'cctrace report' says how.\n",
                            format_count(summary.lost(), "event"));
    for (const Group& group : group_by_function(recording, counts))
        text += explanation.describe(group);
    return text;
}

std::vector<Finding> findings(const Recording& recording, const Filter& filter)
{
    Summary summary = recording.empty_summary();
    const Counts counts = count_faults(recording, filter, summary);
    std::vector<Finding> found;
    if (counts.empty())
        return found;
    const Explanation explanation(recording, summary, 0);
    for (const auto& [fault, samples, places] : group_by_function(recording, counts)) {
        for (const Place& place : places) {
            const LocationId id = place.commonest;
            found.push_back({fault.ending, fault.kernel,
                             id == nowhere ? "" : function_name(recording, id),
                             explanation.advice(fault, id)});
        }
    }
    return found;
}

} // namespace cctrace
