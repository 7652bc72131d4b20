// SPDX-License-Identifier: GPL-2.0-only
#include "recording/display.hpp"

#include "base/demangle.hpp"
#include "base/text.hpp"

#include <fmt/core.h>

namespace cctrace {

std::string function_name(const Recording& recording, LocationId location)
{
    const CodeName& name = recording.name(location);
    if (!name.symbol.empty())
        return escape(demangle(name.symbol));
    if (!name.source.empty() && !name.source.back().function.empty())
        return escape(demangle(name.source.back().function));
    const File& file = recording.files()[recording.locations()[location].file];
    return fmt::format("{}+{:#x}", short_name(file), name.start);
}

std::vector<DisplayFrame> display_frames(const Recording& recording, LocationId location)
{
    std::vector<DisplayFrame> frames;
    for (const SourceFrame& source : recording.name(location).source) {
        const std::string_view function = source.function;
        frames.push_back({function.empty() ? "[unknown]" : escape(demangle(function)),
                          escape(source.file), source.line, true});
    }
    if (frames.empty())
        frames.emplace_back();
    frames.back().function = function_name(recording, location);
    frames.back().inlined = false;
    return frames;
}

std::string short_name(const File& file)
{
    const std::string_view name = std::string_view(file.path).substr(file.path.rfind('/') + 1);
    return name.empty() ? "[unknown]" : escape(name);
}

std::string incomplete_name(Ending ending)
{
    return fmt::format("[incomplete: {}]", name_of(ending));
}

} // namespace cctrace
