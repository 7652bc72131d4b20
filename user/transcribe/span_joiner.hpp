// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/flat_map.hpp"
#include "transcribe/growth_table.hpp"
#include "transcribe/span_fields.hpp"
#include "transcribe/thread_interner.hpp"

namespace cctrace {

/// Makes one sample of a span and its chain, which may come from another ring and later. For one
/// thread. The adding functions throw Error for a table or an event that is not in `tables`.
class SpanJoiner {
public:
    SpanJoiner(Sink& sink, ThreadInterner& threads, std::vector<SpanTable> tables,
               NameKernelAddress name_address);

    void add_chain(std::uint64_t id, const Chain& chain)
    {
        chains_.insert_or_assign(id, Sent{chain});
    }
    /// An open span will need it.
    void hold_chain(std::uint64_t id);
    /// `span` has its fields after it.
    void add_span(const cctrace_span& span);
    void add_tally(const cctrace_tally& tally);

    /// As WaitJoiner::end_pass().
    void end_pass();
    /// Writes the tallies so far. Those of leaks are right only after the last pass.
    void write_sums();
    /// As Transcriber::let_go().
    void let_go(Keeper& keeper);

private:
    struct Source {
        EventId event;
        SpanFields fields;
    };
    struct Sent {
        Chain chain;
        unsigned age = 0; ///< calls of let_go() since the module spoke of it
    };
    /// A record, with its fields.
    using Held = std::vector<std::uint64_t>;
    /// A chain's stacks and cookie, and a process.
    using Site = std::tuple<StackId, StackId, std::uint64_t, std::uint32_t>;

    static Site site_of(const Chain& chain, std::uint32_t pid);
    [[nodiscard]] const Chain& chain_of(std::uint64_t id) const;
    Source& source_of(std::uint16_t table, std::uint32_t event);
    void write(const cctrace_span& span);

    Sink& sink_;
    ThreadInterner& threads_;
    std::vector<SpanTable> tables_;
    NameKernelAddress name_address_;
    /// Of the hundreds of system calls, only those that occur become events.
    std::map<std::pair<std::uint16_t, std::uint32_t>, Source> sources_;
    FlatMap<Sent> chains_;
    std::vector<Held> of_this_pass_;
    std::vector<Held> of_last_pass_;
    std::map<std::tuple<EventId, ThreadId, Nanoseconds>, ShortSpans> short_spans_;
    std::map<Site, std::uint32_t> sites_;
    GrowthTable growth_;
};

} // namespace cctrace
