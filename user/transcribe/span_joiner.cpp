// SPDX-License-Identifier: GPL-2.0-only
#include "transcribe/span_joiner.hpp"

#include "base/error.hpp"

namespace cctrace {

SpanJoiner::SpanJoiner(Sink& sink, ThreadInterner& threads, std::vector<SpanTable> tables,
                       NameKernelAddress name_address)
    : sink_(sink), threads_(threads), tables_(std::move(tables)),
      name_address_(std::move(name_address))
{
}

SpanJoiner::Site SpanJoiner::site_of(const Chain& chain, std::uint32_t pid)
{
    return {chain.kernel.stack, chain.user.stack, chain.user.cookie, pid};
}

SpanJoiner::Source& SpanJoiner::source_of(std::uint16_t table, std::uint32_t event)
{
    // All the ways to allocate make one event.
    if (table < tables_.size() && tables_[table].holds_memory())
        event = tables_[table].begins.begin()->first;
    if (const auto found = sources_.find({table, event}); found != sources_.end())
        return found->second;
    if (table >= tables_.size() || !tables_[table].begins.contains(event))
        throw Error("the module has sent a span of an unknown event");

    const SpanTable::Edge& begin = tables_[table].begins.at(event);
    SpanFields fields(tables_[table], begin);
    const EventKind kind = tables_[table].holds_memory() ? EventKind::leak : EventKind::span;
    const EventId id = sink_.add_event({begin.name, kind, fields.format()});
    return sources_.try_emplace({table, event}, Source{id, std::move(fields)}).first->second;
}

const Chain& SpanJoiner::chain_of(std::uint64_t id) const
{
    const Sent* const known = find_in(chains_, id);
    return known != nullptr ? known->chain : lost_chain;
}

void SpanJoiner::hold_chain(std::uint64_t id)
{
    if (const auto known = chains_.find(id); known != chains_.end())
        known.value().age = 0;
}

void SpanJoiner::add_span(const cctrace_span& span)
{
    const auto* const words = reinterpret_cast<const std::uint64_t*>(&span);
    if (span.chain == 0 || chains_.contains(span.chain))
        write(span);
    else
        of_this_pass_.emplace_back(words, words + span.record.size / sizeof *words);
}

void SpanJoiner::end_pass()
{
    for (const Held& span : std::exchange(of_last_pass_, std::exchange(of_this_pass_, {})))
        write(*reinterpret_cast<const cctrace_span*>(span.data()));
}

void SpanJoiner::write(const cctrace_span& span)
{
    Source& source = source_of(span.table, span.event);
    Sample sample;
    sample.event = source.event;
    sample.thread = threads_.id(span.thread);
    sample.cpu = span.cpu;
    sample.time = span.begin;
    sample.chain = chain_of(span.chain);
    if (tables_[span.table].holds_memory()) {
        const auto site = sites_.try_emplace(site_of(sample.chain, span.thread.pid), sites_.size());
        sample.period = span.bytes;
        sample.fields = source.fields.of_leak(span, site.first->second);
    } else {
        sample.period = span.end - span.begin;
        sample.fields = source.fields.of_span(span, name_address_);
    }
    sink_.add_sample(sample);
}

void SpanJoiner::add_tally(const cctrace_tally& tally)
{
    const EventId event = source_of(tally.table, tally.event).event;
    if (tables_[tally.table].holds_memory())
        return growth_.add({tally.chain, tally.thread.pid, tally.bucket}, tally.sum);

    const ThreadId thread = threads_.id(tally.thread);
    ShortSpans& spans =
        short_spans_.try_emplace({event, thread, tally.bucket}, ShortSpans{event, thread})
            .first->second;
    spans.count += tally.count;
    spans.time += tally.sum;
    spans.longest = std::max<Nanoseconds>(spans.longest, tally.most);
}

void SpanJoiner::let_go(Keeper& keeper)
{
    // The module can miss a span that is busy while it looks, but hardly twice.
    constexpr unsigned oldest = 2;
    for (auto known = chains_.begin(); known != chains_.end();)
        known = known->second.age == oldest ? chains_.erase(known) : std::next(known);
    for (auto known = chains_.begin(); known != chains_.end(); ++known) {
        ++known.value().age;
        keeper.keep(known.value().chain);
    }
    for (const auto& entry : short_spans_)
        keeper.keep_thread(entry.second.thread);
}

void SpanJoiner::write_sums()
{
    // A report is to say that nothing was slow, and not that nothing was asked.
    if (sources_.empty() && !tables_.empty())
        source_of(0, tables_[0].begins.begin()->first);

    for (const auto& [key, spans] : std::exchange(short_spans_, {}))
        sink_.add_short_spans(spans);
    for (const auto& [key, bytes] : growth_.changes()) {
        const auto site = sites_.find(site_of(chain_of(key.chain), key.pid));
        const auto size = static_cast<std::uint64_t>(std::abs(bytes));
        if (site != sites_.end())
            sink_.add_growth({site->second, key.time, bytes > 0 ? size : 0, bytes > 0 ? 0 : size});
    }
}

} // namespace cctrace
