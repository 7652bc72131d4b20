// SPDX-License-Identifier: GPL-2.0-only
#include "views/summary_text.hpp"

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cctrace {
namespace {

struct Cause {
    cctrace_counter counter;
    const char* words;
};

constexpr std::array loss_causes = {
    Cause{CCTRACE_COUNT_LOST_RING_FULL, "found the ring full (raise --buffer-size)"},
    Cause{CCTRACE_COUNT_LOST_NESTED, "fired inside another event"},
    Cause{CCTRACE_COUNT_LOST_UNTRACKED,
          "were waits of threads that the thread table had no room for"},
    Cause{
        CCTRACE_COUNT_OVER_BUDGET,
        "came while a CPU had spent its budget (lower -F or --max-stack, or raise --max-overhead)"},
};

/// Counters that get a line only when they have counted something.
constexpr std::array rare_counters = {
    Cause{CCTRACE_COUNT_MISSED_FREES, "frees were missed, so some leaks may be false"},
    Cause{CCTRACE_COUNT_SPANS_NO_ROOM,
          "spans or blocks found their table full, and are left out (raise --max-spans)"},
    Cause{CCTRACE_COUNT_SPANS_ABANDONED,
          "spans never ended: their thread threw, jumped out, began again or died"},
    Cause{CCTRACE_COUNT_DROPPED_RECORDS,
          "results or names found the ring full (raise --buffer-size)"},
    Cause{CCTRACE_COUNT_PAUSES_REFUSED, "times a thread had been paused too much to wait again"},
    Cause{CCTRACE_COUNT_THROTTLES, "throttles: the kernel held back sampling (lower -F)"},
    Cause{CCTRACE_COUNT_CPU_GAPS, "moments in which a CPU that came online went unsampled"},
    Cause{CCTRACE_COUNT_REFUSED_COUNTERS, "times an event was left out on a CPU that lacks it"},
    Cause{CCTRACE_COUNT_MULTIPLEXED_NS,
          "unsampled, over all CPUs, while events took turns on the PMU (record fewer)"},
    Cause{CCTRACE_COUNT_FILTERED, "events that --filter left out"},
    Cause{CCTRACE_COUNT_OWN_EVENTS, "events raised by cctrace's own work, left out"},
};

class SummaryText {
public:
    SummaryText(const Summary& summary, std::string_view explainer)
        : summary_(summary), explainer_(explainer)
    {
    }

    std::string write() &&
    {
        write_samples();
        write_deferrals();
        write_losses();
        if (const std::uint64_t checked = summary_.counter(CCTRACE_COUNT_CHECKED))
            line("Check",
                 fmt::format("{} of {} differ from the kernel's unwinder",
                             format_count(summary_.counter(CCTRACE_COUNT_CHECK_MISMATCHES)),
                             format_count(checked, "kernel chain")));
        if (const std::uint64_t checked = summary_.counter(CCTRACE_COUNT_USER_CHECKED))
            line("Check", fmt::format("{} of {} differ from a walk without caches",
                                      format_count(summary_.counter(CCTRACE_COUNT_USER_MISMATCHES)),
                                      format_count(checked, "user chain")));
        for (const std::string& note : summary_.notes)
            line("Note", escape(note));
        line("File size", format_size(summary_.file_size));
        return std::move(text_);
    }

private:
    void line(std::string_view title, std::string_view value)
    {
        text_ += fmt::format("{:<12}{}\n", fmt::format("{}:", title), value);
    }

    void share(std::uint64_t count, std::string_view words)
    {
        text_ += fmt::format("  {:>6}  {} ({})\n", format_share(count, summary_.samples()), words,
                             format_count(count));
    }

    void detail(const Cause& cause)
    {
        const bool is_time = cause.counter == CCTRACE_COUNT_MULTIPLEXED_NS;
        std::uint64_t count = summary_.counter(cause.counter);
        if (cause.counter == CCTRACE_COUNT_LOST_UNTRACKED)
            count -= std::min(count, summary_.counter(CCTRACE_COUNT_OVER_BUDGET));
        if (count != 0)
            text_ +=
                fmt::format("  {:>6}  {}\n", is_time ? format_duration(count) : format_count(count),
                            cause.words);
    }

    void write_samples()
    {
        const Progress& progress = summary_.progress;
        std::string samples = format_count(summary_.samples());
        if (progress.end > progress.begin)
            samples += " in " + format_duration(progress.end - progress.begin);
        line("Samples", samples);
        if (summary_.samples() == 0)
            return;

        share(summary_.complete(), "complete");
        if (summary_.guessed() != 0)
            share(summary_.guessed(), "reach a root through guessed frames");
        if (summary_.exited != 0)
            share(summary_.exited, "taken in exit or exec, when there was no user stack");
        if (summary_.faulty() != 0)
            share(summary_.faulty(), fmt::format("incomplete; {} says why", explainer_));
        Summary::EndingCounts user = summary_.user_endings;
        user[static_cast<std::size_t>(Ending::EXITED)] -= summary_.exited;
        write_endings("user", user);
        write_endings("kernel", summary_.kernel_endings);
        if (summary_.without_user_stack() != 0)
            share(summary_.without_user_stack(), "have no user stack: idle or kernel threads");
    }

    void write_endings(std::string_view half, const Summary::EndingCounts& counts)
    {
        std::vector<std::size_t> endings;
        for (std::size_t ending = 0; ending < counts.size(); ++ending) {
            if (counts[ending] != 0 && !is_whole(static_cast<Ending>(ending)))
                endings.push_back(ending);
        }
        std::ranges::stable_sort(endings, std::greater(), [&](auto one) { return counts[one]; });
        for (const std::size_t ending : endings)
            share(counts[ending], fmt::format("  {}: {}", half, name_of(Ending(ending))));
    }

    void write_deferrals()
    {
        line("Deferrals", format_count(summary_.counter(CCTRACE_COUNT_DEFERRALS)));
        std::string pauses = format_count(summary_.counter(CCTRACE_COUNT_PAUSES));
        if (const std::uint64_t time = summary_.counter(CCTRACE_COUNT_PAUSE_NS))
            pauses += fmt::format(", {} in all", format_duration(time));
        if (const std::uint64_t timeouts = summary_.counter(CCTRACE_COUNT_PAUSE_TIMEOUTS))
            pauses += fmt::format(", {} timed out", format_count(timeouts));
        line("Pauses", pauses);
    }

    void write_losses()
    {
        std::string lost = format_count(summary_.lost());
        if (summary_.lost() != 0)
            lost += " of " + format_count(summary_.counter(CCTRACE_COUNT_FIRED), "event");
        line("Lost", lost);
        for (const Cause& cause : loss_causes)
            detail(cause);

        if (std::ranges::any_of(rare_counters,
                                [&](const Cause& one) { return summary_.counter(one.counter); }))
            text_ += "Also:\n";
        for (const Cause& cause : rare_counters)
            detail(cause);
    }

    const Summary& summary_;
    std::string_view explainer_;
    std::string text_;
};

} // namespace

std::string summary_text(const Summary& summary, std::string_view explainer)
{
    return SummaryText(summary, explainer).write();
}

std::string completeness(const Summary& summary)
{
    std::string text = format_share(summary.complete(), summary.samples()) + " complete";
    for (const auto& [count, words] : {std::pair(summary.guessed(), "guessed"),
                                       {summary.exited, "in exit or exec"},
                                       {summary.faulty(), "incomplete"}}) {
        if (count != 0)
            text += fmt::format(", {} {}", format_share(count, summary.samples()), words);
    }
    return text;
}

std::string summary_line(const Summary& summary, Nanoseconds duration)
{
    std::string text = format_count(summary.samples(), "sample");
    if (duration != 0)
        text += " in " + format_duration(duration);
    if (summary.samples() != 0)
        text += ", " + completeness(summary);
    if (summary.lost() != 0)
        text += fmt::format(", {} lost", format_count(summary.lost()));
    return text;
}

std::vector<std::string> damage_warnings(const Damage& damage, std::string_view file)
{
    std::vector<std::string> warnings;
    if (damage.corrupt_chunks != 0)
        warnings.push_back(
            fmt::format("skipped {} of {}; samples may be missing, and frames shown as lost",
                        format_count(damage.corrupt_chunks, "corrupt chunk"), file));
    if (damage.cut)
        warnings.push_back(
            fmt::format("the end of {} is missing: it is truncated, or its recorder was killed, "
                        "ran out of disk or is still running",
                        file));
    return warnings;
}

} // namespace cctrace
