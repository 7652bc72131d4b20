// SPDX-License-Identifier: GPL-2.0-only
#include "views/flame/flame_style.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "profile/names.hpp"
#include "views/flame/flame_graph.hpp"
#include "views/summary_text.hpp"

#include <cmath>
#include <ranges>

namespace cctrace {
namespace {

struct Color {
    double red, green, blue;
};

Color mix(const Color& from, const Color& to, double part)
{
    return {std::lerp(from.red, to.red, part), std::lerp(from.green, to.green, part),
            std::lerp(from.blue, to.blue, part)};
}

std::string hex(const Color& color)
{
    return fmt::format("#{:02x}{:02x}{:02x}", std::lround(color.red), std::lround(color.green),
                       std::lround(color.blue));
}

/// From 0 to 1, and the same on every machine: FNV-1a.
double scatter(std::string_view text)
{
    std::uint32_t hash = 2166136261;
    for (const char byte : text)
        hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619;
    return (hash % 1009) / 1008.0;
}

} // namespace

FlameFormat flame_format(std::string_view path)
{
    if (path.ends_with(".svg"))
        return FlameFormat::svg;
    if (path.ends_with(".html") || path.ends_with(".htm") || path == "-")
        return FlameFormat::html;
    throw Error("cannot tell what to write to '{}'; give a name that ends in .html or .svg",
                escape(path));
}

std::string flame_color(FrameKind kind, std::string_view file, std::string_view function)
{
    constexpr std::array<std::array<Color, 2>, 8> ranges{{
        {{{250, 138, 84}, {253, 204, 96}}},   // user
        {{{104, 172, 238}, {134, 208, 232}}}, // kernel
        {{{72, 200, 176}, {132, 222, 190}}},  // python
        {{{140, 204, 128}, {184, 220, 124}}}, // inlined
        {{{190, 154, 236}, {212, 166, 232}}}, // guessed
        {{{244, 108, 128}, {244, 108, 128}}}, // incomplete
        {{{206, 208, 214}, {206, 208, 214}}}, // note
        {{{158, 176, 196}, {178, 192, 208}}}, // wait
    }};
    const auto& [from, to] = ranges.at(static_cast<std::size_t>(kind));
    return hex(mix(from, to, 0.45 * scatter(base_name(file)) + 0.55 * scatter(function)));
}

std::string change_color(double change)
{
    constexpr Color same{222, 222, 226};
    constexpr Color more{244, 96, 80};
    constexpr Color less{84, 152, 238};
    return hex(mix(same, change > 0 ? more : less, std::pow(std::abs(change), 0.7)));
}

std::string flame_title(const std::string& title, const Header& header)
{
    if (!title.empty())
        return escape(title);
    const std::string& line = header.command_line;
    const std::size_t dashes = line.find(" -- ");
    const std::string command = dashes == std::string::npos ? line : line.substr(dashes + 4);
    return command.empty() ? "Flame graph" : escape(command);
}

std::string flame_title(const Comparison& comparison)
{
    return escape(fmt::format("{} → {}", comparison.before.path, comparison.after.path));
}

std::vector<std::string> flame_notices(const Recording& recording, const Filter& filter)
{
    constexpr int most_notes = 4;
    const Summary summary = recording.empty_summary();
    std::vector<std::string> notices;
    for (const std::string& warning : damage_warnings(recording.damage(), recording.label()))
        notices.push_back("Warning: " + warning + '.');
    for (const std::string& note : summary.notes | std::views::take(most_notes))
        notices.push_back(escape(note));
    if (!filter.words().empty()) {
        const TimeRange whole = time_range_of(recording);
        const TimeRange shown = filter.clip(whole);
        const auto seconds = [&](Nanoseconds time) {
            return static_cast<double>(TimeRange{whole.begin, time}.length()) / 1e9;
        };
        notices.push_back(fmt::format("Filtered by {}. It shows {:.3f} s to {:.3f} s of {:.3f} s.",
                                      filter.words(), seconds(shown.begin), seconds(shown.end),
                                      seconds(whole.end)));
    }
    return notices;
}

std::string quote_markup(std::string_view text)
{
    std::string quoted;
    for (const char letter : text) {
        if (std::string_view("<>&\"'").find(letter) == std::string_view::npos)
            quoted += letter;
        else
            quoted += fmt::format("&#{};", static_cast<int>(letter));
    }
    return quoted;
}

} // namespace cctrace
