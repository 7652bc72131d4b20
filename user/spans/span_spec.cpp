// SPDX-License-Identifier: GPL-2.0-only
#include "spans/span_spec.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "events/function_exits.hpp"
#include "spans/event_pair.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cctrace {
namespace {

constexpr std::string_view enter_prefix = "syscalls:sys_enter_";
constexpr std::string_view exit_prefix = "syscalls:sys_exit_";

cctrace_field number_field(const EventSpec& event, std::string_view name)
{
    const std::vector<Field> fields = fields_of(event.format);
    if (const Field* field = find_field(fields, name); field != nullptr && field->is_number())
        return {field->offset, field->size};
    if (name.empty())
        return {};
    throw Error("'{}' has no number field '{}' to pair by; it has {}", escape(event.name),
                escape(name), escape(fmt::format("{}", fmt::join(names_of(fields), ", "))));
}

std::vector<EventSpec> events_named(EventCatalogue& catalogue, const std::string& name,
                                    const std::vector<std::string>& filters = {})
{
    std::vector<EventSpec> events = catalogue.resolve({{name, filters}});
    for (const EventSpec& event : events) {
        if (event.format.empty())
            throw Error("'{}' cannot begin or end a span; give a trace event or a probe",
                        escape(event.name));
    }
    return events;
}

/// `names` are globs, with commas between them. The calls that lack a filter's field are left out.
SpanSpec system_calls(EventCatalogue& catalogue, std::string_view names,
                      const std::vector<std::string>& filters)
{
    std::vector<EventRequest> requests;
    for (const std::string& name : split(names, ",")) {
        const std::string_view call = trim(name).substr(name.starts_with("sys_enter_") ? 10 : 0);
        for (const std::string_view prefix : {enter_prefix, exit_prefix})
            requests.push_back({fmt::format("{}{}", prefix, call)});
    }

    SpanSpec spec{.name = "slow:syscalls", .walks_late = true};
    std::string missing = "those calls never return";
    bool has_begin = false;
    for (EventSpec& event : catalogue.resolve(requests)) {
        if (!event.name.starts_with(enter_prefix)) {
            spec.add(std::move(event), CCTRACE_SPAN_END);
            continue;
        }
        const std::string call = event.name.substr(enter_prefix.size());
        if (call == "exit" || call == "exit_group" || call == "rt_sigreturn")
            continue;
        try {
            event.filter = compile_predicate(filters, fields_of(event.format), event.name);
            event.name = fmt::format("{}:{}", spec.name, call);
            spec.add(std::move(event), CCTRACE_SPAN_BEGIN);
            has_begin = true;
        } catch (const MissingField& error) {
            missing = error.what();
        }
    }
    if (!has_begin)
        throw Error("{}", missing);
    return spec;
}

void add_exits(SpanSpec& spec)
{
    const FunctionExits exits = find_exits(spec.function.path, spec.function.offset);
    if (!exits.unfollowed.empty())
        warn(
            fmt::format("calls of {} that leave by the jump at {:#x} are not timed: a return probe "
                        "there would make an exception fatal",
                        escape(spec.function.name), *exits.unfollowed.begin()));
    for (const std::uint64_t offset : exits.returns)
        spec.sites[offset] |= 1 << CCTRACE_SPAN_END;
    for (const std::uint64_t offset : exits.tail_calls)
        spec.sites[offset] |= 1 << CCTRACE_SPAN_RETURNED;
    // At a return probe the stack has lost the function's frame.
    spec.walks_late = exits.tail_calls.empty();
}

SpanSpec calls(EventCatalogue& catalogue, const EventRequest& request)
{
    if (request.list.starts_with('k') &&
        function_of(request.list).name.find('+') != std::string::npos)
        throw Error("a call begins at its function's start; leave the offset out of '{}'",
                    escape(request.list));
    std::vector<EventSpec> entries = events_named(catalogue, request.list, request.filters);
    if (entries.size() != 1)
        throw Error("--slow takes one function; give it again for each of the others");
    SpanSpec spec{"slow:" + entries[0].name, CCTRACE_SPANS_CALL, true};
    spec.function = function_of(request.list);
    if (spec.function.path.empty())
        spec.sites[0] = 1 << CCTRACE_SPAN_RETURNED;
    else
        add_exits(spec);

    // Only an event can fetch and filter. Without one the module probes the entry, for less.
    const bool fetches = std::ranges::any_of(fields_of(entries[0].format), [](const Field& field) {
        return !field.is_common() && !field.name.starts_with("__probe_");
    });
    entries[0].name = spec.name;
    if (fetches || !request.filters.empty())
        spec.add(std::move(entries[0]), CCTRACE_SPAN_BEGIN);
    else
        spec.sites[spec.function.offset] |= 1 << CCTRACE_SPAN_BEGIN;
    return spec;
}

SpanSpec locks(EventCatalogue& catalogue, const std::vector<std::string>& filters)
{
    SpanSpec spec{"slow:locks", CCTRACE_SPANS_LOCK, true};
    EventSpec begin = events_named(catalogue, "lock:contention_begin", filters).at(0);
    begin.name = spec.name;
    spec.add(std::move(begin), CCTRACE_SPAN_BEGIN, "lock_addr");
    spec.add(events_named(catalogue, "lock:contention_end").at(0), CCTRACE_SPAN_END, "lock_addr");
    return spec;
}

/// Its fields mean something only within one process.
bool is_of_user_mode(const EventSpec& event)
{
    return std::ranges::any_of(std::array{"uprobe:", "uretprobe:", "usdt:", "syscalls:"},
                               [&](const char* kind) { return event.name.starts_with(kind); });
}

SpanSpec pairs(EventCatalogue& catalogue, const EventPair& pair,
               const std::vector<std::string>& filters)
{
    std::vector<EventSpec> begins = events_named(catalogue, pair.begin, filters);
    std::vector<EventSpec> ends = events_named(catalogue, pair.end);
    if (begins[0].name == ends[0].name)
        throw Error("a span needs two different events, and '{}' is one", escape(ends[0].name));

    SpanSpec spec{.name = fmt::format("slow:{}..{}", begins[0].name, ends[0].name)};
    if (!pair.begin_field.empty())
        spec.kind = is_of_user_mode(begins[0]) && is_of_user_mode(ends[0])
                        ? CCTRACE_SPANS_PROCESS_FIELD
                        : CCTRACE_SPANS_FIELD;
    for (EventSpec& event : begins) {
        spec.add(std::move(event), CCTRACE_SPAN_BEGIN, pair.begin_field);
        spec.edges.back().name = fmt::format("slow:{}..{}", spec.edges.back().name, ends[0].name);
    }
    for (EventSpec& event : ends)
        spec.add(std::move(event), CCTRACE_SPAN_END, pair.end_field);
    return spec;
}

std::string field_line(std::string_view declaration, std::size_t offset, std::size_t size,
                       bool is_signed = false)
{
    return fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", declaration, offset,
                       size, is_signed);
}

} // namespace

void SpanSpec::add(EventSpec event, cctrace_span_role role, std::string_view key,
                   std::string_view amount, cctrace_span_keys keys)
{
    event.edge = {0, static_cast<__u8>(role), static_cast<__u8>(keys), number_field(event, key),
                  number_field(event, amount)};
    edges.push_back(std::move(event));
}

std::uint32_t SpanSpec::field_bytes() const
{
    constexpr std::uint32_t room_for_text = 256;
    if (kind == CCTRACE_SPANS_REQUEST)
        return sizeof(cctrace_request);

    std::uint32_t bytes = 0;
    for (const EventSpec& event : edges) {
        if (kind == CCTRACE_SPANS_KERNEL_MEMORY || event.edge->role != CCTRACE_SPAN_BEGIN)
            continue;
        std::uint32_t fixed = 0;
        std::uint32_t text = 0;
        for (const Field& field : fields_of(event.format)) {
            fixed = std::max<std::uint32_t>(fixed, field.offset + field.size);
            if (field.kind == Field::Kind::data_loc || field.kind == Field::Kind::rel_loc)
                text = room_for_text;
        }
        bytes = std::max(bytes, fixed + text);
    }
    return std::min<std::uint32_t>(bytes, CCTRACE_LIMIT_SPAN_FIELDS);
}

SpanSpec resolve_slow(EventCatalogue& catalogue, const EventRequest& request)
{
    const std::string what(trim(request.list));
    const std::string word = lower_case(what);
    if (const auto pair = EventPair::parse(what))
        return pairs(catalogue, *pair, request.filters);
    if (word == "syscalls" || word.starts_with("syscalls:"))
        return system_calls(catalogue, word == "syscalls" ? "*" : word.substr(word.find(':') + 1),
                            request.filters);
    if (what.starts_with("kprobe:") || what.starts_with("uprobe:"))
        return calls(catalogue, {what, request.filters});
    if (word == "locks")
        return locks(catalogue, request.filters);
    if (word == "block" && request.filters.empty())
        return {"slow:block", CCTRACE_SPANS_REQUEST};
    if (word == "block")
        throw Error("--slow block takes no --filter; use --where when you read the recording");
    throw Error("'{}' is no span; give --slow syscalls, syscalls:GLOB, kprobe:FUNCTION, "
                "uprobe:FILE:FUNCTION, block, locks or BEGIN..END[@FIELD]",
                escape(what));
}

SpanSpec resolve_slab_leaks(EventCatalogue& catalogue, const std::vector<std::string>& filters)
{
    SpanSpec spec{"leak", CCTRACE_SPANS_KERNEL_MEMORY};
    for (EventSpec& event : events_named(catalogue, "kmem:kmalloc,kmem:kmem_cache_alloc", filters))
        spec.add(std::move(event), CCTRACE_SPAN_BEGIN, "ptr", "bytes_alloc");
    for (EventSpec& event : events_named(catalogue, "kmem:kfree,kmem:kmem_cache_free"))
        spec.add(std::move(event), CCTRACE_SPAN_END, "ptr");

    // These ways to free raise no event.
    const auto probe = [&](const char* text) { return events_named(catalogue, text).at(0); };
    spec.add(probe("kprobe:kmem_cache_free_bulk nr=$arg2:u64 array=$arg3:u64"), CCTRACE_SPAN_END,
             "array", "nr", CCTRACE_KEYS_ARRAY);
    try {
        // Before Linux 6.3 it is given the offset of the head, and not the block.
        spec.add(probe("kprobe:kvfree_call_rcu head=$arg1:u64 block=$arg2:u64"), CCTRACE_SPAN_END,
                 "head", "block", CCTRACE_KEYS_MEMBER);
        spec.add(probe("kprobe:kfree_nolock ptr=$arg1:u64"), CCTRACE_SPAN_END, "ptr");
    } catch (const Error&) {
        // Older kernels lack the last, and those with the smallest RCU both.
    }
    return spec;
}

SpanSpec resolve_page_leaks(EventCatalogue& catalogue, const std::vector<std::string>& filters)
{
    SpanSpec spec{"leak", CCTRACE_SPANS_KERNEL_MEMORY};
    spec.add(events_named(catalogue, "kmem:mm_page_alloc", filters).at(0), CCTRACE_SPAN_BEGIN,
             "pfn", "order", CCTRACE_KEYS_PAGES);
    spec.add(events_named(catalogue, "kmem:mm_page_free").at(0), CCTRACE_SPAN_END, "pfn", "order",
             CCTRACE_KEYS_PAGES);
    return spec;
}

std::string request_format()
{
    using Request = cctrace_request;
    return field_line("char disk[]", offsetof(Request, disk), sizeof(Request::disk)) +
           field_line("char operation[]", offsetof(Request, operation),
                      sizeof(Request::operation)) +
           field_line("u64 sector", offsetof(Request, sector), sizeof(Request::sector)) +
           field_line("u32 bytes", offsetof(Request, bytes), sizeof(Request::bytes));
}

std::string completion_format()
{
    return field_line("s32 error", 0, sizeof(__s32), true);
}

std::string result_format()
{
    return field_line("s64 retval", 0, sizeof(__s64), true);
}

} // namespace cctrace
