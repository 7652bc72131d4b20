// SPDX-License-Identifier: GPL-2.0-only
#include "cli/live/record_spans.hpp"

#include "base/quantity.hpp"
#include "base/text.hpp"

#include <bit>

namespace cctrace {
namespace {

using namespace std::chrono_literals;
using Leaks = SpanPlan::Leaks;

constexpr std::uint64_t least_capacity = 8;

} // namespace

void SpanOptions::add(Options& options)
{
    options
        .value("slow", "WHAT", slow_,
               "record what takes long: syscalls[:GLOB], kprobe:FUNCTION, uprobe:FILE:FUNCTION, "
               "block, locks or BEGIN..END[@FIELD]; may repeat")
        .value("min-time", "TIME", min_time_,
               "how long that is; milliseconds if it has no unit (10ms)")
        .value("leaks", "WHAT", leaks_,
               "record what is allocated and not freed: malloc[:FILE], kmalloc or pages")
        .value("min-age", "TIME", min_age_, "leave out younger blocks; seconds if it has no unit")
        .value("max-spans", "N", capacity_, "room for open spans (16K), and for blocks (512K)");
}

void SpanOptions::read_leaks(SpanPlan& plan) const
{
    for (const std::string& what : leaks_) {
        const std::size_t colon = what.find(':');
        const std::string word = lower_case(std::string(trim(what.substr(0, colon))));
        const Leaks kind = word == "malloc"    ? Leaks::malloc
                           : word == "kmalloc" ? Leaks::kmalloc
                                               : Leaks::pages;
        if (kind != Leaks::malloc &&
            (colon != what.npos || (kind == Leaks::pages && word != "pages")))
            throw Error("'{}' is no kind of leak; give --leaks malloc, kmalloc or pages",
                        escape(what));
        if (plan.leaks != Leaks::none && plan.leaks != kind)
            throw Error("a recording takes one kind of --leaks; run another for the other");
        plan.leaks = kind;
        if (colon != what.npos)
            plan.allocator_files.push_back(what.substr(colon + 1));
    }
    if (plan.leaks == Leaks::malloc && !plan.leak_filters.empty())
        throw Error("--leaks malloc takes no --filter; use --where when you read the recording");
}

void SpanOptions::apply(const Options& options, SpanPlan& plan) const
{
    read_leaks(plan);
    if (options.given("min-time") && plan.slow.empty())
        throw Error("--min-time is for --slow; for waits, give --min-wait");
    if (options.given("min-age") && plan.leaks == Leaks::none)
        throw Error("--min-age is for --leaks; give that too");
    if (plan.slow.size() + (plan.leaks != Leaks::none ? 1 : 0) > CCTRACE_LIMIT_SPAN_TABLES)
        throw Error("a recording takes --slow and --leaks at most {} times",
                    CCTRACE_LIMIT_SPAN_TABLES);
    plan.min_time = parse_time("--min-time", min_time_, 1ms).count();
    plan.min_age = parse_time("--min-age", min_age_, 1s).count();

    if (!options.given("max-spans"))
        return;
    const std::uint64_t capacity = parse_size("--max-spans", capacity_);
    if (capacity < least_capacity || capacity > CCTRACE_LIMIT_SPANS)
        throw Error("--max-spans is out of range; give it from {} to {}", least_capacity,
                    CCTRACE_LIMIT_SPANS);
    plan.capacity = std::bit_ceil(capacity);
}

} // namespace cctrace
