// SPDX-License-Identifier: GPL-2.0-only
#include "record/span_setup.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "spans/span_spec.hpp"

namespace cctrace {
namespace {

class SetUp {
public:
    explicit SetUp(Control& control) : control_(control) {}

    void add(SpanSpec spec, std::uint32_t capacity, Nanoseconds min_ns)
    {
        try {
            control_.add_spans({spec.kind, spec.walks_late ? CCTRACE_SPANS_F_WALK_LATE : 0U,
                                capacity, spec.field_bytes(), min_ns});
        } catch (const ModuleError& error) {
            throw Error("cannot record {}: {}{}", escape(spec.name), error.what(),
                        error.number() == ENOMEM ? "; lower --max-spans" : "");
        }

        SpanTable table{spec.kind};
        for (EventSpec& event : spec.edges)
            add_edge(event, table);
        if (spec.kind == CCTRACE_SPANS_CALL)
            add_call_sites(spec, table);
        if (table.holds_memory())
            table.begins = {{0, {spec.name, {}}}};
        if (spec.kind == CCTRACE_SPANS_REQUEST)
            table = {
                spec.kind, {{0, {spec.name, request_format()}}}, {{0, {{}, completion_format()}}}};
        if (table.begins.empty())
            throw Error("the kernel refuses every event of {}", escape(spec.name));
        added_.tables.push_back(std::move(table));
        added_.names.push_back(std::move(spec.name));
    }

    /// To the table that was added last.
    void add_allocators(const AllocatorFile& file)
    {
        for (cctrace_allocator function : file.functions) {
            function.table = added_.tables.size() - 1;
            try {
                control_.add_allocator(function);
            } catch (const ModuleError& error) {
                throw Error("cannot probe {:#x} in '{}': {}", function.offset, escape(file.path),
                            error_text(error.number()));
            }
        }
    }

    AddedSpans take() { return std::move(added_); }

private:
    void add_edge(EventSpec& event, SpanTable& table)
    {
        event.edge->table = added_.tables.size();
        try {
            auto& edges = event.edge->role == CCTRACE_SPAN_BEGIN ? table.begins : table.ends;
            edges.emplace(control_.add_event(event).id, SpanTable::Edge{event.name, event.format});
        } catch (const ModuleError& error) {
            if (!event.from_glob)
                throw Error("cannot record {}: {}", escape(event.name), error.what());
            warn(fmt::format("leaving out {}: {}", escape(event.name), error.what()));
        }
    }

    void add_call_sites(const SpanSpec& spec, SpanTable& table)
    {
        const bool in_kernel = spec.function.path.empty();
        const UniqueFd file = in_kernel ? UniqueFd() : open_regular(spec.function.path);
        for (const auto& [offset, roles] : spec.sites) {
            try {
                control_.add_call_site(
                    {static_cast<__u16>(added_.tables.size()), roles, file.get(), offset},
                    in_kernel ? spec.function.name : "");
            } catch (const ModuleError& error) {
                throw Error("cannot record {}: {} ({})", escape(spec.name), error.what(),
                            error_text(error.number()));
            }
        }
        if (table.begins.empty())
            table.begins = {{0, {spec.name, {}}}};
        table.ends = {{0, {{}, result_format()}}};
    }

    Control& control_;
    AddedSpans added_;
};

} // namespace

AddedSpans add_spans(Control& control, EventCatalogue& catalogue, const SpanPlan& plan,
                     AllocatorSearch search)
{
    using Leaks = SpanPlan::Leaks;
    const std::uint32_t blocks = plan.capacity.value_or(SpanPlan::default_blocks);

    SetUp set_up(control);
    for (const EventRequest& request : plan.slow)
        set_up.add(resolve_slow(catalogue, request),
                   plan.capacity.value_or(SpanPlan::default_spans), plan.min_time);
    if (plan.leaks == Leaks::kmalloc)
        set_up.add(resolve_slab_leaks(catalogue, plan.leak_filters), blocks, plan.min_age);
    if (plan.leaks == Leaks::pages)
        set_up.add(resolve_page_leaks(catalogue, plan.leak_filters), blocks, plan.min_age);
    if (plan.leaks == Leaks::malloc) {
        set_up.add({"leak", CCTRACE_SPANS_USER_MEMORY}, blocks, plan.min_age);
        search.files = plan.allocator_files;
        for (const AllocatorFile& file : find_allocators(search))
            set_up.add_allocators(file);
    }
    return set_up.take();
}

} // namespace cctrace
