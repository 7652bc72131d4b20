// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/overview.hpp"

#include "base/text.hpp"
#include "profile/names.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

namespace cctrace {
namespace {

using Entry = Profile::Entry;

/// A thread only sleeps if it does so for this much of its time. Each has to start and to end.
constexpr double sleepers_share = 0.95;

/// Whether a function is the language's, and not the program's own.
bool is_runtime(std::string_view path, std::string_view function)
{
    const std::string_view file = base_name(path);
    const std::string name = bare_name(function);
    return is_c_library(path) || file == "[vdso]" || file.starts_with("libstdc++") ||
           file.starts_with("libc++") || name.starts_with("std::") ||
           name.starts_with("__gnu_cxx::");
}

template <typename Key>
using Weights = std::map<Key, std::uint64_t>;

template <typename Key>
std::vector<std::pair<Key, std::uint64_t>> heaviest_first(const Weights<Key>& weights)
{
    std::vector<std::pair<Key, std::uint64_t>> sorted(weights.begin(), weights.end());
    std::ranges::stable_sort(sorted, std::greater(), [](auto& one) { return one.second; });
    return sorted;
}

class Describer {
public:
    Describer(const Recording& recording, const Measure& measure, const CallTree& tree,
              Profile& profile)
        : recording_(recording), measure_(measure), tree_(tree), profile_(profile),
          threads_(last_names(recording.threads())),
          counts_work_(has_kind(recording, measure, EventKind::timer) ||
                       has_kind(recording, measure, EventKind::hardware))
    {
        std::set<std::string> kernel_files;
        for (const File& file : recording.files()) {
            if (is_kernel(file.kind))
                kernel_files.insert(escape(file.path));
        }
        for (const Frame& frame : tree.frames()) {
            const std::string& file = tree.text(frame.file);
            in_kernel_.push_back(kernel_files.contains(file));
            in_program_.push_back(!file.empty() && !in_kernel_.back() &&
                                  !is_runtime(file, tree.text(frame.function)));
        }
    }

    /// An idle CPU that serves the network, say, is at work.
    void set_idle_aside(Overview& overview)
    {
        const auto is_idle = [&](const Entry& entry) {
            return recording_.threads()[entry.thread].is_idle() &&
                   innermost(entry.node, [&](NodeId node) {
                       return name(node) == "handle_softirqs" || name(node) == "__do_softirq";
                   }) == root_node;
        };
        const std::uint64_t idle = counts_work_ ? remove(is_idle) : 0;
        if (idle != 0 && overview.idle.empty())
            overview.idle = fmt::format("Idle CPUs, left out below: {} of {}",
                                        measure_.format(idle), measure_.name);
    }

    void set_sleepers_aside(Overview& overview)
    {
        Weights<ThreadId> whole;
        Weights<ThreadId> asleep;
        std::map<ThreadId, Weights<NodeId>> places;
        for (const Entry& entry : profile_.entries) {
            const ThreadId thread = threads_[entry.thread];
            whole[thread] += entry.amount.weight;
            if (entry.activity == Activity::sleeping) {
                asleep[thread] += entry.amount.weight;
                places[thread][entry.node] += entry.amount.weight;
            }
        }
        std::erase_if(asleep, [&](auto& one) {
            return static_cast<double>(one.second) <
                   sleepers_share * static_cast<double>(whole[one.first]);
        });
        const auto sleeps = [&](auto& one) { return asleep.contains(threads_[one.thread]); };
        if (remove(sleeps) == 0)
            return;
        std::erase_if(profile_.wakeups, sleeps);

        Weights<NodeId> times;
        std::map<NodeId, std::vector<ThreadId>> sleepers;
        for (const auto& [thread, time] : asleep) {
            const NodeId place = heaviest_first(places[thread]).front().first;
            times[place] += time;
            sleepers[place].push_back(thread);
        }
        auto sorted = heaviest_first(times);
        std::ranges::stable_partition(sorted, [&](auto& one) {
            return !in_kernel_[tree_.nodes()[tree_.nodes()[one.first].parent].frame];
        });
        for (const auto& [place, time] : sorted) {
            const std::size_t others = sleepers[place].size() - 1;
            overview.sleepers.push_back(fmt::format(
                "{:>10}  {}{}: {}", measure_.format(time), name_of_thread(sleepers[place].front()),
                others == 0 ? "" : fmt::format(" and {} more", format_count(others)),
                wait_at(place)));
        }
    }

    [[nodiscard]] std::string describe_weight() const
    {
        Weights<ThreadId> threads;
        Weights<std::string_view> leaves;
        Weights<std::string_view> sources;
        std::uint64_t kernel = 0;
        for (const auto& [node, event, thread, activity, amount] : profile_.entries) {
            threads[threads_[thread]] += amount.weight;
            leaves[name(node)] += amount.weight;
            sources[name(source_of(node))] += amount.weight;
            kernel += in_kernel_[tree_.nodes()[node].frame] ? amount.weight : 0;
        }

        const auto [busiest, most] = heaviest_first(threads).front();
        std::string text = fmt::format(
            "{}, {} in {}.", measure_.describe(profile_.total.weight),
            threads.size() == 1
                ? "all"
                : fmt::format("in {} threads, {} of it", format_count(threads.size()), share(most)),
            name_of_thread(busiest));
        if (!counts_work_)
            return text + fmt::format(" It comes from {}.", list(sources, 3));
        text += fmt::format(" The hottest function is {}.", list(leaves, 1));
        if (kernel != 0)
            text += fmt::format(" The kernel takes {}.", share(kernel));
        if (leaves != sources)
            text += fmt::format(" The work is for {}.", list(sources, 3));
        return text;
    }

    [[nodiscard]] std::string describe_waits() const
    {
        Weights<NodeId> blocked;
        std::uint64_t running = 0;
        std::uint64_t runnable = 0;
        for (const Entry& entry : profile_.entries) {
            (entry.activity == Activity::running    ? running
             : entry.activity == Activity::runnable ? runnable
                                                    : blocked[entry.node]) += entry.amount.weight;
        }
        std::string text =
            fmt::format("{}, {} of it blocked and {} waiting for a CPU.",
                        measure_.describe(profile_.total.weight),
                        share(profile_.total.weight - running - runnable), share(runnable));
        if (blocked.empty())
            return text;
        const auto [place, time] = heaviest_first(blocked).front();
        return text + fmt::format(" The longest wait, {} in all, is {}.", measure_.format(time),
                                  wait_at(place));
    }

private:
    /// Returns the weight that it has removed, which is none if nothing would be left.
    std::uint64_t remove(const auto& is_noise)
    {
        if (std::ranges::all_of(profile_.entries, is_noise))
            return 0;
        const std::uint64_t before = profile_.total.weight;
        std::erase_if(profile_.entries, is_noise);
        profile_.total = {};
        for (const Entry& entry : profile_.entries)
            profile_.total += entry.amount;
        return before - profile_.total.weight;
    }

    /// root_node if no frame of the stack fits.
    [[nodiscard]] NodeId innermost(NodeId node, const auto& fits) const
    {
        while (node != root_node && !fits(node))
            node = tree_.nodes()[node].parent;
        return node;
    }

    /// The program's own function, for which the runtime and the kernel work.
    [[nodiscard]] NodeId source_of(NodeId node) const
    {
        const NodeId own =
            innermost(node, [&](NodeId one) { return in_program_[tree_.nodes()[one].frame]; });
        return own != root_node ? own : node;
    }

    /// "read < next_job [sleeping in pipe_read]"
    [[nodiscard]] std::string wait_at(NodeId state) const
    {
        const NodeId call = tree_.nodes()[state].parent;
        const NodeId source = source_of(call);
        return fmt::format("{}{} {}", shorten(name(call)),
                           source == call ? "" : " < " + shorten(name(source)), name(state));
    }

    /// "parse (60.0%) and walk (25.0%)"
    [[nodiscard]] std::string list(const Weights<std::string_view>& functions,
                                   std::size_t most) const
    {
        auto sorted = heaviest_first(functions);
        sorted.resize(std::min(most, sorted.size()));
        std::string text;
        for (const auto& one : sorted) {
            text += text.empty() ? "" : &one == &sorted.back() ? " and " : ", ";
            text += fmt::format("{} ({})", shorten(one.first), share(one.second));
        }
        return text;
    }

    [[nodiscard]] std::string_view name(NodeId node) const
    {
        return tree_.text(tree_.frame_of(node).function);
    }
    [[nodiscard]] std::string name_of_thread(ThreadId id) const
    {
        return thread_name(recording_.threads()[id]);
    }
    [[nodiscard]] std::string share(std::uint64_t weight) const
    {
        return format_share(weight, profile_.total.weight);
    }

    const Recording& recording_;
    const Measure& measure_;
    const CallTree& tree_;
    Profile& profile_;
    std::vector<ThreadId> threads_; ///< under their last names
    bool counts_work_;              ///< and not events, whose leaves are all alike
    std::vector<bool> in_kernel_;   ///< by frame
    std::vector<bool> in_program_;  ///< likewise
};

} // namespace

void add_to_overview(Overview& overview, const Recording& recording, const Measure& measure,
                     const CallTree& tree, Profile& profile)
{
    if (profile.entries.empty())
        return;
    Describer describer(recording, measure, tree, profile);
    describer.set_idle_aside(overview);
    describer.set_sleepers_aside(overview);
    overview.findings.push_back(has_waits(recording, measure) ? describer.describe_waits()
                                                              : describer.describe_weight());
}

} // namespace cctrace
