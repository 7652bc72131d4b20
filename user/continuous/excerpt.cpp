// SPDX-License-Identifier: GPL-2.0-only
#include "continuous/excerpt.hpp"

#include "recording/writer.hpp"

namespace cctrace {

std::string write_excerpt(Destination& destination, std::span<const SharedSegment> segments,
                          std::vector<Trigger> triggers, std::vector<std::string> notes,
                          const ThreadTest& wanted)
{
    std::vector<Part> parts;
    for (const SharedSegment& segment : segments)
        parts.push_back({segment->header, segment->range, [&] { return segment->open(); }});
    Header header = segments.front()->header;
    header.triggers = std::move(triggers);
    header.notes = std::move(notes);

    // Only one is written at a time.
    constexpr std::uint64_t key = 0;
    try {
        Writer writer(std::bind_front(&Destination::write, &destination, key), header);
        merge(parts, writer, wanted);
        writer.finish();
    } catch (const Error&) {
        destination.finish(key);
        throw;
    }
    return destination.finish(key);
}

} // namespace cctrace
