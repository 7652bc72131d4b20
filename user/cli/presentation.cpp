// SPDX-License-Identifier: GPL-2.0-only
#include "cli/presentation.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace cctrace {

void PresentationOptions::add(Options& options)
{
    options.value("limit,n", "N", limit_, "rows of a table (20, and all with --json; 0 is all)")
        .value("sort", "COLUMN", sort_, "order tables by self (the default) or total")
        .flag("full-names", full_names_, "keep template arguments and parameters")
        .value("color", "WHEN", color_, "auto (the default), always or never")
        .value("width", "N", width_, "cut lines here (the terminal's width; 0 is never)")
        .flag("json", json_, "print JSON");
}

TextStyle PresentationOptions::style(const Options& options) const
{
    TextStyle style{Terminal::detect(color_), full_names_};
    if (options.given("width"))
        style.terminal.width = width_;
    return style;
}

bool PresentationOptions::by_total() const
{
    if (sort_ != "self" && sort_ != "total")
        throw Error("--sort takes self or total, and not '{}'", escape(sort_));
    return sort_ == "total";
}

std::size_t PresentationOptions::limit(const Options& options) const
{
    return limit_ == 0 || (json_ && !options.given("limit")) ? SIZE_MAX : limit_;
}

} // namespace cctrace
