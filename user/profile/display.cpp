// SPDX-License-Identifier: GPL-2.0-only
#include "profile/display.hpp"

#include "base/demangle.hpp"
#include "base/text.hpp"

#include <fmt/core.h>

namespace cctrace {
namespace {

std::string_view symbol_of(const CodeName& name)
{
    return name.symbol.empty() && !name.source.empty() ? name.source.back().function : name.symbol;
}

std::string readable(std::string_view symbol, Parameters parameters)
{
    if (symbol.empty())
        return "[unknown]";
    return escape(parameters == Parameters::shown ? demangle(symbol) : demangle_name_only(symbol));
}

} // namespace

bool is_named(const Recording& recording, LocationId location)
{
    return !symbol_of(recording.name(location)).empty();
}

std::string function_name(const Recording& recording, LocationId location, Parameters parameters)
{
    const CodeName& name = recording.name(location);
    const File& file = recording.files()[recording.locations()[location].file];
    if (is_named(recording, location))
        return file.kind == FileKind::python ? escape(symbol_of(name))
                                             : readable(symbol_of(name), parameters);
    return fmt::format("{}+{:#x}", short_name(file), name.start);
}

std::vector<DisplayFrame> display_frames(const Recording& recording, LocationId location,
                                         Parameters parameters)
{
    const std::vector<SourceFrame>& source = recording.name(location).source;
    std::vector<DisplayFrame> frames;
    for (const SourceFrame& frame : source) {
        const bool inlined = &frame != &source.back();
        frames.push_back({inlined ? readable(frame.function, parameters) : std::string(),
                          escape(frame.file), frame.line, inlined});
    }
    if (frames.empty())
        frames.emplace_back();
    frames.back().function = function_name(recording, location, parameters);
    return frames;
}

std::string short_name(const File& file)
{
    const std::string_view name = base_name(file.path);
    return name.empty() ? "[unknown]" : escape(name);
}

std::string incomplete_name(Ending ending)
{
    return fmt::format("[incomplete: {}]", name_of(ending));
}

} // namespace cctrace
