// SPDX-License-Identifier: GPL-2.0-only
#include "views/report/report_page.hpp"

#include "base/text.hpp"
#include "profile/names.hpp"

#include <fmt/core.h>

namespace cctrace {

void ReportPage::header(std::string_view text)
{
    add(text.substr(0, text.find_last_not_of(' ') + 1), Ink::dim).end_line();
}

void ReportPage::omitted(std::size_t count)
{
    if (count != 0)
        header(fmt::format("  and {} more; --limit 0 shows all", format_count(count)));
}

void ReportPage::stack(std::string_view label, const std::vector<std::string>& frames)
{
    add(fmt::format("{:>12}", label), Ink::dim);
    if (brief_) {
        std::string line;
        for (const std::string& frame : frames)
            line.append(line.empty() ? "" : " < ").append(full_names_ ? frame : shorten(frame));
        add(line).end_line();
        return;
    }
    for (const std::string& frame : frames) {
        const std::string name = full_names_ ? frame : shorten(frame);
        const bool first = &frame == &frames.front();
        if (!first && display_width(name) + 3 > room())
            end_line().add(std::string(11, ' '));
        add(first ? "" : " < ", Ink::dim).add(name);
    }
    end_line();
}

} // namespace cctrace
