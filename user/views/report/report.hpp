// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/tree_views.hpp"
#include "views/report/histogram.hpp"
#include "views/report/leaks.hpp"
#include "views/report/overview.hpp"
#include "views/report/spans.hpp"
#include "views/report/wall_clock.hpp"

#include <optional>
#include <string>
#include <vector>

namespace cctrace {

/// One table or tree of a report.
struct View {
    enum class Kind : std::uint8_t {
        function,
        file,
        source,
        line,
        thread,
        process,
        event,
        comm,
        cpu,
        field,
        top_down,
        bottom_up,
        callers,
        callees,
    };

    Kind kind = Kind::function;
    std::string pattern{}; ///< for callers and callees; or the name of a field

    [[nodiscard]] bool is_tree() const { return kind >= Kind::top_down; }
    /// Whether its rows have callees, and so a total that differs from their own weight.
    [[nodiscard]] bool has_totals() const { return kind < Kind::thread || is_tree(); }
    /// "function", "top-down"
    [[nodiscard]] std::string_view name() const;

    /// The table for `--by NAME`. Throws Error if there is none.
    static View table(std::string_view name);
};

struct ReportRequest {
    std::string weight;      ///< for choose_measure(); "" reports on each kind of event
    std::vector<View> views; ///< none gives those that suit the measure
    bool brief = false;      ///< gives an Overview, and short chains for waits
    bool longest = false;
    std::vector<std::string> histograms; ///< fields, for make_histogram()
    Detail detail;
    Pruning pruning;
    std::size_t limit = 20; ///< rows of a table
    bool by_total = false;  ///< else tables are in the order of Row::self

    [[nodiscard]] bool names_no_view() const
    {
        return views.empty() && !longest && histograms.empty();
    }
};

/// What `cctrace report` says, in whichever form.
struct Report {
    struct Section {
        View view;
        std::vector<Row> rows;
        std::size_t omitted = 0; ///< rows of a table that are past the limit
    };

    struct Part {
        Measure measure;
        Amount total;
        std::optional<WallClock> wall_clock;
        std::optional<SpanTotals> span_totals;
        std::optional<Leaks> leaks;
        std::optional<std::vector<LongSpan>> longest;
        std::vector<Histogram> histograms;
        std::vector<Section> sections;
    };

    Header header;
    Damage damage;
    Summary summary;
    std::vector<Part> parts;
    std::optional<Overview> overview{}; ///< only a brief report has one
    std::size_t omitted_parts = 0;
};

/// Throws Error if the recording cannot give what is asked for.
Report make_report(const Recording& recording, const Filter& filter, const ReportRequest& request);

} // namespace cctrace
