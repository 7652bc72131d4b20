// SPDX-License-Identifier: GPL-2.0-only
#include "views/export/export.hpp"

namespace cctrace {
namespace {

Measure measure_for(const Recording& recording, const Filter& filter, const std::string& weight)
{
    Measure measure = choose_measure(recording, filter, weight);
    if (weight.empty() && !has_waits(recording, measure) &&
        !has_kind(recording, measure, EventKind::span) &&
        !has_kind(recording, measure, EventKind::leak))
        return choose_measure(recording, filter, "samples");
    return measure;
}

/// Each remainder goes to the next entry, so that many short waits still add up to their total.
void round_to_microseconds(std::span<Profile::Entry> entries)
{
    Nanoseconds carried = 500;
    for (Profile::Entry& entry : entries) {
        carried += entry.amount.weight;
        entry.amount.weight = carried / 1000;
        carried %= 1000;
    }
}

} // namespace

Export::Export(const Recording& recording, const Filter& filter, const std::string& weight,
               const Detail& detail)
    : recording_(recording), measure_(measure_for(recording, filter, weight)),
      entries_(make_profile(recording, filter, measure_, detail, tree_).entries)
{
    if (measure_.is_time())
        round_to_microseconds(entries_);
}

std::string_view Export::unit() const
{
    if (measure_.is_time())
        return "microseconds";
    return measure_.unit.find("bytes") == std::string::npos ? "count" : "bytes";
}

} // namespace cctrace
