// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "fields/made_record.hpp"

#include <uapi/cctrace.h>

#include <functional>
#include <map>

namespace cctrace {

/// What the records of one of the module's tables of spans mean.
struct SpanTable {
    struct Edge {
        std::string name; ///< of a begin: the recording's event
        std::string format;
    };

    cctrace_span_kind kind = CCTRACE_SPANS_THREAD;
    // By the module's number for the event. A table that takes no events has them under 0.
    std::map<std::uint32_t, Edge> begins{};
    std::map<std::uint32_t, Edge> ends{};

    [[nodiscard]] bool holds_memory() const { return kind >= CCTRACE_SPANS_KERNEL_MEMORY; }
};

/// Gives the text of struct cctrace_symbol.
using NameKernelAddress = std::function<std::string(std::uint64_t)>;

/// Makes the fields of a sample from those of a span's two ends. It borrows the table.
class SpanFields {
public:
    SpanFields(const SpanTable& table, const SpanTable::Edge& begin);

    [[nodiscard]] std::string format() const { return record_.format(); }

    /// The result lasts until the next call. `span` has its fields after it.
    std::span<const std::byte> of_span(const cctrace_span& span, const NameKernelAddress& name);
    std::span<const std::byte> of_leak(const cctrace_span& span, std::uint32_t site);

private:
    struct Copy {
        Field from;
        std::size_t to = 0;
    };

    std::vector<Copy> add_all(const std::string& format, std::string_view prefix);
    const std::vector<Copy>& copies_from_end(std::uint32_t event);
    void describe_lock(std::span<const std::byte> begin, const NameKernelAddress& name);

    const SpanTable& table_;
    MadeRecord record_;
    std::vector<Copy> begin_;
    std::vector<Copy> first_end_;
    std::map<std::uint32_t, std::vector<Copy>> ends_;
    std::size_t open_ = 0;
};

} // namespace cctrace
